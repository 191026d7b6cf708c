package classify

import (
	"slices"
	"strings"

	"github.com/toolrack/toolrack/registry/internal/words"
)

const (
	maxDescription = 400 // bytes read: what a tool does is said first
	maxLeadIn      = 10  // words that may come before the verb: "Use this tool when you need to"
)

// description is what the beginning of a tool's description says.
type description struct {
	verb           verb // the first
	changes        bool // it offers a change beside a look: "List, create or close tabs"
	listing        bool // "Get a list of"
	readOnly       bool // its first sentence says so
	mentionsWrites bool // it names statements that write
}

func readDescription(text string) description {
	text = strings.TrimSpace(text[:min(len(text), maxDescription)])
	first := slices.Collect(words.Split(firstSentence(text)))
	var d description
	for word := range words.Split(text) {
		d.mentionsWrites = d.mentionsWrites || writingStatements[word]
	}
	at := -1
	for i, word := range first {
		if word == "readonly" || word == "read" && i+1 < len(first) && first[i+1] == "only" {
			d.readOnly = true
			continue
		}
		v := inflected(word)
		switch {
		case at < 0 && i < maxLeadIn && v.effect != none && (!v.noun || i == 0 || leadIns[first[i-1]]):
			d.verb, at = v, i
		case at >= 0 && v.effect == changes && !v.noun && (i == at+1 || conjunctions[first[i-1]]):
			d.changes = true
		case at >= 0 && i <= at+3 && (word == "list" || word == "all"):
			d.listing = true
		}
	}
	return d
}

func firstSentence(text string) string {
	for _, end := range []string{". ", "\n"} {
		text, _, _ = strings.Cut(text, end)
	}
	return text
}

// inflected looks a verb up in the forms that descriptions use: "fetch" and "fetches".
func inflected(word string) verb {
	if v, ok := verbs[word]; ok {
		return v
	}
	for _, form := range [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}} {
		if base, ok := strings.CutSuffix(word, form[0]); ok {
			if v, ok := verbs[base+form[1]]; ok {
				return v
			}
		}
	}
	return verb{}
}
