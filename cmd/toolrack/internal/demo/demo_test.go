package demo

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestMain(m *testing.M) {
	if os.Getenv("DEMO_TEST_SERVE") == "" {
		m.Run()
	} else if Serve(context.Background()) != nil {
		os.Exit(1)
	}
}

// connect runs the server as a child process, which must exit cleanly when its input closes.
func connect(t *testing.T, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "DEMO_TEST_SERVE=1")
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, options)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Minute}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	})
	return session
}

func TestTools(t *testing.T) {
	session := connect(t, nil)
	for _, step := range []struct {
		tool, arguments, want string
		fails                 bool
	}{
		{"search_notes", `{"query": "BREW water"}`, "Cold brew coffee", false},
		{"search_notes", `{"query": "brew toolrack"}`, `{"notes":[]}`, false},
		{"create_note", `{"title": "Plain"}`, `"id":5`, false},
		{"get_note", `{"id": 5}`, `"title":"Plain"`, false},
		{"delete_note", `{"id": 5}`, "Deleted note 5", false},
		{"get_note", `{"id": 5}`, "there is no note 5", true},
		{"delete_note", `{"id": 5}`, "there is no note 5", true},
		{"create_checklist", `{"title": "Trip", "items": [{"text": "Pack", "priority": "high"}, {"text": "Book", "done": true}],
			"schedule": {"due": "2030-01-04", "repeat": "weekly"}}`,
			`Due Friday 4 January 2030, then weekly.\n\n- [ ] Pack (high priority)\n- [x] Book`, false},
		{"create_checklist", `{"title": "Bare", "items": [{"text": "One"}]}`, `"id":7`, false},
		{"create_checklist", `{"title": "x", "items": [{"text": "x"}], "schedule": {"due": "soon"}}`, "YYYY-MM-DD", true},
		{"list_notes", `{}`, `"title":"Trip"`, false},
		{"get_time", `{"timezone": "Asia/Tokyo"}`, "+09:00", false},
		{"get_time", `{}`, `"UTC"`, false},
		{"get_time", `{"timezone": "Mars"}`, "unknown time zone", true},
		{"calculate", `{"expression": "(19.99 + 5.01) * 3"}`, "75", false},
		{"calculate", `{"expression": "1 / 0"}`, "division by zero", true},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: json.RawMessage(step.arguments)})
		if err != nil {
			t.Fatalf("%s %s: %v", step.tool, step.arguments, err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(got, step.want) || result.IsError != step.fails {
			t.Errorf("%s %s = %s (isError %t), want %s", step.tool, step.arguments, got, result.IsError, step.want)
		}
	}
}

func TestCalculate(t *testing.T) {
	for expression, want := range map[string]string{
		"0.1 + 0.2": "0.3", "2 + 3 * -4": "-10", "1/3": "1/3 (about 0.3333333333)", "010 + 1": "11",
		"9007199254740992 + 1": "9007199254740993",
		"2 ** 3":               "", "7 // 2": "", "2 ^ 3": "", "1e999999999": "", "1 +": "",
	} {
		if got, err := calculate(expression); got != want || (err != nil) != (want == "") {
			t.Errorf("calculate(%q) = %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestTimerReportsProgress(t *testing.T) {
	notices := make(chan string, 1)
	session := connect(t, &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		notices <- req.Params.Message
	}})
	params := &mcp.CallToolParams{Name: "run_timer", Arguments: map[string]int{"seconds": 1}}
	params.SetProgressToken("timer")
	if result, err := session.CallTool(t.Context(), params); err != nil || result.IsError {
		t.Fatal(result, err)
	}
	select {
	case got := <-notices:
		if got != "1 s left" {
			t.Errorf("notice %q", got)
		}
	case <-time.After(time.Minute):
		t.Error("no progress")
	}
}

func TestPromptAndResources(t *testing.T) {
	session := connect(t, nil)
	prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "summarize_notes", Arguments: map[string]string{"topic": "coffee"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := prompt.Messages[0].Content.(*mcp.TextContent).Text; !strings.Contains(got, "# Cold brew") || strings.Contains(got, "Welcome") {
		t.Errorf("prompt %q", got)
	}
	for uri, want := range map[string]string{"notebook://index": "notebook://notes/4", "notebook://notes/4": "Steep 80 g"} {
		result, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		if err != nil || !strings.Contains(result.Contents[0].Text, want) {
			t.Errorf("%s: %v, %v", uri, result, err)
		}
	}
	if _, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "notebook://notes/99"}); err == nil {
		t.Error("read a note that does not exist")
	}
}

func TestSeedWorkspaceKeepsEdits(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	plan := filepath.Join(dir, "docs", "plan.md")
	for _, want := range []string{"TODO", "edited"} {
		if err := SeedWorkspace(dir); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(plan); !strings.Contains(string(got), want) {
			t.Errorf("plan.md = %q, want %q in it", got, want)
		}
		if err := os.WriteFile(plan, []byte("edited"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
