package search

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on the work for one query. The substring match takes the whole of it.
const (
	maxQuery    = 2048 // bytes ranked
	maxWords    = 48   // distinct words ranked
	maxReadings = 64   // of each kind, for one word
)

// What a reading is worth, where the word as written is worth 1.
const (
	typingWeight   = 0.7 // the query's last word, completed
	fragmentWeight = 0.4 // part of a longer word
	typoWeight     = 0.6
	synonymWeight  = 0.5
)

// reading is a term that a word of the query may mean.
type reading struct {
	term   *term
	weight float32
}

// interpret returns the readings of each distinct word of a query.
func (x *Index) interpret(query string) [][]reading {
	all := slices.Collect(tokens(clip(query, maxQuery)))
	var interpreted [][]reading
	seen := map[string]bool{}
	for i, word := range all {
		var readings []reading
		if root := stem(word); !stopWords[word] && !seen[root] {
			seen[root] = true
			readings = x.readings(word, root, i == len(all)-1)
		}
		if i > 0 { // "log in" may be "login"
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

func (x *Index) readings(word, root string, last bool) []reading {
	readings := x.appendStem(nil, root, 1)
	if unspaced(word) {
		if utf8.RuneCountInString(word) == 1 && len(readings) > 0 {
			readings[0].weight = fragmentWeight
		}
		return readings
	}
	known := len(readings) > 0
	switch {
	case last && !known:
		readings = x.appendCompletions(readings, word, typingWeight)
	case last || len(word) >= 3:
		readings = x.appendCompletions(readings, word, fragmentWeight)
	}
	if len(readings) == 0 {
		readings = x.appendCorrections(readings, word)
	}
	readings = x.appendCompounds(readings, root)
	for _, synonym := range synonyms[root] {
		readings = x.appendStem(readings, synonym, synonymWeight)
	}
	return readings
}

func (x *Index) appendStem(readings []reading, root string, weight float32) []reading {
	if t := x.terms[root]; t != nil {
		return append(readings, reading{t, weight})
	}
	return readings
}

func (x *Index) appendCompletions(readings []reading, prefix string, weight float32) []reading {
	first, _ := slices.BinarySearchFunc(x.vocabulary, prefix, func(s spelling, prefix string) int {
		return strings.Compare(s.text, prefix)
	})
	for _, s := range x.vocabulary[first:min(first+maxReadings, len(x.vocabulary))] {
		if !strings.HasPrefix(s.text, prefix) {
			break
		}
		readings = append(readings, reading{s.term, weight})
	}
	return readings
}

// appendCompounds finds a word inside names that were written with no separator: "thinking" in sequentialthinking.
func (x *Index) appendCompounds(readings []reading, root string) []reading {
	if len(root) < 4 {
		return readings
	}
	letters, limit := lettersOf(root), len(readings)+maxReadings
	for i := range x.vocabulary {
		s := &x.vocabulary[i]
		if s.inName && letters&^s.letters == 0 && len(s.text) >= len(root)+3 && len(readings) < limit && strings.Contains(s.text, root) {
			readings = append(readings, reading{s.term, fragmentWeight})
		}
	}
	return readings
}

// appendCorrections finds the words that are fewest slips away.
func (x *Index) appendCorrections(readings []reading, word string) []reading {
	allowed := min(2, utf8.RuneCountInString(word)/4)
	letters, start := lettersOf(word), len(readings)
	for i := 0; i < len(x.vocabulary) && allowed > 0 && len(readings) < start+maxReadings; i++ {
		s := &x.vocabulary[i]
		if !letters.within(s.letters, allowed) {
			continue
		}
		slips := distance(word, s.text, allowed)
		if slips < allowed {
			readings, allowed = readings[:start], slips
		}
		if slips == allowed {
			readings = append(readings, reading{s.term, typoWeight})
		}
	}
	return readings
}
