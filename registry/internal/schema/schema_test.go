package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func compact(t testing.TB, text string) string {
	t.Helper()
	var b bytes.Buffer
	if err := json.Compact(&b, []byte(text)); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return b.String()
}

// withProperty is an object whose only property, p, has this schema.
func withProperty(schema string) []byte {
	return []byte(`{"type":"object","properties":{"p":` + schema + `},"$defs":{
		"name":{"type":"string","description":"A name"},
		"a/b c":{"type":"boolean"},
		"anchored":{"$anchor":"here","type":"integer"},
		"list":{"type":"array","items":{"$ref":"#/$defs/list"}},
		"tree":{"type":"object","properties":{"left":{"$ref":"#/$defs/tree"}}}}}`)
}

// multiplying has 2^60 paths from its property p to the leaf. In level, %[1]s refers to the next level.
func multiplying(level, leaf string) []byte {
	var defs strings.Builder
	for i := range 60 {
		fmt.Fprintf(&defs, `"d%d":%s,`, i, fmt.Sprintf(level, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)))
	}
	return []byte(`{"type":"object","properties":{"p":{"$ref":"#/$defs/d0"},"q":{"type":"array","items":{"type":"integer"}}},
		"$defs":{` + defs.String() + `"d60":` + leaf + `}}`)
}

func multiplyingLevels() []string {
	return []string{
		`{"allOf":[%[1]s,%[1]s]}`,
		`{"anyOf":[%[1]s,%[1]s]}`,
		`{"oneOf":[%[1]s,%[1]s]}`,
		`{"type":"object","properties":{"a":%[1]s,"b":%[1]s}}`,
		`{"anyOf":[{"type":"array","items":%[1]s},{"type":"array","items":%[1]s,"minItems":1}]}`,
	}
}

// schemas generates small schemas over few names and values, so that rules and values often meet.
func schemas(depth int) *rapid.Generator[map[string]any] {
	return rapid.Custom(func(t *rapid.T) map[string]any {
		kinds := []string{"string", "integer", "number", "boolean", "null", "enum", "any"}
		if depth > 0 {
			kinds = append(kinds, "object", "object", "array", "anyOf")
		}
		kind := rapid.SampledFrom(kinds).Draw(t, "kind")
		s := map[string]any{"type": kind}
		maybe := func(keywords ...string) {
			for _, keyword := range keywords {
				if rapid.IntRange(0, 3).Draw(t, "has") == 3 {
					s[keyword] = rapid.IntRange(0, 2).Draw(t, keyword)
				}
			}
		}
		switch kind {
		case "any":
			return map[string]any{}
		case "enum":
			return map[string]any{"enum": rapid.SliceOfNDistinct(rapid.SampledFrom(scalars()), 1, 3, rapid.ID).Draw(t, "enum")}
		case "anyOf":
			return map[string]any{kind: rapid.SliceOfN(schemas(depth-1), 1, 3).Draw(t, kind)}
		case "string":
			maybe("minLength", "maxLength")
		case "integer", "number":
			maybe("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
		case "array":
			s["items"] = schemas(depth-1).Draw(t, "items")
			maybe("minItems", "maxItems")
		case "object":
			names := rapid.SampledFrom([]string{"a", "b"})
			s["properties"] = rapid.MapOf(names, schemas(depth-1)).Draw(t, "properties")
			s["required"] = rapid.SliceOfDistinct(names, rapid.ID).Draw(t, "required")
			s["additionalProperties"] = false
		}
		return s
	})
}

func scalars() []any { return []any{nil, true, false, 0, 1, 2, 3, 1.5, "", "a", "abc"} }

func marshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

func addSeeds(f *testing.F) {
	for _, level := range multiplyingLevels() {
		f.Add(multiplying(level, `{"type":"string"}`))
	}
	for _, c := range formCases() {
		f.Add(withProperty(c.schema))
	}
	for _, odd := range []string{``, `null`, `[`, `{"properties":7,"required":{}}`, `{"$ref":"#"}`, `{"anyOf":[{"$ref":"#"},1]}`} {
		f.Add([]byte(odd))
	}
}
