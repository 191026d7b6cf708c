package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// A table is Markdown, aligned so that it also reads well in a terminal.
type table [][5]string

// A target judges a value. The zero one is for a row that only informs.
type target struct {
	text  string
	holds func(float64) bool
}

func atLeast(bound float64) target {
	return target{fmt.Sprintf("≥ %g", bound), func(value float64) bool { return value >= bound }}
}

func atMost(bound float64) target {
	return target{fmt.Sprintf("≤ %g", bound), func(value float64) bool { return value <= bound }}
}

func under(bound float64) target {
	return target{fmt.Sprintf("< %g", bound), func(value float64) bool { return value < bound }}
}

func (t target) verdict(value float64) string {
	switch {
	case t.holds == nil:
		return ""
	case t.holds(value):
		return "met"
	default:
		return "MISSED"
	}
}

// figure adds a row whose target is for the figure itself.
func (t *table) figure(measure, format string, value float64, want target) {
	*t = append(*t, [5]string{measure, fmt.Sprintf(format, value), "", want.text, want.verdict(value)})
}

// ratio adds a row whose target is for the ratio of two figures.
func (t *table) ratio(measure, format string, ours, theirs float64, want target) {
	figures := fmt.Sprintf(format+" : "+format, ours, theirs)
	*t = append(*t, [5]string{measure, figures, fmt.Sprintf("%.2f", ours/theirs), want.text, want.verdict(ours / theirs)})
}

func (t table) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, row := range append(table{{"Measure", "Figure", "Ratio", "Target", "Result"}, {"---", "---", "---", "---", "---"}}, t...) {
		for _, cell := range row {
			fmt.Fprintf(w, "| %s\t", cell)
		}
		fmt.Fprintln(w, "|")
	}
	return w.Flush()
}
