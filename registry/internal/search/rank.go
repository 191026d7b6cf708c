package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A tool that scores below these fractions of the best score is dropped, unless its text contains the query.
const (
	noiseFloor   = 0.3
	partialFloor = 0.55 // for one that lacks a word, when the best has them all
)

// Search returns the tools that match a query, best first; equals keep their order. An exact name leads, and every
// tool whose name, description or block type contains the query is included.
// With a meaning, it finds all that the words do, and a few of the nearest tools.
func (x *Index) Search(query string, meaning Meaning) []int {
	query = Clip(strings.TrimSpace(query), maxQuery) // whatever contains the whole contains its beginning
	folded, squashed := fold(query), squash(query)
	trigrams := trigramsOf(folded)
	expanded, words := x.expand(query)
	matches := x.match(expanded)
	var best match
	for _, m := range matches {
		if m.score > best.score {
			best = m
		}
	}
	nearness, cutoff := meaning.nearness()
	share := float32(wordsShare)
	if int(best.words) >= words {
		share = fullShare
	}
	var hits []hit
	for i, d := range x.documents {
		m, floor := matches[i], float32(noiseFloor)
		if m.words < best.words && int(best.words) == len(expanded) {
			floor = partialFloor
		}
		score, near := m.score/cmp.Or(best.score, 1), false // from 0 to 1
		if i < len(nearness) && meaning.Documents[i] != nil {
			score, near = share*score+(1-share)*nearness[i], nearness[i] >= cutoff
		}
		exactness := d.exactness(query, squashed)
		if near || exactness > 0 || m.score > best.score*floor || d.trigrams.covers(&trigrams) && strings.Contains(d.text, folded) {
			hits = append(hits, newHit(i, score+2*float32(exactness)))
		}
	}
	return ordered(hits)
}

// match is how well one document answers a query.
type match struct {
	score float32
	words int32 // how many of the query's it has
}

// match scores every document. Each query word contributes the score of its best expansion.
func (x *Index) match(expanded [][]expansion) []match {
	matches, best := make([]match, len(x.documents)), make([]float32, len(x.documents))
	for _, expansions := range expanded {
		// Cap the IDF at that of the likeliest expansion, so that a rare completion or correction cannot outrank it.
		ceiling := x.idf(slices.MaxFunc(expansions, func(a, b expansion) int {
			return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(len(a.term.postings), len(b.term.postings)))
		}).term)
		for _, r := range expansions {
			weight := r.weight * min(ceiling, x.idf(r.term))
			for _, p := range r.term.postings {
				best[p.document] = max(best[p.document], weight*p.frequency/(p.frequency+saturation))
			}
		}
		for i, score := range best {
			if score > 0 {
				matches[i].score += score
				matches[i].words++
			}
		}
		clear(best)
	}
	return matches
}

// exactness is above zero when the query is one of the tool's names, and higher the more surely it means this tool.
func (d *Document) exactness(query, squashed string) int {
	switch {
	case query == "":
		return 0
	case query == d.name || query == d.alias:
		return 4
	case squashed == d.bare && query == bareName(d.name):
		return 3
	case squashed != "" && squashed == d.full:
		return 2
	case squashed != "" && squashed == d.bare:
		return 1
	}
	return 0
}

// hit packs a score above a position, so that sorting plain integers puts the best first, and equals in order.
type hit uint64

// newHit needs a score that is not negative: the bits of such floats are ordered as their values are.
func newHit(position int, score float32) hit {
	return hit(^math.Float32bits(score))<<32 | hit(position)
}

func ordered(hits []hit) []int {
	slices.Sort(hits)
	positions := make([]int, len(hits))
	for i, h := range hits {
		positions[i] = int(uint32(h))
	}
	return positions
}
