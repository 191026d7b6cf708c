package demo

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

const maxNotes = 1000

type note struct {
	ID    int      `json:"id"`
	Title string   `json:"title"`
	Body  string   `json:"body"`
	Tags  []string `json:"tags"`
}

func (n note) markdown() string { return "# " + n.Title + "\n\n" + n.Body + "\n" }

type notebook struct {
	mu     sync.Mutex
	notes  []note
	lastID int
}

func newNotebook() *notebook {
	notes := []note{
		{1, "Welcome to Toolrack", "This notebook is a real MCP server, running as a child process. Create a note, search for it, then find both calls in the history.", []string{"toolrack"}},
		{2, "Add your own servers", "Start Toolrack with `--config` and the MCP config file of an editor or desktop app that you already use. If a tool is missing, `toolrack doctor` says why.", []string{"toolrack", "setup"}},
		{3, "Release checklist", "- [x] Run the tests\n- [ ] Write the release notes\n- [ ] Tag the release", []string{"work"}},
		{4, "Cold brew coffee", "Steep 80 g of coarse coffee in 1 litre of water for 16 hours, then filter it.", []string{"recipe"}},
	}
	return &notebook{notes: notes, lastID: len(notes)}
}

func (b *notebook) add(n note) (note, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.notes) >= maxNotes {
		return note{}, fmt.Errorf("the notebook holds at most %d notes; delete one first", maxNotes)
	}
	b.lastID++
	n.ID, n.Tags = b.lastID, append([]string{}, n.Tags...)
	b.notes = append(b.notes, n)
	return n, nil
}

func (b *notebook) get(id int) (note, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i, err := b.position(id)
	if err != nil {
		return note{}, err
	}
	return b.notes[i], nil
}

func (b *notebook) remove(id int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	i, err := b.position(id)
	if err == nil {
		b.notes = slices.Delete(b.notes, i, i+1)
	}
	return err
}

func (b *notebook) position(id int) (int, error) {
	if i := slices.IndexFunc(b.notes, func(n note) bool { return n.ID == id }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("there is no note %d; list_notes shows the ids", id)
}

// search returns the notes that hold every word of query, so all of them for "".
func (b *notebook) search(query string) []note {
	b.mu.Lock()
	defer b.mu.Unlock()
	words := strings.Fields(strings.ToLower(query))
	found := []note{}
	for _, n := range b.notes {
		content := strings.ToLower(n.markdown() + strings.Join(n.Tags, " "))
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(content, word) }) {
			found = append(found, n)
		}
	}
	return found
}
