package search

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSimilaritySurvivesRounding(t *testing.T) {
	a, b := NewVector([]float32{3, -4, 0, 0, 0, 0, 0, 0, 12}), NewVector([]float32{0.3, 0.4, 0, 0, 0, 0, 0, 0, 1.2})
	if got := new(VectorFromBytes(a.Bytes()).pack()).similarity(b); math.Abs(float64(got)-137.0/169) > 0.01 {
		t.Errorf("the similarity is %v", got)
	}
	if got := new(a.pack()).similarity(NewVector(make([]float32, 9))); got != 0 {
		t.Errorf("the similarity to nothing is %v", got)
	}
}

func TestPackingChangesNoSimilarity(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, dimensions := range []int{1, 7, 8, 9, 384, 1001, 8192} {
		var vectors []*Vector
		for _, extreme := range []byte{0x7f, 0x80, 0xff} {
			parts := make([]byte, dimensions)
			_, _ = random.Read(parts)
			vectors = append(vectors, VectorFromBytes(parts), VectorFromBytes(bytes.Repeat([]byte{extreme}, dimensions)))
		}
		for _, a := range vectors {
			for _, b := range vectors {
				if got, want := new(a.pack()).similarity(b), float32(dot(a.parts, b.parts))*a.scale*b.scale; got != want {
					t.Errorf("in %d dimensions the similarity is %v, want %v", dimensions, got, want)
				}
			}
		}
	}
}

func TestSearchWithMeaning(t *testing.T) {
	x, query, far := indexOf(palette), NewVector([]float32{1, 0}), NewVector([]float32{0, 1})
	for _, c := range []struct{ why, query, near, without, want string }{
		{"no word in common", "zzyzx", "forge.login", "", "forge.login"},
		{"nothing is near", "zzyzx", "", "", ""},
		{"meaning outweighs some of the words", "currency zzyzx", "forge.login", "", "forge.login billing.list_payments"},
		{"but not all of them", "list paym", "forge.login", "", "billing.list_payments forge.login"},
		{"a name leads", "remove_file", "forge.login", "", "disk.remove_file forge.login"},
		{"no vector is no handicap", "currency zzyzx", "forge.login", "billing.list_payments", "billing.list_payments forge.login"},
	} {
		meaning := Meaning{Query: query}
		for _, s := range palette {
			meaning.Documents = append(meaning.Documents, map[string]*Vector{s.Name: far, c.near: query, c.without: nil}[s.Name])
		}
		if got := names(x.Search(c.query, meaning)); got != c.want {
			t.Errorf("%s: %q finds %q, want %q", c.why, c.query, got, c.want)
		}
	}
}

func TestMeaningAddsOnlyTheNearest(t *testing.T) {
	sources, meaning := slices.Repeat(palette[:1], 50), Meaning{Query: NewVector([]float32{1, 0})}
	for i := range sources {
		meaning.Documents = append(meaning.Documents, NewVector([]float32{50 - float32(i), 50}))
	}
	if got := indexOf(sources).Search("zzyzx", meaning); !slices.Equal(got, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) {
		t.Errorf("found %v", got)
	}
}
