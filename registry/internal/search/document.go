package search

import (
	"math"
	"slices"
	"strings"
)

// Source is the text of one tool.
type Source struct {
	Name                      string // server.tool, or a built-in's name
	Alias, Title, Description string
	BlockTypes                []string
	Parameters                []string // names, titles and descriptions
}

// The fields of a document, which weigh differently.
const (
	nameField    = iota
	summaryField // the title and the description's first sentence
	detailField  // the rest of the description
	parameterField
	fieldCount
)

// maxField is how many bytes of each field are ranked. The substring match reads all of a description.
const maxField = 4096

// Document is a tool, analysed. It is immutable, and any number of indexes may share it.
type Document struct {
	squashedName
	name, alias string
	text        string     // folded: all that a substring may match
	trigrams    trigramSet // of text
	// The distinct words are one string, with a space between them, because that takes the least memory.
	words   string
	counts  [][fieldCount]uint8 // of each word
	lengths [fieldCount]uint16
}

// Analyse prepares a tool for indexing.
func Analyse(s Source) *Document {
	d := &Document{
		name: s.Name, alias: s.Alias,
		squashedName: squashName(s.Name),
		text:         fold(strings.Join(append([]string{s.Name, s.Description}, s.BlockTypes...), "\x00")),
	}
	d.trigrams = trigramsOf(d.text)
	summary, detail := cutSummary(Clip(s.Description, maxField))
	d.countWords([fieldCount]string{
		nameField:      s.Name + " " + strings.Join(s.BlockTypes, " "),
		summaryField:   s.Title + " " + summary,
		detailField:    detail,
		parameterField: strings.Join(s.Parameters, " "),
	})
	return d
}

func (d *Document) countWords(texts [fieldCount]string) {
	const usual = 256 // words, for which the stack has room
	tokens := make([]string, 0, usual)
	var ends [fieldCount]int
	for field, text := range texts {
		tokens = slices.DeleteFunc(appendTokens(tokens, Clip(text, maxField)), func(word string) bool { return stopWords[word] })
		ends[field] = len(tokens)
	}
	distinct := append(make([]string, 0, usual), tokens...)
	slices.Sort(distinct)
	distinct = slices.Compact(distinct)
	d.words, d.counts = strings.Join(distinct, " "), make([][fieldCount]uint8, len(distinct))
	start := 0
	for field, end := range ends {
		for _, word := range tokens[start:end] {
			at, _ := slices.BinarySearch(distinct, word)
			// A word counts once in the name field, because names often repeat it (slack.slack_post, and again as a
			// block type).
			if count := &d.counts[at][field]; *count == 0 || field != nameField && *count < math.MaxUint8 {
				*count++
				d.lengths[field]++
			}
		}
		start = end
	}
}

// bareName drops the server, whose name holds no dot.
func bareName(name string) string { return name[strings.IndexByte(name, '.')+1:] }

func cutSummary(description string) (summary, detail string) {
	description = strings.TrimSpace(description)
	summary = description
	for _, end := range []string{"\n", ". ", "。"} {
		summary, _, _ = strings.Cut(summary, end)
	}
	return summary, description[len(summary):]
}
