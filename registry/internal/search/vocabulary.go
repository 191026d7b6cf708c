package search

import (
	"slices"
	"strings"
	"unicode/utf8"
)

func (x *Index) appendStem(readings []reading, root string, weight float32) []reading {
	if t := x.terms[root]; t != nil {
		return append(readings, reading{t, weight})
	}
	return readings
}

func (x *Index) appendCompletions(readings []reading, prefix string, weight float32) []reading {
	completions := x.beginningWith(prefix)
	for _, s := range completions[:min(len(completions), maxReadings)] {
		readings = append(readings, reading{s.term, weight})
	}
	return readings
}

func (x *Index) beginningWith(prefix string) []spelling {
	position := func(text string) int {
		at, _ := slices.BinarySearchFunc(x.vocabulary, text, func(s spelling, text string) int { return strings.Compare(s.text, text) })
		return at
	}
	return x.vocabulary[position(prefix):position(prefix+"\xff")]
}

// appendCompounds finds a word inside names that were written with no separator: "thinking" in sequentialthinking.
func (x *Index) appendCompounds(readings []reading, root string) []reading {
	if len(root) < 4 {
		return readings
	}
	letters, limit := lettersOf(root), len(readings)+maxReadings
	for i := range x.vocabulary {
		s := &x.vocabulary[i]
		if s.inName && letters.lacking(s.letters) == 0 && len(s.text) >= len(root)+3 && len(readings) < limit && strings.Contains(s.text, root) {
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
		if letters.lacking(s.letters) > allowed || s.letters.lacking(letters) > allowed {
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

// appendCorrectedCompletions finds the words whose beginning is one slip away: "payments" from paymnet or paymn.
func (x *Index) appendCorrectedCompletions(readings []reading, word string) []reading {
	if utf8.RuneCountInString(word) < 5 {
		return readings
	}
	letters, limit := lettersOf(word), len(readings)+maxReadings
	for _, s := range x.beginningWith(word[:1]) {
		if len(readings) == limit || letters.lacking(s.letters) > 1 {
			continue
		}
		for end := len(word) - 1; end <= len(word)+1; end++ {
			if distance(word, clip(s.text, end), 1) <= 1 {
				readings = append(readings, reading{s.term, fragmentWeight})
				break
			}
		}
	}
	return readings
}
