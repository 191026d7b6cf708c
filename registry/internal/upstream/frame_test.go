package upstream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// offline returns a link with no wire and one request, whose id is 1.
func offline() (*link, *pending) {
	l := newLink(&target{log: newTrafficLog(nil), warned: func() {}})
	p := &pending{done: make(chan answer, 1)}
	l.register(p)
	return l, p
}

func TestWhatCountsAsAnAnswer(t *testing.T) {
	t.Parallel()
	for line, answers := range map[string]bool{
		`{"jsonrpc":"2.0","id":1,"result":{}}`:                                  true,
		"\uFEFF" + `{"id":"1","error":null,"result":{}} `:                       true,
		`[{"jsonrpc":"2.0","method":"x"},{"jsonrpc":"2.0","id":1,"result":{}}]`: true,
		`[info] 50%{"jsonrpc":"2.0","id":1,"result":{}}`:                        true,
		`{"level":"error","id":1,"error":"a log line"}`:                         false,
		`got {"jsonrpc":"2.0","id":1,"method":"tools/call"}`:                    false,
		`{"jsonrpc":"2.0","id":2,"result":{"id":1}}`:                            false,
	} {
		l, p := offline()
		l.receive(frame{data: []byte(line)}, 0)
		if got := len(p.done) == 1 && <-p.done == (answer{result: "{}"}); got != answers || len(l.requests) > 0 {
			t.Errorf("%s: answered %v", line, got)
		}
	}
}

func TestDeepNestingNeedsNoStack(t *testing.T) {
	t.Parallel()
	l, p := offline()
	l.receive(frame{data: []byte(`{"jsonrpc":"2.0","id":1,"result":{"a":` + strings.Repeat("[", 1<<20))}, 0)
	contains(t, checkResult((<-p.done).result, defaultDepth).Error(), "256 levels")
}

func TestEvents(t *testing.T) {
	t.Parallel()
	var got []string
	events := eventReader{limit: 10}
	must(t, events.read(strings.NewReader(": hi\n\nevent: e\ndata:a\r\ndata: b\nid: 7\n\ndata: 0123456789\n\ndata: 01234\ndata: 56789\ndata: x\n\ndata: last"),
		func(name string, f frame) bool {
			got = append(got, fmt.Sprintf("%s %d %.10q", name, f.cut, f.data))
			return true
		}))
	equal(t, strings.Join(got, ","), `e 0 "a\nb", 0 "0123456789", 1 "01234\n5678", 0 "last"`)
	equal(t, events.lastID, "7")
}

// FuzzStdioFraming compares the framing with a plain split, and feeds it to a link.
func FuzzStdioFraming(f *testing.F) {
	f.Add([]byte("banner\r\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"a\":[1]}}\n\nno newline"), uint16(100), uint16(0))
	f.Add([]byte("\"},\"jsonrpc\":\"2.0\",\"id\":1}\r\n[{\"jsonrpc\":\"2.0\",\"method\":\"ping\",\"id\":3}]\n"), uint16(4095), uint16(9000))
	f.Add([]byte("\r\ndata: x\n\n"), uint16(4095), uint16(4095))
	f.Fuzz(func(t *testing.T, input []byte, limit, padding uint16) {
		input = append(bytes.Repeat([]byte("x"), int(padding)), input...) // to reach the edges of the buffer
		var want, got []string
		for line := range strings.Lines(string(input)) {
			if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); len(line) > int(limit) {
				want = append(want, fmt.Sprint(head, line[:limit]), fmt.Sprint(tail, line[max(0, len(line)-tailBytes/2):]))
			} else {
				want = append(want, fmt.Sprint(whole, line))
			}
		}
		l, p := offline()
		must(t, readLines(bytes.NewReader(input), int(limit), func(f frame) bool {
			l.receive(f, 0)
			if f.cut == tail {
				f.data = f.data[max(0, len(f.data)-tailBytes/2):]
			}
			got = append(got, fmt.Sprint(f.cut, string(f.data)))
			return true
		}))
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if len(p.done) > 0 {
			if a := <-p.done; a.err == nil && checkResult(a.result, defaultDepth) == nil && !json.Valid([]byte(a.result)) {
				t.Fatalf("passed %q as JSON", a.result)
			}
		}
		events := eventReader{limit: int(limit)}
		must(t, events.read(bytes.NewReader(input), func(_ string, f frame) bool {
			equal(t, f.cut != whole || len(f.data) <= int(limit), true)
			return true
		}))
	})
}
