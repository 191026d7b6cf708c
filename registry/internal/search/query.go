package search

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on the work for one query.
const (
	maxQuery    = 2048 // bytes
	maxWords    = 48   // distinct words ranked
	maxReadings = 64   // of each kind, for one word
)

// What a reading is worth, where the word as written is worth 1.
const (
	typingWeight   = 0.7 // the query's last word, completed
	fragmentWeight = 0.4 // part of a longer word
	typoWeight     = 0.6
	synonymWeight  = 0.6
	vagueWeight    = 0.5 // scales every reading of a vague word
)

// reading is a term that a word of the query may mean.
type reading struct {
	term   *term
	weight float32
}

// interpret returns the readings of each distinct word of a query.
func (x *Index) interpret(query string) [][]reading {
	all := slices.Collect(tokens(query))
	var interpreted [][]reading
	seen := map[string]bool{}
	for i, word := range all {
		var readings []reading
		if root := stem(word); !stopWords[word] && !seen[root] {
			seen[root] = true
			readings = x.readings(word, root, i == len(all)-1 && strings.HasSuffix(fold(query), word))
		}
		if i > 0 && len(all[i-1]) > 1 && len(word) > 1 { // "log in" may be "login", but "I'd" is no id
			readings = x.appendStem(readings, stem(all[i-1]+word), 1)
		}
		if len(readings) > 0 {
			interpreted = append(interpreted, readings)
		}
		if len(seen) == maxWords {
			break
		}
	}
	return interpreted
}

func (x *Index) readings(word, root string, typing bool) []reading {
	readings := x.appendStem(nil, root, 1)
	if unspaced(word) {
		if utf8.RuneCountInString(word) == 1 && len(readings) > 0 {
			readings[0].weight = fragmentWeight
		}
		return readings
	}
	known := len(readings) > 0
	switch {
	case typing && !known:
		readings = x.appendCompletions(readings, word, typingWeight)
	case typing || len(word) >= 3:
		readings = x.appendCompletions(readings, word, fragmentWeight)
	}
	if len(readings) == 0 {
		readings = x.appendCorrections(readings, word)
	}
	if len(readings) == 0 {
		readings = x.appendCorrectedCompletions(readings, word)
	}
	readings = x.appendCompounds(readings, root)
	for _, synonym := range synonyms[root] {
		readings = x.appendStem(readings, synonym, synonymWeight)
	}
	if vagueWords[word] {
		for i := range readings {
			readings[i].weight *= vagueWeight
		}
	}
	return readings
}
