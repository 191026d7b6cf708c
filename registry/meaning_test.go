package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/toymodel"
)

var elevation, forecast = described("getElevation", "Above the sea."), described("forecast", "Tells the weather.")

func withModel(opts Options, model *toymodel.Server) Options {
	opts.Embeddings = Embeddings{URL: model.URL, Model: "toy", Key: toymodel.Key}
	return opts
}

func offering(t testing.TB, model *toymodel.Server, tools ...string) Options {
	return withModel(oneServer(t, fixture("-file", file(t, "tools.json", catalog(tools...)))), model)
}

// find returns how a caller's search is ranked, followed by the names that it finds.
func (r rack) find(caller Caller, text string) string {
	view := must(r.View(r.t.Context(), caller))
	q, ranking := r.WithMeaning(r.t.Context(), view.Snapshot, Query{Text: text})
	equal(r.t, ranking.Notice == "", ranking.By == "meaning")
	return strings.TrimSpace(ranking.By + " " + names(view.Tools(q)))
}

func (r rack) awaitFound(caller Caller, text, want string) {
	r.t.Helper()
	eventually(r.t, text+" finds "+want, func() bool { return r.find(caller, text) == want })
}

func sent(model *toymodel.Server, part string) int {
	return strings.Count(strings.Join(model.Texts(), "\n"), part)
}

func TestVectorsAreMadeOnceForEachModelAndText(t *testing.T) {
	t.Parallel()
	model, tools := toymodel.Start(t), file(t, "tools.json", catalog(elevation, forecast))
	opts := withModel(oneServer(t, fixture("-file", tools)), model)
	r := ready(t, opts)
	r.awaitFound(ada, "summit", "meaning fx.getElevation")
	answer := r.call("search_tools", `{"query":"summit"}`)
	equal(t, answer.get("structuredContent.[ranking,tools.#.name]").Raw, `["meaning",["fx.getElevation"]]`)
	equal(t, names(r.Snapshot().Tools(Query{Text: "summit"})), "")
	write(t, tools, catalog(elevation, described("forecast", "Tunes a violin.")))
	r.awaitFound(ada, "sonata", "meaning fx.forecast")
	check(t, r.Close())

	r = ready(t, opts)
	r.awaitFound(ada, "summit", "meaning fx.getElevation")
	equal(t, []int{sent(model, "fx get elevation: Above the sea."), sent(model, "Tunes")}, []int{1, 1})
	asked := sent(model, "summit")
	r.find(bob, "summit")
	equal(t, sent(model, "summit"), asked)

	model.Grow()
	r.awaitFound(ada, "the summit", "meaning fx.getElevation")
	check(t, r.Close())
	opts.Embeddings.Model = "another"
	ready(t, opts).awaitFound(ada, "summit", "meaning fx.getElevation")
	equal(t, sent(model, "Above the sea"), 3)
}

func TestSearchDoesNotWaitForAModelThatHangs(t *testing.T) {
	t.Parallel()
	model, release := toymodel.Start(t), make(chan struct{})
	hangOn := func(part string) {
		model.SetFault(func(_ http.ResponseWriter, r *http.Request, texts []string) bool {
			if strings.Contains(strings.Join(texts, " "), part) {
				select {
				case <-release:
				case <-r.Context().Done():
				}
			}
			return false
		})
	}
	hangOn("")
	var log bytes.Buffer
	opts := offering(t, model, elevation)
	opts.Logger = slog.New(slog.NewTextHandler(&log, nil))
	r := ready(t, opts)
	equal(t, r.find(ada, "elevation"), "words fx.getElevation")
	contains(t, r.call("search_tools", `{"query":"summit"}`).text(), `"ranking":"words"`, "has not made the tools' vectors yet")

	eventually(t, "a batch hangs", func() bool { return len(model.Texts()) > 0 })
	hangOn("umbrella")
	release <- struct{}{}
	r.awaitFound(ada, "summit", "meaning fx.getElevation")
	equal(t, r.find(ada, "umbrella elevation"), "words fx.getElevation")
	check(t, r.Close()) // with that request still open
	contains(t, log.String(), "no answer to a search within 700ms")
}

func TestVectorsComeWhenTheModelRecovers(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	model := toymodel.Start(t)
	model.SetFault(func(w http.ResponseWriter, r *http.Request, _ []string) bool {
		http.Error(w, "out of memory for "+r.Header.Get("Authorization"), http.StatusInternalServerError)
		return true
	})
	opts := offering(t, model, elevation)
	opts.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r := ready(t, opts)
	eventually(t, "the model was probed again", func() bool {
		return len(slices.DeleteFunc(model.Texts(), func(text string) bool { return text != "tool" })) > 1
	})
	contains(t, r.call("search_tools", `{"query":"summit"}`).text(), "slow or down")
	model.SetFault(nil)
	r.awaitFound(ada, "summit", "meaning fx.getElevation")
	check(t, r.Close())
	contains(t, log.String(), "falls back to words", "status 500: out of memory")
	lacks(t, log.String(), toymodel.Key)
}

func TestOneRefusedTextHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(w http.ResponseWriter, texts int){
		"an error": func(w http.ResponseWriter, _ int) { w.WriteHeader(http.StatusBadRequest) },
		"zeros": func(w http.ResponseWriter, texts int) {
			_, _ = w.Write(encode(object{"data": slices.Repeat([]object{{"embedding": make([]int, 6)}}, texts)}))
		},
		"nothing": func(w http.ResponseWriter, _ int) { fmt.Fprint(w, `{"data":[]}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := toymodel.Start(t)
			model.SetFault(func(w http.ResponseWriter, _ *http.Request, texts []string) bool {
				bad := slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "rude") || strings.Count(text, "!") > 300 })
				if bad {
					refuse(w, len(texts))
				}
				return bad
			})
			long := strings.Repeat("!", 5000)
			r := ready(t, offering(t, model, elevation, described("long", "The weather"+long), described("rude", "A violin.")))
			r.awaitFound(ada, "summit", "meaning fx.getElevation")
			r.awaitFound(ada, "umbrella"+long, "meaning fx.long")
			r.awaitFound(ada, "violin", "meaning fx.rude")
			equal(t, r.find(ada, "rude summit"), "words fx.rude")
			equal(t, sent(model, long[:1000]), 0)
		})
	}
}

// This model takes one text at a time, fails with every other one, and limits the rate at every sixteenth.
func TestAFailureLosesNoVectorAndNoTool(t *testing.T) {
	t.Parallel()
	model := toymodel.Start(t)
	var served atomic.Int64
	model.SetFault(func(w http.ResponseWriter, _ *http.Request, texts []string) bool {
		switch {
		case texts[0] == "tool" || texts[0] == "summit":
			return false
		case len(texts) > 1:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case served.Add(1)%16 == 0:
			w.WriteHeader(http.StatusTooManyRequests)
		case served.Load()%2 == 1:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			return false
		}
		return true
	})
	r := ready(t, offering(t, model, elevation, forecast))
	r.awaitFound(ada, "summit", "meaning fx.getElevation")
}

func TestTheModelReadsNoHeldTextAndNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-hunter2"
	model, tools := toymodel.Start(t), file(t, "tools.json", catalog(described("a", "Uses "+secret)))
	entry := with(with(fixture("-file", tools), "pinned", true), "env", object{"API_KEY": secret})
	r := ready(t, withModel(oneServer(t, entry), model))
	r.awaitFound(ada, secret, "meaning fx.a")
	write(t, tools, catalog(forecast))
	r.awaitTool("fx.forecast", func(tool *Tool) bool { return tool.Held })
	r.awaitFound(ada, "umbrella", "meaning")
	equal(t, []int{sent(model, "Tells the weather"), sent(model, secret)}, []int{0, 0})

	check(t, r.Approve(t.Context(), "fx.forecast", r.tool("fx.forecast").Digest))
	r.awaitFound(ada, "umbrella", "meaning fx.forecast")
}

func TestMeaningFindsOnlyACallersOwnTools(t *testing.T) {
	t.Parallel()
	model, keyed := toymodel.Start(t), newKeyedServer(t)
	keyed.tools.Store(adaKey, map[string]string{"payroll": "Sends money."})
	r := ready(t, withModel(oneServer(t, keyed.entry()), model))
	r.setKey(ada, adaKey)
	r.setKey(bob, bobKey)
	eventually(t, "ada's tool was sent before any search", func() bool { return sent(model, "Sends money") > 0 })
	r.awaitFound(ada, "refund", "meaning fx.payroll")
	r.awaitFound(bob, "refund", "meaning")

	model.SetFault(func(w http.ResponseWriter, r *http.Request, texts []string) bool {
		return strings.HasPrefix(texts[0], "play") && toymodel.Down(w, r, texts)
	})
	must(r.PutAgent(t.Context(), chat, AgentSpec{Tools: json.RawMessage(`[{"name":"play","desc":"Plays a violin."}]`)}))
	eventually(t, "the agent's tool was sent before its first search", func() bool { return sent(model, "Plays a violin") > 0 })
	r.awaitFound(chat, "refund", "partial fx.payroll")
	r.awaitFound(ada, "refund", "meaning fx.payroll")
	model.SetFault(nil)
	r.awaitFound(chat, "sonata", "meaning play")
	r.awaitFound(ada, "sonata", "meaning")
}

func TestToolsForAppsTakeNoPlaceAmongTheNearest(t *testing.T) {
	t.Parallel()
	tools := []string{described("far", "An elevation, or the weather.")}
	for i := range 10 {
		tools = append(tools, fmt.Sprintf(`{"name":"app%d","description":"An elevation.","_meta":{"ui":{"visibility":["app"]}}}`, i))
	}
	r := ready(t, offering(t, toymodel.Start(t), tools...))
	_, total := r.Snapshot().Search(r.awaitMeaning("summit", patience), 10)
	equal(t, total, 1)
}

func TestAFilterComesBeforeTheNearestAreChosen(t *testing.T) {
	t.Parallel()
	tools := []string{described("far", "An elevation, or the weather.")}
	for i := range 40 { // more than one batch
		tools = append(tools, described(fmt.Sprint("near", i), "An elevation."))
	}
	r := ready(t, offering(t, toymodel.Start(t), tools...))
	q := r.awaitMeaning("summit", patience)
	lacks(t, names(r.Snapshot().Tools(q)), "fx.far")
	q.Names = []string{"fx.far"}
	equal(t, names(r.Snapshot().Tools(q)), "fx.far")
}
