package search

import (
	"strings"
	"unicode/utf8"
)

// Limits on the work for one query.
const (
	maxQuery      = 2048 // bytes
	maxWords      = 48   // distinct words ranked
	maxExpansions = 64   // of each kind, for one word
)

// The weights of expansions, relative to 1 for the word as written.
const (
	prefixWeight   = 0.7 // the query's last word, completed
	fragmentWeight = 0.4 // part of a longer word
	typoWeight     = 0.6
	synonymWeight  = 0.75
	vagueWeight    = 0.5 // scales every expansion of a vague word
)

// An expansion is an indexed term that a query word may stand for: its stem, a completion, a correction or a synonym.
type expansion struct {
	term   *term
	weight float32
}

// expand returns the expansions of each distinct word of a query, and counts those words. One with no expansion is only counted.
func (x *Index) expand(query string) (expanded [][]expansion, words int) {
	all := appendTokens(nil, query)
	seen := map[string]bool{}
	for i, word := range all {
		var expansions []expansion
		if root := stem(word); !stopWords[word] && !seen[root] {
			seen[root] = true
			expansions = x.expansions(word, root, i == len(all)-1 && strings.HasSuffix(fold(query), word))
		}
		if i > 0 && len(all[i-1]) > 1 && len(word) > 1 { // "log in" may be "login", but "I'd" is no id
			expansions = x.appendStem(expansions, stem(all[i-1]+word), 1)
		}
		if len(expansions) > 0 {
			expanded = append(expanded, expansions)
		}
		if len(seen) == maxWords {
			break
		}
	}
	return expanded, len(seen)
}

func (x *Index) expansions(word, root string, typing bool) []expansion {
	expansions := x.appendStem(nil, root, 1)
	if unspaced(word) {
		if utf8.RuneCountInString(word) == 1 && len(expansions) > 0 {
			expansions[0].weight = fragmentWeight
		}
		return expansions
	}
	known := len(expansions) > 0
	switch {
	case typing && !known:
		expansions = x.appendCompletions(expansions, word, prefixWeight)
	case typing || len(word) >= 3:
		expansions = x.appendCompletions(expansions, word, fragmentWeight)
	}
	if len(expansions) == 0 {
		expansions = x.appendCorrections(expansions, word)
	}
	if len(expansions) == 0 {
		expansions = x.appendCorrectedCompletions(expansions, word)
	}
	expansions = x.appendCompounds(expansions, root)
	for _, synonym := range synonyms[root] {
		expansions = x.appendStem(expansions, synonym, synonymWeight)
	}
	if vagueWords[word] {
		for i := range expansions {
			expansions[i].weight *= vagueWeight
		}
	}
	return expansions
}
