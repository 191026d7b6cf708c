package registry

import (
	"fmt"
	"testing"
)

func manyTools(count int) string {
	tools := make([]string, count)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"list_things_%d","description":"List the things of shelf%[1]d. Results come in pages, newest first, and can be narrowed by owner or label.",`+
			`"inputSchema":{"type":"object","properties":{"owner":{"type":"string","description":"Whose things to list."},"page":{"type":"integer","description":"The page, from 1."}}}}`, i)
	}
	return catalog(tools...)
}

// BenchmarkFirstUse measures what the first caller pays when 10,000 tools have no index yet.
func BenchmarkFirstUse(b *testing.B) {
	opts := oneServer(b, fixture("-file", file(b, "tools.json", manyTools(10_000))))
	opts.Passive = true // so that nothing is built ahead
	for name, use := range map[string]func(*Snapshot){
		"search":  func(s *Snapshot) { s.Tools(Query{Text: "things on a shelf"}) },
		"missing": func(s *Snapshot) { _, _ = s.Tool("fx.list_thing") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				r := ready(b, opts)
				b.StartTimer()
				use(r.Snapshot())
				b.StopTimer()
				check(b, r.Close())
				b.StartTimer()
			}
		})
	}
}

func BenchmarkCall(b *testing.B) {
	r := ready(b, oneServer(b, fixture()))
	b.ReportAllocs()
	for b.Loop() {
		r.call("fx.echo", `{"text":"hello"}`)
	}
}
