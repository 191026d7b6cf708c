package schema

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line can still choose another
		panic(err)
	}
	os.Exit(m.Run())
}

func toolWith(inputSchema []byte) []byte {
	return []byte(`{"name":"t","inputSchema":` + string(inputSchema) + `}`)
}

func TestDigest(t *testing.T) {
	// Digests are stored in approvals and lock files. This one is the start of the SHA-256 of the first text.
	const want = "ff1ce266f4db276e7ceac63810ca828b"
	for _, same := range []string{`{"a":[1,"<é\n"],"b":{"c":null,"d":true}}`, ` { "b":{"d":true,"\u0063":null}, "a":[ 1, "\u003c\u00e9\u000a" ] }`} {
		if got := Digest([]byte(same)); got != want {
			t.Errorf("%s: got %s, want %s", same, got, want)
		}
	}
	seen := map[string]string{}
	for _, different := range []string{
		`[1,2]`, `[2,1]`, `[12]`, `["1",2]`, `[9007199254740992]`, `[9007199254740993]`, `{}`, `{"a":false}`,
		`{"a":1,"a":2}`, `{"a":2,"a":1}`, `{"a":2}`, `{"a":"b c"}`, `{"a":"bc"}`, `["a","b"]`, `["a\",\"b"]`,
		`["\ud800\u0041"]`, `["\ud800\u0042"]`, `{broken`, `{broken too`,
	} {
		digest := Digest([]byte(different))
		if other, ok := seen[digest]; ok {
			t.Errorf("%s and %s have one digest", other, different)
		}
		seen[digest] = different
	}
}

func TestCompareParameter(t *testing.T) {
	const breaks, fine = true, false
	for _, c := range []struct {
		old, next string
		breaking  bool
		summary   string
	}{
		{`{"type":"number"}`, `{"type":"integer"}`, breaks, `parameter p changed type from number to integer`},
		{`{"type":"integer"}`, `{"type":["number","null"]}`, fine, `input schema changed`},
		{`{"type":["string","null"]}`, `{"type":"string"}`, breaks, `parameter p changed type from string | null to string`},
		{`{}`, `{"type":"string"}`, breaks, `parameter p changed type from any to string`},
		{`{"type":"string"}`, `false`, breaks, `parameter p is no longer allowed`},
		{`{"enum":["a","b"]}`, `{"enum":["a","c"]}`, breaks, `parameter p no longer takes "b"`},
		{`{"enum":["a","b"]}`, `{"anyOf":[{"const":"c"},{"const":"b"},{"const":"a"}]}`, fine, `input schema changed`},
		{`{"type":"string"}`, `{"enum":["a"]}`, breaks, `parameter p now takes only listed values`},
		{`{"type":"string"}`, `{"anyOf":[{"type":"string","maxLength":1},{"const":"all"}]}`, breaks, `parameter p is now limited to at most 1 character`},
		{`{"type":"number","maximum":10}`, `{"type":"number","exclusiveMaximum":10}`, breaks, `parameter p is now limited to less than 10`},
		{`{"type":"number","maximum":10,"multipleOf":4}`, `{"type":"number","maximum":11,"multipleOf":2}`, fine, `input schema changed`},
		{`{"maxLength":10}`, `{"maxLength":5}`, breaks, `parameter p is now limited to at most 5 characters`},
		{`{"required":["a"]}`, `{"required":["a","b"]}`, breaks, `parameter p.b added as required`},
		{`{"type":"string"}`, `{"type":"string","pattern":"^a"}`, breaks, `parameter p has a new pattern rule`},
		{`{"$ref":"#/$defs/name"}`, `{"type":"string","default":"x"}`, fine, `parameter p has a new default; parameter p has a new description`},
		{`{"items":{"properties":{"a":{},"b":{}}}}`, `{"items":{"properties":{"c":{},"b":{}},"required":["b"]}}`, breaks,
			`parameter p[].a removed; parameter p[].b is now required; parameter p[].c added`},
		{`{"properties":{"a":{}},"required":["a"]}`, `{"properties":{"a":{}}}`, fine, `parameter p.a is now optional`},
		{`{"properties":{"a":{}},"required":["a"]}`, `{"properties":{},"required":["a"]}`, breaks, `parameter p.a removed`},
		{`{"type":"object"}`, `{"type":"object","additionalProperties":false}`, breaks, `parameter p no longer takes other keys`},
		{`{"type":"object"}`, `{"type":"object","additionalProperties":{"type":"string"}}`, breaks, `parameter p.* changed type from any to string`},
		{`{"items":[{"type":"string"}]}`, `{"prefixItems":[{"type":"null"}]}`, breaks, `parameter p[0] changed type from string to null`},
		{`{"$ref":"#/$defs/tree"}`, `{"$ref":"#/$defs/tree","description":"D"}`, fine, `parameter p has a new description`},
		{`{"oneOf":[{"properties":{"k":{"const":1}}},{"properties":{"k":{"const":2}}}]}`,
			`{"oneOf":[{"properties":{"k":{"const":2},"x":{}}},{"properties":{"k":{"const":1}}}]}`, fine, `parameter p.x added`},
	} {
		got := Compare(toolWith(withProperty(c.old)), toolWith(withProperty(c.next)))
		if got.Breaking != c.breaking || got.Summary != c.summary {
			t.Errorf("%s to %s:\n got %v, %s\nwant %v, %s", c.old, c.next, got.Breaking, got.Summary, c.breaking, c.summary)
		}
	}
}

func TestCompareTool(t *testing.T) {
	const tool = `{"name":"t","description":"One.\nTwo.","annotations":{"readOnlyHint":true}}`
	for _, c := range []struct {
		old, next string
		breaking  bool
		summary   string
	}{
		{tool, `{"annotations":{"readOnlyHint":true}, "description":"One.\nTwo.", "name":"t"}`, false, ""},
		{``, tool, false, "tool added"},
		{tool, ``, true, "tool removed"},
		{tool, `{"name":"t","description":"One.\nTwo.","inputSchema":{"required":["a\u001b"]},"annotations":{"destructiveHint":true}}`, true,
			"parameter a  added as required; annotation destructiveHint is now true; annotation readOnlyHint removed"},
	} {
		got := Compare([]byte(c.old), []byte(c.next))
		if got.Breaking != c.breaking || got.Summary != c.summary || (got.Diff == "") != (c.summary == "") {
			t.Errorf("%s to %s: got %+v", c.old, c.next, got)
		}
	}

	got := Compare([]byte(tool), []byte(`{"name":"t","description":"One.\nTwo.\u200b","annotations":{"readOnlyHint":true}}`))
	want := Difference{Summary: "description changed", Diff: `--- before
+++ after
@@ -3,6 +3,6 @@
     "readOnlyHint": true
   }
   "description": "One.\n"
-    "Two."
+    "Two.\u200b"
   "name": "t"
 }
`}
	if got != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestCompareIsBounded(t *testing.T) {
	for _, level := range multiplyingLevels() {
		got := Compare(toolWith(multiplying(level, `{"type":"string"}`)), toolWith(multiplying(level, `{"type":"null"}`)))
		if !got.Breaking || len(got.Summary) > 1000 {
			t.Errorf("%s: got %v, %s", level, got.Breaking, got.Summary)
		}
	}
	diff := Compare(nil, []byte(`{"description":"`+strings.Repeat(`line\n`, 50_000)+`"}`)).Diff
	if len(diff) > maxDiffBytes+100 || !strings.HasSuffix(diff, "too large to show\n") {
		t.Errorf("got %d bytes that end in %q", len(diff), diff[len(diff)-50:])
	}
}

// The validator is the judge: after a change that is not breaking, what was valid is still valid.
func TestHarmlessChangesKeepCallsValid(t *testing.T) {
	values := scalars()
	for _, scalar := range scalars() {
		values = append(values, []any{scalar}, []any{scalar, scalar}, map[string]any{"a": scalar}, map[string]any{"a": scalar, "b": scalar})
	}
	values = append(values, []any{}, map[string]any{})
	rapid.Check(t, func(t *rapid.T) {
		var pool [][]byte
		var validators []*Validator
		for _, s := range rapid.SliceOfN(schemas(2), 6, 6).Draw(t, "schemas") {
			schema := marshal(map[string]any{"properties": map[string]any{"p": s}})
			v, err := Compile(schema)
			if err != nil {
				t.Fatal(err)
			}
			pool, validators = append(pool, schema), append(validators, v)
		}
		for i, old := range pool {
			if reworded := append([]byte(`{"title":"T",`), old[1:]...); Compare(toolWith(old), toolWith(reworded)).Breaking {
				t.Fatalf("a title breaks %s", old)
			}
			for j, next := range pool {
				if i == j || Compare(toolWith(old), toolWith(next)).Breaking {
					continue
				}
				for _, value := range values {
					arguments := marshal(map[string]any{"p": value})
					if validators[i].Validate(arguments) == nil && validators[j].Validate(arguments) != nil {
						t.Fatalf("%s to %s breaks %s", old, next, arguments)
					}
				}
			}
		}
	})
}
