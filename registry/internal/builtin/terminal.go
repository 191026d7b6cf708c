package builtin

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"time"
)

const (
	timeoutProperty = `"timeout_seconds": {"type": "number", "minimum": 0.1, "maximum": 3600, "default": 300, "description": "Stop it after this long"}`

	commandRules = "\n\nIt runs in the workspace with no terminal, so it cannot ask questions. " +
		"Standard output and standard error come back together, with the middle left out if they are long. " +
		"A non-zero exit status is an error result that still holds the output. " +
		"Processes left running are stopped when the call ends.\n\n" +
		"This is not a sandbox: it can reach whatever the user who runs Toolrack can."
)

type timeoutArgument struct {
	Seconds float64 `json:"timeout_seconds"`
}

func (a timeoutArgument) limit() time.Duration {
	return time.Duration(a.Seconds * float64(time.Second))
}

// terminalTool fills in what the command tools have in common. build gives the
// arguments and input for program p.
func terminalTool[A interface{ limit() time.Duration }](h Host, p program, t Tool, build func(A) (args []string, stdin string)) Tool {
	t.Instructions += commandRules
	t.Category, t.Kind, t.OptIn, t.RunsCommands = "terminal", "action", true, true
	t.Annotations = json.RawMessage(anyEffect)
	t.Unavailable = needs(h.hasWorkspace, h.has(p))
	t.Run = handle(func(ctx context.Context, a A) (json.RawMessage, error) {
		if err := h.hasWorkspace(); err != nil {
			return nil, err
		}
		args, stdin := build(a)
		return h.run(ctx, command{program: p, args: args, stdin: stdin, limit: a.limit()})
	})
	return t
}

func (h Host) shellTool() Tool {
	type arguments struct {
		timeoutArgument
		Command string `json:"command"`
	}
	return terminalTool(h, program{"bash"}, Tool{
		Name: "shell", Desc: "Run a bash command in the workspace",
		Instructions: "Runs `command` with bash; it may be a script of several lines. " +
			"Each call has a fresh shell, so `cd` and variables do not carry over: chain dependent steps with `&&`.",
		BlockTypes:  []string{"shell", "bash"},
		InputSchema: object(`"command": {"type": "string", "minLength": 1, "description": "The command line or script"},`+timeoutProperty, "command"),
	}, func(a arguments) ([]string, string) { return []string{"-c", "--", a.Command}, "" })
}

func (h Host) pythonTool() Tool {
	type arguments struct {
		timeoutArgument
		Code string `json:"code"`
	}
	python := program{"python3", "python"}
	if runtime.GOOS == "windows" {
		slices.Reverse(python) // there, python3 is usually a link to the app store
	}
	return terminalTool(h, python, Tool{
		Name: "python", Desc: "Run Python code in the workspace",
		Instructions: "Runs `code` as a Python 3 script. Only what it prints is returned. " +
			"Each call has a fresh interpreter, so variables and imports do not carry over. Modules in the workspace can be imported.",
		BlockTypes:  []string{"python", "py"},
		InputSchema: object(`"code": {"type": "string", "minLength": 1, "description": "The script"},`+timeoutProperty, "code"),
	}, func(a arguments) ([]string, string) { return []string{"-u", "-X", "utf8", "-"}, a.Code })
}

func (h Host) ghTool() Tool {
	type arguments struct {
		timeoutArgument
		Args []string `json:"args"`
	}
	return terminalTool(h, program{"gh"}, Tool{
		Name: "gh", Desc: "Work with GitHub through its command-line client",
		Instructions: "Runs GitHub's `gh` as whoever signed in with `gh auth login`. " +
			"Give each argument as its own item, with no shell quoting: `[\"issue\", \"list\", \"--label\", \"good first issue\"]`. " +
			"Add `--json` with field names for output that is easy to parse.",
		BlockTypes: []string{"gh"},
		InputSchema: object(`"args": {"type": "array", "items": {"type": "string"}, "minItems": 1, "description": "The arguments, without the word gh"},`+
			timeoutProperty, "args"),
	}, func(a arguments) ([]string, string) { return a.Args, "" })
}
