package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
)

// harmless spells out the characters that a terminal would obey. Line breaks and tabs stay.
func harmless(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r) // also valid inside a JSON string
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine is harmless, and also turns each run of white space into one space.
func oneLine(text string) string {
	return harmless(strings.Join(strings.Fields(text), " "))
}

// say prints a harmless line.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, harmless(fmt.Sprintf(format, args...)))
}

// printJSON prints a value, indented. Raw JSON keeps its key order and digits.
func printJSON(cmd *cobra.Command, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(cmd.OutOrStdout(), harmless(text.String()))
	return err
}

// table is a heading and rows of harmless cells.
type table struct{ rows [][]string }

func newTable(heading ...string) *table { return &table{[][]string{heading}} }

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(oneLine(fmt.Sprint(cell)), "-")
	}
	t.rows = append(t.rows, row)
}

// print aligns the table on stdout, or says ifEmpty on stderr.
func (t *table) print(cmd *cobra.Command, ifEmpty string) error {
	if len(t.rows) == 1 {
		say(cmd.ErrOrStderr(), "%s", ifEmpty)
		return nil
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range t.rows {
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	return cmp.Or(aligned.Flush(), out.Flush())
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}
