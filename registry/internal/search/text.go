package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"

	"github.com/toolrack/toolrack/registry/internal/words"
)

// maxWord is the longest word, in bytes, that is indexed. Longer ones are probably data, and only the substring match
// finds them.
const maxWord = 48

// unaccent drops accents and replaces compatibility forms, such as full-width letters. It works rune by rune, so
// substrings remain substrings.
func unaccent(text string) string {
	if isASCII(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for i, r := range text {
		if parts := norm.NFKD.PropertiesString(text[i:]).Decomposition(); parts != nil {
			out.Write(parts)
		} else {
			out.WriteRune(r)
		}
	}
	return strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' { // the combining accents
			return -1
		}
		return r
	}, out.String())
}

// respell covers the lower-case letters that Unicode does not decompose.
var respell = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i", "ς", "σ")

func lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return respell.Replace(strings.ToLower(text))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// fold gives the form in which texts are compared.
func fold(text string) string { return lower(unaccent(text)) }

// squash folds a name and drops its separators, so that get_me, GetMe and "get me" are equal.
func squash(name string) string {
	var out strings.Builder
	for run := range words.Runs(fold(name)) {
		out.WriteString(run)
	}
	return out.String()
}

// appendTokens adds the folded words of text. A camelCase word is added both in parts and whole: GitHub gives git, hub
// and github.
func appendTokens(tokens []string, text string) []string {
	for run := range words.Runs(unaccent(text)) {
		tokens = appendRun(tokens, run)
	}
	return tokens
}

func appendRun(tokens []string, run string) []string {
	parts := 0
	for word := range words.Humps(run) {
		parts++
		if unspaced(word) {
			tokens = appendNgrams(tokens, word)
		} else if len(word) <= maxWord {
			tokens = append(tokens, lower(word))
		}
	}
	if parts > 1 && len(run) <= maxWord && !strings.ContainsFunc(run, words.Unspaced) {
		tokens = append(tokens, lower(run))
	}
	return tokens
}

func unspaced(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return words.Unspaced(r)
}

// appendNgrams adds each pair of neighbouring characters, and each Han character alone: with no dictionary,
// these stand in for words.
func appendNgrams(tokens []string, run string) []string {
	previous := 0
	for start := 0; start < len(run); {
		r, _ := utf8.DecodeRuneInString(run[start:])
		end := start + norm.NFD.NextBoundaryInString(run[start:], true) // a kana keeps its voicing mark
		if unicode.Is(unicode.Han, r) {
			tokens = append(tokens, run[start:end])
		}
		if start > 0 {
			tokens = append(tokens, run[previous:end])
		}
		previous, start = start, end
	}
	return tokens
}

func stem(word string) string {
	if unspaced(word) {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// Clip returns the whole runes in the first limit bytes of text.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
