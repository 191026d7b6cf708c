// Package search ranks tools against a query: BM25F over names, descriptions and parameters, forgiving of
// inflection, word order, unfinished words and typos.
package search

import (
	"math"
	"slices"
	"strings"
)

// saturation is BM25's k1: how soon repeats of a word stop counting.
const saturation = 1.2

// fields holds each field's weight, and BM25's b: how strongly the field's length reduces the weight of its words.
var fields = [fieldCount]struct{ weight, lengthNorm float32 }{
	nameField:      {2, 0.5},
	summaryField:   {1, 0.5},
	detailField:    {0.6, 0.9},
	parameterField: {0.3, 0.9},
}

// Index is an immutable set of documents, safe for concurrent use. Results are positions in that set.
type Index struct {
	documents  []*Document
	terms      map[string]*term // by stem
	vocabulary []spelling       // sorted
}

// term is a stem, and where it occurs.
type term struct{ postings []posting }

type posting struct {
	document  int32
	frequency float32 // weighted by field and length
}

// spelling is a word as some document has it. Prefixes and typos are matched against these, not against stems.
type spelling struct {
	text    string
	term    *term
	letters letterSet
	inName  bool
}

// NewIndex indexes documents. It keeps the slice.
func NewIndex(documents []*Document) *Index {
	expected := 2 * len(documents) // distinct words
	x := &Index{documents: documents, terms: make(map[string]*term, expected), vocabulary: make([]spelling, 0, expected)}
	average := averageLengths(documents)
	positions := make(map[string]int, expected)
	for i, d := range documents {
		var weights [fieldCount]float32
		for f, field := range fields {
			weights[f] = field.weight / (1 - field.lengthNorm + field.lengthNorm*float32(d.lengths[f])/average[f])
		}
		rest := d.words
		for _, counts := range d.counts {
			var text string
			text, rest, _ = strings.Cut(rest, " ")
			at, seen := positions[text]
			if !seen {
				at = len(x.vocabulary)
				positions[text] = at
				x.addWord(text)
			}
			var frequency float32
			for f, count := range counts {
				frequency += weights[f] * float32(count)
			}
			word := &x.vocabulary[at]
			word.inName = word.inName || counts[nameField] > 0
			word.term.add(int32(i), frequency)
		}
	}
	for _, t := range x.terms {
		t.postings = slices.Clone(t.postings) // sheds the spare capacity
	}
	slices.SortFunc(x.vocabulary, func(a, b spelling) int { return strings.Compare(a.text, b.text) })
	return x
}

func (x *Index) addWord(word string) {
	root := stem(word)
	t := x.terms[root]
	if t == nil {
		t = &term{}
		x.terms[root] = t
	}
	x.vocabulary = append(x.vocabulary, spelling{text: word, term: t, letters: lettersOf(word)})
}

func (t *term) add(document int32, frequency float32) {
	if last := len(t.postings) - 1; last >= 0 && t.postings[last].document == document {
		t.postings[last].frequency += frequency
		return
	}
	t.postings = append(t.postings, posting{document, frequency})
}

// averageLengths gives each field's mean length among the documents that have it.
func averageLengths(documents []*Document) (average [fieldCount]float32) {
	for f := range average {
		total, count := 1, 1
		for _, d := range documents {
			total += int(d.lengths[f])
			count += min(1, int(d.lengths[f]))
		}
		average[f] = float32(total) / float32(count)
	}
	return average
}

// idf is BM25's inverse document frequency.
func (x *Index) idf(t *term) float32 {
	n := float64(len(t.postings))
	return float32(math.Log(1 + (float64(len(x.documents))-n+0.5)/(n+0.5)))
}
