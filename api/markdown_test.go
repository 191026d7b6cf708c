package api

import (
	"strings"
	"testing"
)

func TestMarkdownRunsNothingFetchesNothingAndHidesNothing(t *testing.T) {
	const rel = ` rel="noopener noreferrer nofollow"`
	long := strings.Repeat("*<", maxMarkdownBytes)
	for text, want := range map[string]string{
		"**bold** `<b>`":                      "<p><strong>bold</strong> <code>&lt;b&gt;</code></p>",
		"<script>alert(1)</script>":           "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a <!-- hidden --> <img src=x>":       "<p>a &lt;!-- hidden --&gt; &lt;img src=x&gt;</p>",
		"[//]: # (hidden)":                    "<p>[//]: # (hidden)</p>",
		`[a](https://example.com/" "hidden")`: `<p><a href="https://example.com/&#34;"` + rel + `>a</a> hidden</p>`,
		"![a](https://example.com/a.png)":     `<p><a href="https://example.com/a.png"` + rel + `>a</a></p>`,
		"<https://example.com>":               `<p><a href="https://example.com"` + rel + `>https://example.com</a></p>`,
		"[a](javascript:alert(1))":            "<p>a (javascript:alert(1))</p>",
		"[a](#token=x)":                       "<p>a (#token=x)</p>",
		long:                                  "<pre>" + strings.Repeat("*&lt;", maxMarkdownBytes) + "</pre>",
	} {
		if got := strings.TrimSpace(renderMarkdown(text)); got != want {
			t.Errorf("%.50s gives\n%.200s, want\n%.200s", text, got, want)
		}
	}
}
