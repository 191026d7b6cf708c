package search

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

func mcpTool(server, name, description string, parameters ...string) Source {
	return Source{
		Name: server + "." + name, Alias: server + "__" + name, Description: description,
		BlockTypes: []string{name}, Parameters: parameters,
	}
}

func indexOf(sources []Source) *Index {
	documents := make([]*Document, len(sources))
	for i, s := range sources {
		documents[i] = Analyse(s)
	}
	return NewIndex(documents)
}

func namesOf(x *Index) Names {
	var names []string
	for _, d := range x.documents {
		names = append(names, d.name)
	}
	return NewNames(names)
}

var palette = []Source{
	{Name: "read", Alias: "read", Description: "Show a text document."},
	{Name: "shell", Alias: "shell", Description: "Run a command.", BlockTypes: []string{"shell", "c++"}},
	mcpTool("billing", "list_payments", "List what customers paid.", "currency", "An ISO code"),
	mcpTool("disk", "read", "Read, read and read again."),
	mcpTool("disk", "createDirectory", "Create a directory."),
	mcpTool("disk", "remove_file", "Remove a file."),
	mcpTool("forge", "create_issue", "Open an issue on GitHub."),
	mcpTool("forge", "create_issue_comment", "Create a comment on an issue, to create interest in the issue."),
	mcpTool("forge", "get_me", "Who is signed in."),
	mcpTool("forge", "login", "Authenticate."),
	mcpTool("agenda", "rdv", "Créer un événement à la Straße."),
	mcpTool("china", "tq", "查询城市的天气预报"),
	mcpTool("china", "hc", "查询火车票"),
	mcpTool("japan", "db", "データベースを検索します"),
	mcpTool("mind", "stepwisereasoning", "Ponder."),
	mcpTool("long", "essay", strings.Repeat("Words upon words. ", 1000)+"Colophon."),
}

func names(positions []int) string {
	var all []string
	for _, i := range positions {
		all = append(all, palette[i].Name)
	}
	return strings.Join(all, " ")
}

func TestSearchFindsThisAndNoMore(t *testing.T) {
	x := indexOf(palette)
	for _, c := range []struct{ why, query, want string }{
		{"stem", "paying customer", "billing.list_payments"},
		{"split name", "directory", "disk.createDirectory"},
		{"any order", "file remove", "disk.remove_file"},
		{"a part of the query is not enough", "create directory", "disk.createDirectory"},
		{"parameter", "currency", "billing.list_payments"},
		{"prefix", "list paym", "billing.list_payments"},
		{"swap", "custoemrs", "billing.list_payments"},
		{"swap, and another ending", "paymnet", "billing.list_payments"},
		{"slip in an unfinished word", "paymn", "billing.list_payments"},
		{"two slips", "autenticqte", "forge.login"},
		{"synonym", "folder", "disk.createDirectory"},
		{"humps joined", "on github today", "forge.create_issue"},
		{"words joined", "log in", "forge.login"},
		{"fused name", "some reasoning", "mind.stepwisereasoning"},
		{"accents dropped", "evenement creer", "agenda.rdv"},
		{"accents decomposed", "E\u0301VE\u0301NEMENT", "agenda.rdv"},
		{"sharp s", "strasse", "agenda.rdv"},
		{"full width", "ｌｏｇｉｎ", "forge.login"},
		{"Chinese", "北京明天的天气", "china.tq"},
		{"Japanese", "検索したいデータ", "japan.db"},
		{"half-width kana", "ﾃﾞｰﾀ", "japan.db"},
		{"inside a word", "irecto", "disk.createDirectory"},
		{"block type", "c++", "shell"},
		{"past what is ranked", "colophon", "long.essay"},
		{"stop words alone", "who is", "forge.get_me"},
		{"nothing", "zzyzx", ""},
		{"punctuation", "(.*", ""},
	} {
		if got := names(x.Search(c.query, Meaning{})); got != c.want {
			t.Errorf("%s: %q finds %q, want %q", c.why, c.query, got, c.want)
		}
	}
}

func TestExactNameLeads(t *testing.T) {
	x := indexOf(palette)
	for query, want := range map[string]string{
		"read":                "read disk.read",
		"disk.read":           "disk.read",
		"disk__read":          "disk.read",
		" DISK.READ ":         "disk.read",
		"create_issue":        "forge.create_issue forge.create_issue_comment",
		"Create issue":        "forge.create_issue forge.create_issue_comment",
		"forge__create_issue": "forge.create_issue forge.create_issue_comment",
		"get me":              "forge.get_me",
	} {
		if got := names(x.Search(query, Meaning{})); !strings.HasPrefix(got+" ", want+" ") {
			t.Errorf("%q finds %q, want %q first", query, got, want)
		}
	}
}

func TestEqualsKeepTheirOrder(t *testing.T) {
	var sources []Source
	var want []int
	for i := range 50 {
		sources, want = append(sources, mcpTool(fmt.Sprint("s", i), "send_mail", "Send mail.")), append(want, i)
	}
	x := indexOf(sources)
	var searches sync.WaitGroup
	for _, query := range []string{"", "mail", "sned", "send_mail", "ai"} {
		searches.Go(func() {
			if got := x.Search(query, Meaning{}); !slices.Equal(got, want) {
				t.Errorf("%q finds %v", query, got)
			}
		})
	}
	searches.Wait()
}

func TestEverydayVerbsFindCreate(t *testing.T) {
	x := indexOf([]Source{
		{Name: "save", Description: "Write a file."},
		mcpTool("s", "get_note", "Read one note."),
		mcpTool("s", "delete_note", "Delete a note."),
		mcpTool("s", "create_note", "Create a note."),
	})
	for _, verb := range []string{"write", "save", "add", "make"} {
		if got := x.Search(verb+" a note", Meaning{}); got[0] != 3 {
			t.Errorf("%s finds %v", verb, got)
		}
	}
}

func TestEmptyIndex(t *testing.T) {
	if x := NewIndex(nil); len(x.Search("anything", Meaning{}))+len(NewNames(nil).Near("anything")) > 0 {
		t.Error("found something in nothing")
	}
}

func TestNear(t *testing.T) {
	x := indexOf(palette)
	for name, want := range map[string]string{
		"forge.craete_issue":     "forge.create_issue",
		"forge__createIssue":     "forge.create_issue forge.create_issue_comment",
		"other.remove_file":      "disk.remove_file",
		"remove_files":           "disk.remove_file",
		"billing_list_payments":  "billing.list_payments",
		"billing.payments":       "billing.list_payments",
		"disk.raed":              "disk.read read",
		"shel":                   "shell",
		"china.xy":               "",
		"forge.delete_wiki":      "",
		"...":                    "",
		strings.Repeat("a", 1e6): "",
	} {
		if got := names(namesOf(x).Near(name)); got != want {
			t.Errorf("near %.40q: %q, want %q", name, got, want)
		}
	}
}

func TestDistance(t *testing.T) {
	for _, c := range []struct {
		from, to    string
		limit, want int
	}{
		{"", "", 0, 0}, {"", "ab", 2, 2}, {"form", "from", 2, 1}, {"kitten", "sitting", 5, 3},
		{"kitten", "sitting", 1, 2}, {"файл", "фалй", 2, 1}, {"abcd", "badc", 2, 2},
	} {
		if got := distance(c.from, c.to, c.limit); got != c.want {
			t.Errorf("distance(%q, %q, %d) = %d, want %d", c.from, c.to, c.limit, got, c.want)
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, query := range []string{"", "paymnet", "天气", "ﾃﾞ", "\u0301", "İ", "\xff\xe5", strings.Repeat("天 a", 2000)} {
		f.Add(query, "Before ", "ing after")
	}
	shared := indexOf(palette).documents
	f.Fuzz(func(t *testing.T, query, before, after string) {
		holder := Analyse(mcpTool("fuzz", "holder", before+query+after))
		x := NewIndex(append(slices.Clone(shared), holder))
		found := x.Search(query, Meaning{})
		for _, positions := range [][]int{found, namesOf(x).Near(query)} {
			if distinct := slices.Compact(slices.Sorted(slices.Values(positions))); len(distinct) != len(positions) {
				t.Errorf("a tool is listed twice: %v", positions)
			}
		}
		if !slices.Equal(found, x.Search(query, Meaning{})) {
			t.Error("the order changed")
		}
		if !utf8.ValidString(query) {
			return
		}
		for _, spelling := range []string{query, strings.ToLower(query)} {
			if !slices.Contains(x.Search(spelling, Meaning{}), len(shared)) {
				t.Errorf("%q misses a description that contains it", spelling)
			}
		}
	})
}
