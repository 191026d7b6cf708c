package config

import (
	"fmt"
	"strings"

	"github.com/toolrack/toolrack/registry/internal/mask"
)

// KeepMasked returns entry with each value that is masked, as in stored's Definition, put back from
// stored, which may be nil. It is an error if there is nothing to put back.
func KeepMasked(entry, stored []byte) ([]byte, error) {
	sent, old := parseEntry(entry), parseEntry(stored)
	r := restorer{}
	shown := old.display()
	for _, m := range sent.own.members {
		r.restore(fmt.Sprintf("%q", m.key), m.value, shown.get(m.key), old.own.get(m.key))
	}
	switch {
	case r.lost != "":
		return nil, fmt.Errorf("%s is masked (%s), but no stored value matches it; send it in full", r.lost, mask.Mark)
	case !r.changed:
		return entry, nil
	}
	return sent.portable().json(), nil
}

type restorer struct {
	changed bool
	lost    string // the first masked value that has no original
}

// restore unmasks sent in place. shown is the masked form of original.
func (r *restorer) restore(where string, sent, shown, original *node) {
	for _, m := range sent.members {
		r.restore(fmt.Sprintf("%q in %s", m.key, where), m.value, shown.get(m.key), original.get(m.key))
	}
	// Arguments may have been added, removed or moved, so each is paired with the first free one that
	// looks the same. A bare mark must also follow the same flag.
	sentArgs, shownArgs := sent.strs(), shown.strs()
	taken := map[int]bool{}
	for i, item := range sent.items {
		var match, matchOriginal *node
		for j := 0; j < len(shownArgs) && match == nil && strings.Contains(item.text, mask.Mark); j++ {
			if !taken[j] && shownArgs[j] == item.text && (item.text != mask.Mark || flagBefore(shownArgs, j) == flagBefore(sentArgs, i)) {
				taken[j], match, matchOriginal = true, shown.items[j], original.items[j]
			}
		}
		r.restore(fmt.Sprintf("item %d of %s", i+1, where), item, match, matchOriginal)
	}
	switch {
	case !strings.Contains(sent.str(), mask.Mark):
	case sent.text == shown.str(), sent.text == mask.Mark && original.is(textNode):
		sent.text, r.changed = original.text, true
	case r.lost == "":
		r.lost = where
	}
}

func flagBefore(args []string, i int) string {
	if i == 0 || !strings.HasPrefix(args[i-1], "-") || strings.Contains(args[i-1], "=") {
		return ""
	}
	return args[i-1]
}
