// Package classify says whether a tool searches, reads or acts, from its name, hints and description.
package classify

import (
	"slices"

	"github.com/toolrack/toolrack/registry/internal/words"
)

const (
	search = "search" // returns any number of items: matches, or a listing
	read   = "read"   // returns one thing
	action = "action" // may change something
)

// maxName is the length past which a name is not judged by its words.
const maxName = 512

// Tool is what a kind is decided from.
type Tool struct {
	Server, Name, Description string
	ReadOnly, Destructive     *bool // the hints as sent; nil when absent
}

// Kind returns "search", "read" or "action". In doubt it is an action.
func Kind(t Tool) string {
	if t.Destructive != nil && *t.Destructive || t.ReadOnly != nil && !*t.ReadOnly || len(t.Name) > maxName {
		return action
	}
	all := slices.Collect(words.Split(t.Name))
	if kind, ok := known(t.Server, all); ok {
		return kind
	}
	n, d := readName(all), readDescription(t.Description)
	switch {
	case acts(n, d, t.ReadOnly != nil):
		return action
	case returnsMany(n, d):
		return search
	}
	return read
}

// acts weighs the evidence that a tool changes something, strongest first.
func acts(n name, d description, hintedReadOnly bool) bool {
	switch {
	case n.changes:
		return true
	case hintedReadOnly:
		return false
	case d.changes:
		return true
	case d.readOnly:
		return false
	case n.takesStatement && d.mentionsWrites:
		return true
	case n.verb.looks():
		return n.verb.doubtful && d.verb.effect == changes
	case d.verb.effect != none:
		return !d.verb.looks()
	}
	return n.verb.effect != none || !n.informs
}

// returnsMany tells a search from a read.
func returnsMany(n name, d description) bool {
	switch {
	case n.verb.effect == finds:
		return true
	case n.verb.effect == reads || wholes[n.object]:
		return false
	}
	return d.verb.effect == finds || d.listing || plural(n.object)
}
