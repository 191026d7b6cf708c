package classify

import "slices"

// name is what a tool's name says.
type name struct {
	verb           verb   // the one that governs; zero if there is none
	object         string // the head noun: "comments" in get_issue_comments_by_user
	changes        bool   // it leaves no doubt that the tool acts
	informs        bool   // its object is a piece of information, such as a status
	takesStatement bool   // the caller writes the query, which may then do anything
}

func readName(all []string) name {
	n := name{takesStatement: slices.ContainsFunc(all, func(w string) bool { return statements[w] })}
	at := -1
	for i, word := range all {
		v := verbs[word]
		switch {
		case v.effect == none:
		case at >= 0 && conjunctions[all[i-1]] && v.effect == changes && !v.noun:
			n.changes = true // get_or_create
		case at >= 0 && conjunctions[all[i-1]] && i == at+2 && !v.looks():
			n.changes = true // find_and_run
		case at < 0 || v.outranks(n.verb) && !prepositions[all[i-1]]:
			n.verb, at = v, i
		}
	}
	n.changes = n.changes || n.verb.effect == changes && !n.verb.noun
	n.object = object(all, at)
	n.informs = facts[n.object] || wholes[n.object]
	return n
}

// object finds the head noun: the last word after the verb and before any preposition, or else the one before the verb.
func object(all []string, verbAt int) string {
	head := ""
	if verbAt > 0 {
		head = all[verbAt-1]
	}
	for i, word := range all[verbAt+1:] {
		if prepositions[word] && i > 0 {
			break
		}
		if !isVersion(word) && word != "tool" {
			head = word
		}
	}
	return head
}

func isVersion(word string) bool {
	last := word[len(word)-1]
	return '0' <= last && last <= '9'
}
