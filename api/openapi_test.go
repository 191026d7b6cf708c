package api

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
)

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	spec, err := openapi3.NewLoader().LoadFromData(openAPIDocument)
	if err != nil {
		return nil, err
	}
	return spec, spec.Validate(context.Background())
})

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func operationOf(spec *openapi3.T, r *http.Request) *openapi3.Operation {
	for path, item := range spec.Paths.Map() {
		if matched, _ := regexp.MatchString("^"+pathParameter.ReplaceAllString(path, "[^/]+")+"$", r.URL.EscapedPath()); matched {
			return item.Operations()[strings.Replace(r.Method, methodQuery, http.MethodGet, 1)] // QUERY answers as GET does
		}
	}
	return nil
}

// checkAgainstOpenAPI fails the test if an answer breaks the document, or has a field that is not in it.
func checkAgainstOpenAPI(a answer) {
	a.t.Helper()
	spec, err := loadSpec()
	if err != nil {
		a.t.Fatal(err)
	}
	documented := spec.Components.Responses["Error"]
	if operation := operationOf(spec, a.Request); operation != nil && a.Request.URL.Path != "/mcp" {
		if documented = operation.Responses.Status(a.StatusCode); documented == nil {
			documented = operation.Responses.Default()
		}
	} else if a.StatusCode < 400 {
		return
	}
	if documented == nil {
		a.t.Fatalf("%s: status %d is not documented", a.line, a.StatusCode)
	}
	if len(a.body) == 0 || a.Header.Get("Content-Encoding") != "" {
		return
	}
	media := documented.Value.Content.Get(a.Header.Get("Content-Type"))
	if media == nil {
		a.t.Fatalf("%s: %s is not documented for status %d", a.line, a.Header.Get("Content-Type"), a.StatusCode)
	}
	var value any
	if media.Schema == nil || a.Header.Get("Content-Type") != echo.MIMEApplicationJSON {
		return
	} else if err := json.Unmarshal(a.body, &value); err != nil {
		a.t.Fatalf("%s: %v", a.line, err)
	}
	schema := media.Schema.Value
	if shapes := schema.AnyOf; shapes != nil { // of a tool list, of which the request picks one
		schema = shapes[1+slices.IndexFunc([]string{"fields", "format"}, func(key string) bool { return strings.Contains(a.line, key) })].Value
	}
	if err := schema.VisitJSON(value, openapi3.EnableJSONSchema2020()); err != nil {
		a.t.Errorf("%s: %v", a.line, err)
	}
	if extra := undocumented(schema, value); extra != nil {
		a.t.Errorf("%s: undocumented fields %v", a.line, extra)
	}
}

func undocumented(schema *openapi3.Schema, value any) (extra []string) {
	switch value := value.(type) {
	case []any:
		for i := 0; schema.Items != nil && i < len(value); i++ {
			extra = append(extra, undocumented(schema.Items.Value, value[i])...)
		}
	case map[string]any:
		properties := propertiesOf(schema)
		for key, member := range value {
			if property := properties[key]; property != nil {
				extra = append(extra, undocumented(property.Value, member)...)
			} else if len(properties) > 0 && schema.AdditionalProperties.Has == nil {
				extra = append(extra, key)
			}
		}
	}
	return extra
}

func propertiesOf(schema *openapi3.Schema) openapi3.Schemas {
	properties := openapi3.Schemas{}
	maps.Copy(properties, schema.Properties)
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf) {
		maps.Copy(properties, propertiesOf(part.Value))
	}
	return properties
}

func TestServedDocumentIsTheRootOne(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	root, err := os.ReadFile("../openapi.yaml")
	r.must(err)
	if !bytes.Equal(r.do("", "GET /openapi.yaml").is(200).body, root) {
		t.Error("api/openapi.yaml is out of date: run go generate ./api")
	}
}

func TestRoutesAndScopesAreTheDocumentedOnes(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	spec, err := loadSpec()
	r.must(err)

	var documented, routed []string
	for path, item := range spec.Paths.Map() {
		route := pathParameter.ReplaceAllString(path, ":$1")
		if item.Extensions["x-query"] != nil {
			documented = append(documented, methodQuery+" "+route)
		}
		for method, operation := range item.Operations() {
			documented = append(documented, method+" "+route)
			security := spec.Security
			if operation.Security != nil {
				security = *operation.Security
			}
			r.checkScope(method+" "+pathParameter.ReplaceAllString(path, "0"), security)
		}
	}
	for _, route := range r.handler.Routes() {
		if route.Method != http.MethodHead {
			routed = append(routed, route.Method+" "+route.Path)
		}
	}
	slices.Sort(documented)
	if slices.Sort(routed); !slices.Equal(documented, routed) {
		t.Errorf("documented:\n%s\n\nrouted:\n%s", strings.Join(documented, "\n"), strings.Join(routed, "\n"))
	}
}

// checkScope tries a route with no token and with each scope.
func (r *rack) checkScope(line string, security openapi3.SecurityRequirements) {
	r.Helper()
	needed := 0
	if len(security) > 0 {
		needed = 1 + slices.Index([]string{"read", "call", "admin"}, security[0]["bearer"][0])
	}
	for has, token := range []string{"", r.read, r.call, r.admin} {
		resp := r.start(token, line)
		resp.Body.Close()
		if refused := resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden; refused != (has < needed) {
			r.Errorf("%s needs scope %d, and answers %d to scope %d", line, needed, resp.StatusCode, has)
		}
	}
}
