package search

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/corpus"
)

func readJSON(t testing.TB, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// readQueries returns rows of a query and the name of the tool that answers it.
func readQueries(t testing.TB, path string) [][]string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

// serverTools returns what the corpus's MCP servers list.
func serverTools(t testing.TB, c corpus.Corpus) []Source {
	t.Helper()
	var sources []Source
	for _, path := range c.ServerFiles(t) {
		var listing struct {
			Tools []struct {
				Name, Title, Description string
				InputSchema              struct {
					Properties map[string]struct{ Description string }
				}
			}
		}
		readJSON(t, path, &listing)
		for _, tool := range listing.Tools {
			s := mcpTool(strings.TrimSuffix(filepath.Base(path), ".json"), tool.Name, tool.Description)
			s.Title = tool.Title
			for _, name := range slices.Sorted(maps.Keys(tool.InputSchema.Properties)) {
				s.Parameters = append(s.Parameters, name, tool.InputSchema.Properties[name].Description)
			}
			sources = append(sources, s)
		}
	}
	return sources
}

// checkRecall fails if too few queries have their tool in the top five.
func checkRecall(t *testing.T, sources []Source, queries [][]string, wantPercent float64) {
	t.Helper()
	x := indexOf(sources)
	var first, topFive, results float64
	for _, row := range queries {
		want := slices.IndexFunc(sources, func(s Source) bool { return s.Name == row[1] })
		if want < 0 {
			t.Fatalf("no tool is called %s", row[1])
		}
		found := x.Search(row[0], Meaning{})
		results += float64(len(found))
		if rank := slices.Index(found, want); rank == 0 {
			first++
			topFive++
		} else if 0 < rank && rank < 5 {
			topFive++
		}
	}
	n := float64(len(queries))
	t.Logf("%d queries, %d tools: first %.1f%%, top five %.1f%%, %.1f results each", len(queries), len(sources), 100*first/n, 100*topFive/n, results/n)
	if 100*topFive/n < wantPercent {
		t.Errorf("want at least %v%% in the top five", wantPercent)
	}
}

// In the outside corpus, these tools and queries are the ToolE data set.
func TestRecallOnUserRequests(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Corpus) {
		var descriptions map[string]string
		readJSON(t, filepath.Join(c.Dir, "search", "tools.json"), &descriptions)
		var sources []Source
		for _, name := range slices.Sorted(maps.Keys(descriptions)) {
			sources = append(sources, Source{Name: name, Description: descriptions[name]})
		}
		checkRecall(t, sources, readQueries(t, filepath.Join(c.Dir, "search", "queries.csv")), 63)
	})
}

func TestRecallOnTaskSteps(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Corpus) {
		steps := filepath.Join(c.Dir, "search", "steps.csv")
		if c.Outside {
			steps = "testdata/steps.csv"
		}
		checkRecall(t, serverTools(t, c), readQueries(t, steps), 80)
	})
}
