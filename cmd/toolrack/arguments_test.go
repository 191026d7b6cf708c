package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestValuesGetTheirFieldsType(t *testing.T) {
	const (
		text     = `{"type":"string"}`
		integer  = `{"type":"integer"}`
		texts    = `{"type":"array","items":` + text + `}`
		integers = `{"type":"array","items":` + integer + `}`
		enum     = `{"type":"enum","options":[{"json":"\"a\""},{"json":"\"1\""},{"json":"2"}]}`
		anything = `{"type":"json"}`
	)
	union := func(variants ...string) string {
		return `{"type":"union","variants":[` + strings.Join(variants, ",") + `]}`
	}
	for _, c := range []struct{ field, args, want string }{
		{text, `k=12`, `"12"`},
		{text, `k=`, `""`},
		{text, `k=a=<b>`, `"a=<b>"`},
		{text, `k="q"`, `"\"q\""`},
		{text, `k:=12`, `12`},
		{text, `k=a k=b`, `it is given 2 times, but is not an array`},
		{`{"type":"string","nullable":true}`, `k=null`, `"null"`},
		{`{"type":"integer","nullable":true}`, `k=null`, `null`},
		{integer, `k=-123456789012345678901234567890`, `-123456789012345678901234567890`},
		{integer, `k=`, `"" is not an integer`},
		{integer, `k=null`, `"null" is not an integer`},
		{`{"type":"number"}`, `k=1.10e400`, `1.10e400`},
		{`{"type":"number"}`, `k=NaN`, `"NaN" is not a number`},
		{`{"type":"boolean"}`, `k=false`, `false`},
		{`{"type":"boolean"}`, `k=yes`, `"yes" is not one of true, false`},
		{`{"type":"object"}`, `k={"a":`, `"{\"a\":" is not a JSON object`},
		{enum, `k=1`, `"1"`},
		{enum, `k=2`, `2`},
		{enum, `k=b`, `"b" is not one of a, 1, 2`},
		{texts, `k=1`, `["1"]`},
		{texts, `k=[]`, `[]`},
		{texts, `k=[a-z]`, `["[a-z]"]`},
		{texts, `k=a,b k=c`, `["a,b","c"]`},
		{integers, `k=1 k=2`, `[1,2]`},
		{integers, `k=1 k=x`, `"x" is not an integer`},
		{union(text, integer), `k=1`, `1`},
		{union(integer, text), `k=1`, `1`},
		{union(integer, text), `k=one`, `"one"`},
		{union(texts, text), `k=a`, `"a"`},
		{union(text, texts), `k=a`, `"a"`},
		{union(text, texts), `k=a k=b`, `["a","b"]`},
		{union(integer, enum), `k=b`, `"b" is not an integer or one of a, 1, 2`},
		{anything, `k=007`, `"007"`},
		{anything, `k={"b":1,"a":2}`, `{"b":1,"a":2}`},
		{anything, `k=1 k=b`, `[1,"b"]`},
	} {
		var f field
		if err := json.Unmarshal([]byte(c.field), &f); err != nil {
			t.Fatal(err)
		}
		pairs, err := parsePairs(strings.Fields(c.args))
		if err != nil {
			t.Fatal(err)
		}
		got, err := f.read(pairs)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.args, c.field, got, c.want)
		}
	}
}
