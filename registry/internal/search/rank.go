package search

import (
	"cmp"
	"slices"
	"strings"
)

// noiseFloor is the share of the best score under which a tool is left out, unless it contains the query.
const noiseFloor = 0.3

// Search returns the tools that match a query, best first; equals keep their order. An exact name leads, and every
// tool whose name, description or block type contains the query is included.
func (x *Index) Search(query string) []int {
	query = strings.TrimSpace(query)
	folded, squashed := fold(query), squash(query)
	scores := x.score(x.interpret(query))
	var best float32
	for _, score := range scores {
		best = max(best, score)
	}
	var hits []hit
	for i, d := range x.documents {
		exactness := d.exactness(query, squashed)
		if exactness > 0 || scores[i] > best*noiseFloor || strings.Contains(d.text, folded) {
			hits = append(hits, hit{i, scores[i] + float32(exactness)*(best+1)})
		}
	}
	return ordered(hits)
}

// score sums, for each document, the best reading of each word.
func (x *Index) score(interpreted [][]reading) []float32 {
	scores, best := make([]float32, len(x.documents)), make([]float32, len(x.documents))
	for _, readings := range interpreted {
		// No guess may outweigh the likeliest reading just by being rare.
		ceiling := x.rarity(slices.MaxFunc(readings, func(a, b reading) int {
			return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(len(a.term.postings), len(b.term.postings)))
		}).term)
		for _, r := range readings {
			weight := r.weight * min(ceiling, x.rarity(r.term))
			for _, p := range r.term.postings {
				if score := weight * p.frequency / (p.frequency + saturation); score > best[p.document] {
					scores[p.document] += score - best[p.document]
					best[p.document] = score
				}
			}
		}
		clear(best)
	}
	return scores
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

type hit struct {
	position int
	score    float32
}

func ordered(hits []hit) []int {
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(cmp.Compare(b.score, a.score), a.position-b.position)
	})
	positions := make([]int, len(hits))
	for i, h := range hits {
		positions[i] = h.position
	}
	return positions
}
