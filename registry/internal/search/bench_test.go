package search

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/corpus"
)

// manyTools repeats the corpus's tools under new server names. Each gains two invented words,
// so that the vocabulary grows as it would with more servers.
func manyTools(b *testing.B, count int) []Source {
	base, random := serverTools(b, corpus.ForBenchmarks()), rand.New(rand.NewPCG(1, 2))
	invent := func() string {
		word := make([]byte, 5+random.IntN(6))
		for i := range word {
			word[i] = 'a' + byte(random.IntN(26))
		}
		return string(word)
	}
	sources := make([]Source, count)
	for i := range sources {
		s := base[i%len(base)]
		s.Name = strings.Replace(s.Name, ".", fmt.Sprintf("%d.", i/len(base)), 1)
		s.Description += " " + invent() + " " + invent()
		sources[i] = s
	}
	return sources
}

const sentence = "Find the open issues in my repository and post a summary of them to the team's Slack channel"

func BenchmarkSearch(b *testing.B) {
	sources := manyTools(b, 10_000)
	x := indexOf(sources)
	var pasted strings.Builder
	for _, s := range sources {
		pasted.WriteString(s.Description)
	}
	for _, c := range []struct{ name, query string }{
		{"letter", "e"},
		{"prefix", "re"},
		{"word", "screenshot"},
		{"typos", "craete pul reqeust"},
		{"sentence", sentence},
		{"huge", pasted.String()},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				x.Search(c.query, Meaning{})
			}
		})
	}
}

// BenchmarkMeaning is BenchmarkSearch's sentence, with random vectors of the lengths that models give.
func BenchmarkMeaning(b *testing.B) {
	x, random := indexOf(manyTools(b, 10_000)), rand.New(rand.NewPCG(1, 2))
	for _, dimensions := range []int{384, 768, 1536} {
		vectors := make([]*Vector, len(x.documents)+1)
		for i := range vectors {
			values := make([]float32, dimensions)
			for j := range values {
				values[j] = float32(random.NormFloat64())
			}
			vectors[i] = NewVector(values)
		}
		b.Run(fmt.Sprint(dimensions), func(b *testing.B) {
			for b.Loop() {
				x.Search(sentence, Meaning{Query: vectors[0], Documents: vectors[1:]})
			}
		})
	}
}

func BenchmarkNear(b *testing.B) {
	names := namesOf(indexOf(manyTools(b, 10_000)))
	for b.Loop() {
		names.Near("github7.craete_issue")
	}
}

func BenchmarkNewIndex(b *testing.B) {
	documents := indexOf(manyTools(b, 10_000)).documents
	b.ReportAllocs()
	for b.Loop() {
		NewIndex(documents)
	}
}

func BenchmarkAnalyseAndIndex(b *testing.B) {
	sources := manyTools(b, 1000)
	before := liveBytes()
	var x *Index
	for b.Loop() {
		x = indexOf(sources)
	}
	b.ReportMetric((liveBytes()-before)/1e6, "live-MB")
	runtime.KeepAlive(x)
	runtime.KeepAlive(sources)
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
