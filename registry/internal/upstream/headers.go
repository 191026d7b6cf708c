package upstream

import (
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const headerMark = "x-mcp-header"

var headerName = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

// A binding copies one argument of a tool to a header, as modern HTTP servers may ask.
type binding struct{ path, header string }

// bindings finds the marked properties below a schema. The protocol has clients
// drop a tool that misuses the mark.
func bindings(schema gjson.Result, prefix string, found []binding) ([]binding, error) {
	var err error
	for name, property := range schema.Get("properties").ForEach {
		path := prefix + gjson.Escape(name.Str)
		if mark := property.Get(headerMark); mark.Exists() {
			header := http.CanonicalHeaderKey("Mcp-Param-" + mark.Str)
			taken := slices.ContainsFunc(found, func(b binding) bool { return b.header == header })
			if taken || !headerName.MatchString(mark.Str) || !isPrimitive(property.Get("type")) {
				return nil, fmt.Errorf("its property %q misuses %s", shorten(name.Str, 100), headerMark)
			}
			found = append(found, binding{path, header})
		}
		if found, err = bindings(property, path+".", found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func isPrimitive(types gjson.Result) bool {
	return types.Exists() && !slices.ContainsFunc(types.Array(), func(t gjson.Result) bool {
		return !slices.Contains([]string{"string", "integer", "boolean", "null"}, t.Str)
	})
}

// routingHeaders returns the headers that repeat parts of a request for proxies.
func routingHeaders(name string, bound []binding, arguments []byte) http.Header {
	header := http.Header{"Mcp-Name": {headerValue(name)}}
	for _, b := range bound {
		switch value := gjson.GetBytes(arguments, b.path); {
		case value.Type == gjson.Number && value.Num == math.Trunc(value.Num):
			header.Set(b.header, strconv.FormatInt(value.Int(), 10))
		case value.Type == gjson.String, value.IsBool():
			header.Set(b.header, headerValue(value.String()))
		}
	}
	return header
}

func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) ||
		strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
