package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A reader checks a value and returns it in its one proper form, or nil if it says nothing.
// Its error completes a sentence that begins with the key, and never quotes the value.
type reader func(*node) (*node, error)

func readText(n *node) (*node, error) {
	if !n.is(textNode) {
		return nil, errors.New("must be text")
	}
	if text := strings.TrimSpace(n.text); text != "" {
		return newText(text), nil
	}
	return nil, nil
}

func readBool(n *node) (*node, error) {
	switch strings.ToLower(strings.TrimSpace(n.str())) {
	case "true", "yes", "on", "1":
		return newBool(true), nil
	case "false", "no", "off", "0":
		return newBool(false), nil
	}
	return nil, errors.New("must be true or false")
}

func readList(n *node) (*node, error) {
	notText := func(item *node) bool { return !item.scalar() && item.text != "~" } // YAML takes a bare ~ for null
	if !n.is(listNode) || slices.ContainsFunc(n.items, notText) {
		return nil, errors.New(`must be a list of text, such as ["a", "b"]`)
	}
	list := newList()
	for _, item := range n.items {
		list.items = append(list.items, newText(item.text))
	}
	return list, nil
}

// readNames is readList that also takes one name alone.
func readNames(n *node) (*node, error) {
	if n.is(textNode) {
		n = newList(n.text)
	}
	list, err := readList(n)
	if err == nil {
		list.items = slices.DeleteFunc(list.items, func(item *node) bool { return item.text == "" })
	}
	return list, err
}

func readMap(n *node) (*node, error) {
	if !n.is(mapNode) {
		return nil, errors.New("must be a map of keys to values")
	}
	return n, nil
}

// readPairs reads a map of names to text, in which numbers and booleans count as text.
func readPairs(validName func(string) bool) reader {
	return func(n *node) (*node, error) {
		if _, err := readMap(n); err != nil {
			return nil, err
		}
		pairs := newMap()
		for i, m := range n.members {
			switch name := strings.TrimSpace(m.key); {
			case !validName(name):
				// Such a name is often "NAME=secret".
				return nil, fmt.Errorf("has a name that is not allowed, in place %d", i+1)
			case m.value.scalar():
				pairs.members = append(pairs.members, member{name, newText(m.value.text)})
			case !m.value.absent():
				return nil, fmt.Errorf("must give %q as text; put quotes around its value", name)
			}
		}
		return pairs, nil
	}
}

// fold drops what differs between spellings of one key: clientId, client_id, CLIENT-ID.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- ", r) {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// likelyMeant returns the known key of which key looks like a misspelling, or "".
func likelyMeant(key string, known []string) string {
	key = fold(key)
	best, bestDistance := "", 2+min(len(key)/8, 1)
	for _, candidate := range known {
		folded := fold(candidate)
		if max(len(key)-len(folded), len(folded)-len(key)) > bestDistance {
			continue
		}
		if d := editDistance(key, folded); d < bestDistance || d == bestDistance && candidate < best {
			best, bestDistance = candidate, d
		}
	}
	return best
}

func typoWarning(key, meant string) string {
	return fmt.Sprintf("The key %q is unknown and ignored; did you mean %q?", key, meant)
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(previous[j], previous[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = min(row[j+1], previous[j])
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
