package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestResultsComeBackAsSent(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		s := connected(t, su.fixture(t))
		const result = `{"z":1,"content":[{"type":"hologram","a":"<\u00e9>"}],"structuredContent":{"n":9007199254740993,"f":1.50},"_meta":{"io.modelcontextprotocol/x":1},"resultType":"new"}`
		equal(t, call(t, s, "raw", "{\n \"result\": "+result+"\r\n}").Raw, result)
		equal(t, call(t, s, "fail", "").Get("isError").Bool(), true)

		remote, _ := errors.AsType[*RemoteError](callError(t, s, "error", `{"code":-7,"message":"no"}`))
		equal(t, *remote, RemoteError{-7, "no"})
		callFails(t, s, "raw", `{"text":"{\"n\":NaN}"}`, "not valid")
		callFails(t, s, "raw", `{"text":"7"}`, "not a JSON object")
		callFails(t, s, "echo", `[1]`, "not a JSON object")
		callFails(t, s, "echo", `{},"name":"exit"`, "not valid")

		prompt, err := s.GetPrompt(t.Context(), "greet", map[string]string{"name": `"é"`, "b": ""})
		must(t, err)
		equal(t, gjson.GetBytes(prompt, "messages.0.content.text|@fromstr|name").Str, `"é"`)
		resource, err := s.ReadResource(t.Context(), "fixture://notes/é")
		must(t, err)
		equal(t, gjson.GetBytes(resource, "contents.0.text").Str, "fixture://notes/é")
		completion, err := s.Complete(t.Context(), json.RawMessage(`{"_meta":{"a":1},"ref":{"type":"ref/prompt"},"argument":{"value":"x"}}`))
		must(t, err)
		equal(t, gjson.GetBytes(completion, "completion.values.0").Str, "x-completed")
	})
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		s := connected(t, su.fixture(t))
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				arguments := fmt.Sprintf(`{"i":%d}`, i)
				result, err := s.CallTool(t.Context(), "echo", json.RawMessage(arguments), nil)
				if gjson.GetBytes(result, "structuredContent").Raw != arguments {
					t.Errorf("sent %s, got %s, %v", arguments, result, err)
				}
			})
		}
		callers.Wait()
	})
}

func TestProgress(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		var got []Progress
		_, err := connected(t, su.fixture(t)).CallTool(t.Context(), "sleep", json.RawMessage(`{"ms":3,"steps":3}`), func(p Progress) { got = append(got, p) })
		must(t, err)
		equal(t, fmt.Sprint(got), "[{1 3 step 1} {2 3 step 2} {3 3 step 3}]")
	})
}

func TestCallTimeouts(t *testing.T) {
	each(t, []setup{legacyStdio, legacyHTTP}, func(t *testing.T, su setup) {
		journal := tempPath(t)
		def := su.fixture(t, "-journal", journal)
		def.CallTimeout = 500 * time.Millisecond
		s := connected(t, def)
		equal(t, errors.Is(callError(t, s, "sleep", `{"ms":60000}`, "within 500ms"), ErrTimeout), true)
		awaitJournal(t, journal, "notifications/cancelled")
		call(t, s, "sleep", `{"ms":1000,"steps":100}`)
		if su == legacyStdio {
			equal(t, errors.Is(callError(t, s, "sleep", `{"ms":60000,"steps":3000}`, "within 5s"), ErrTimeout), true)
		}
	})
}

func TestHangingUpCancelsOnlyThatCall(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		journal := tempPath(t)
		s := connected(t, su.fixture(t, "-journal", journal))
		other := make(chan error, 1)
		go func() {
			_, err := s.CallTool(t.Context(), "sleep", json.RawMessage(`{"ms":500}`), nil)
			other <- err
		}()
		ctx, cancel := context.WithCancel(t.Context())
		_, err := s.CallTool(ctx, "sleep", json.RawMessage(`{"ms":60000,"steps":6000}`), func(Progress) { cancel() })
		equal(t, errors.Is(err, context.Canceled), true)
		if su != modernHTTP {
			awaitJournal(t, journal, "notifications/cancelled")
		}
		must(t, <-other)
	})
}

func TestCallThatMayHaveRunIsNotRepeated(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		journal := tempPath(t)
		s := connected(t, su.fixture(t, "-journal", journal))
		equal(t, errors.Is(callError(t, s, "exit", `{"code":3}`), ErrUnavailable), false)
		await(t, s, func(r Report) bool { return r.Restarts > 0 || su.transport != transportStdio && r.State == Failed })
		equal(t, journaled(journal, `"exit"`), 1)
	})
}

func TestRequestsForInputAreRefused(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		journal := tempPath(t)
		s := connected(t, su.fixture(t, "-journal", journal))
		for range 3 {
			callFails(t, s, "ask", "", "asked for input")
		}
		equal(t, journaled(journal, `"ask"`), 3)
		call(t, s, "echo", "")
	})
}

func TestMessageLimits(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		flags := []string{}
		if su == modernHTTP {
			flags = []string{"-odd", "event-replies"}
		}
		s := connected(t, su.fixture(t, flags...), func(o *Options, _ *timing) { o.MaxMessageBytes = 100_000 })
		equal(t, len(call(t, s, "big", `{"bytes":99900}`).Get("content.0.text").Str), 99900)
		callFails(t, s, "big", `{"bytes":100000}`, "more than 100000 bytes")
		callFails(t, s, "big", `{"bytes":1000000}`, "more than 100000 bytes")

		nested := func(depth int) string {
			return `{"text":"{\"a\":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}"}`
		}
		call(t, s, "raw", nested(defaultDepth))
		callFails(t, s, "raw", nested(defaultDepth+1), "256 levels")
		equal(t, s.Report().Restarts, 0)
	})
}

func TestSubscriptions(t *testing.T) {
	each(t, allSetups, func(t *testing.T, su setup) {
		updates := make(chan string, 1000)
		s := connected(t, su.fixture(t), func(o *Options, _ *timing) { o.ResourceUpdated = func(uri string) { updates <- uri } })
		first, err := s.Subscribe(t.Context(), "a:")
		must(t, err)
		second, err := s.Subscribe(t.Context(), "a:")
		must(t, err)
		first()
		first()
		call(t, s, "touch", `{"uri":"a:"}`)
		equal(t, <-updates, "a:")

		must(t, s.Restart(t.Context()))
		eventually(t, func() bool { call(t, s, "touch", `{"uri":"a:"}`); return len(updates) > 0 }, func() any { return "an update" })
		second()
		equal(t, len(s.session.subscribed), 0)
	})
}

func BenchmarkCall(b *testing.B) {
	for _, su := range []setup{legacyStdio, legacyHTTP} {
		b.Run(su.transport, func(b *testing.B) {
			s := connected(b, su.fixture(b))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := s.CallTool(b.Context(), "echo", json.RawMessage(`{"text":"hello"}`), nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
