package search

import (
	"slices"
	"strings"

	"github.com/toolrack/toolrack/registry/internal/words"
)

// The share of a score that is for words. The rest is for meaning.
const (
	wordsShare = 0.3
	// fullShare applies if the best tool has every word. Such a query is often a name, half typed or misspelt,
	// of which a model makes little.
	fullShare = 0.7
)

// A tool that the words do not find is added if it passes all of these.
const (
	maxNearest    = 10
	minNearness   = 0.5
	minSimilarity = 0.15
)

// Meaning has the vectors of a query and of an index's documents, all of one length.
// A document whose vector is nil is ranked by its words alone.
type Meaning struct {
	Query     *Vector
	Documents []*Vector
	// Excludes, if set, reports the documents that the caller will drop, so that they take no place among the nearest.
	Excludes func(document int) bool
}

// Text is what a model reads of a tool.
func Text(name, description string) string {
	return strings.Join(slices.Collect(words.Split(name)), " ") + ": " + strings.TrimSpace(description)
}

// nearness rates each document from 0, for one that is no nearer to the query than the average, to 1 for the nearest.
// Models differ in their range of similarities, and this scale does not. cutoff is the least that finds a document.
func (m Meaning) nearness() (rates []float32, cutoff float32) {
	if m.Query == nil {
		return nil, 0
	}
	query, rates := m.Query.pack(), make([]float32, len(m.Documents))
	var nearest [maxNearest]float32 // ascending
	var sum, count float32
	for i, v := range m.Documents {
		if v == nil {
			continue
		}
		rates[i] = query.similarity(v)
		sum, count = sum+rates[i], count+1
		if rates[i] > nearest[0] && (m.Excludes == nil || !m.Excludes(i)) {
			nearest[0] = rates[i]
			slices.Sort(nearest[:])
		}
	}
	mean, best := sum/max(1, count), max(nearest[maxNearest-1], minSimilarity)
	mean = min(mean, best-0.01) // one document, or several equal ones, can be the nearest too
	rate := func(similarity float32) float32 { return max(0, (similarity-mean)/(best-mean)) }
	for i := range rates {
		rates[i] = rate(rates[i])
	}
	return rates, max(minNearness, rate(max(nearest[0], minSimilarity)))
}
