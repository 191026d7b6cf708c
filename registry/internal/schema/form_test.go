package schema

import (
	"encoding/json"
	"testing"
)

type formCase struct{ name, schema, want string }

func formCases() []formCase {
	return []formCase{
		{"string or null, with default null",
			`{"anyOf":[{"type":"string","maxLength":1},{"type":"null"}],"default":null,"title":"T"}`,
			`"type":"string","title":"T","nullable":true,"default":"null","constraints":["at most 1 character"]`},
		{"exact numbers",
			`{"type":"integer","default":9007199254740993,"exclusiveMinimum":0,"minimum":0,"maximum":1e30,"multipleOf":3}`,
			`"type":"integer","default":"9007199254740993","constraints":["more than 0","at most 1e30","a multiple of 3"]`},
		{"a false default", `{"type":"boolean","default":false}`, `"type":"boolean","default":"false"`},
		{"an empty default", `{"type":"string","default":"","format":"uri"}`, `"type":"string","default":"\"\"","format":"uri"`},
		{"options keep their types",
			`{"enum":["1","a",1,true,null]}`,
			`"type":"enum","nullable":true,"options":[{"label":"\"1\"","json":"\"1\""},{"label":"a","json":"\"a\""},{"label":"1","json":"1"},{"label":"true","json":"true"}]`},
		{"titled constants",
			`{"title":"Size","oneOf":[{"const":1,"title":"Small"},{"const":2,"title":"Large"}]}`,
			`"type":"enum","title":"Size","options":[{"label":"Small","json":"1"},{"label":"Large","json":"2"}]`},
		{"reference in allOf", `{"allOf":[{"$ref":"#/$defs/name"}]}`, `"type":"string","description":"A name"`},
		{"array",
			`{"type":"array","items":{"type":"number"},"minItems":2,"uniqueItems":true}`,
			`"type":"array","constraints":["at least 2 items","no duplicates"],"items":{"type":"number"}`},
		{"tagged union",
			`{"oneOf":[{"properties":{"k":{"const":"cat"}},"required":["k"]},{"properties":{"x":{"type":"number"}},"description":"D"},{"type":"string"}]}`,
			`"type":"union","variants":[
				{"type":"object","title":"cat","fields":[{"name":"k","type":"enum","required":true,"options":[{"label":"cat","json":"\"cat\""}]}]},
				{"type":"object","title":"x","description":"D","fields":[{"name":"x","type":"number"}]},
				{"type":"string","title":"string"}]`},
		{"branches that only require",
			`{"properties":{"a":{"type":"string"},"b":{"type":"string"}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`,
			`"type":"object","fields":[{"name":"a","type":"string"},{"name":"b","type":"string"}]`},
		{"cycle", `{"$ref":"#/$defs/tree"}`, `"type":"object","fields":[{"name":"left","type":"json"}]`},
		{"cycle of arrays", `{"$ref":"#/$defs/list"}`, `"type":"array","items":{"type":"json"}`},
		{"map", `{"type":"object","additionalProperties":{"type":"string"}}`, `"type":"json"`},
		{"tuple", `{"type":"array","prefixItems":[{"type":"string"}],"items":false}`, `"type":"json"`},
		{"anything", `{"description":"D"}`, `"type":"json","description":"D"`},
	}
}

func TestFormFields(t *testing.T) {
	for _, c := range formCases() {
		want := compact(t, `{"type":"object","fields":[{"name":"p",`+c.want+`}]}`)
		if got := string(Form(withProperty(c.schema))); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, want)
		}
	}
}

func TestFormRoot(t *testing.T) {
	for schema, want := range map[string]string{
		``:                                  `{"type":"object"}`,
		`{"type":"object"}`:                 `{"type":"object"}`,
		`{"type":"object","properties":{}}`: `{"type":"object"}`,
		`{"type":"object","additionalProperties":{"type":"string"}}`: `{"type":"json"}`,
		`{"type":"string"}`:     `{"type":"json"}`,
		`{"$ref":"other.json"}`: `{"type":"json"}`,
		`{"$ref":"#/$defs/in","$defs":{"in":{"properties":{"a":{"type":"boolean"}},"required":["a"]}}}`: `{"type":"object","fields":[{"name":"a","type":"boolean","required":true}]}`,
	} {
		if got := string(Form([]byte(schema))); got != want {
			t.Errorf("%s: got %s, want %s", schema, got, want)
		}
	}
}

func TestFormOfMultiplyingReferencesIsSmall(t *testing.T) {
	for _, level := range multiplyingLevels() {
		form := Form(multiplying(level, `{"type":"string"}`))
		if root := checkedForm(t, form); len(form) > 64<<10 || len(root.Fields) != 2 || root.Fields[1].Type != "array" {
			t.Errorf("%s: got %d bytes: %.200s", level, len(form), form)
		}
	}
}

// checkedForm decodes a form, and checks that a UI can draw each of its fields.
func checkedForm(t *testing.T, form []byte) *field {
	t.Helper()
	root := new(field)
	if err := json.Unmarshal(form, root); err != nil || root.Type != "object" && root.Type != "json" {
		t.Fatalf("bad root (%v): %s", err, form)
	}
	var check func(*field)
	check = func(f *field) {
		if (f.Type == "enum") != (f.Options != nil) || (f.Type == "array") != (f.Items != nil) || (f.Type == "union") != (len(f.Variants) > 1) ||
			f.Type == "null" || !IsType(f.Type) && f.Type != "enum" && f.Type != "union" && f.Type != "json" {
			t.Fatalf("field %+v is incomplete in %s", f, form)
		}
		if f.Items != nil {
			check(f.Items)
		}
		for _, member := range f.Fields {
			check(member)
		}
		for _, variant := range f.Variants {
			if check(variant); variant.Title == "" {
				t.Fatalf("a variant has no title in %s", form)
			}
		}
	}
	check(root)
	return root
}

func FuzzForm(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, schema []byte) { checkedForm(t, Form(schema)) })
}
