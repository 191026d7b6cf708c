package gateway

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/reply"
)

// A rawResult goes out as it came, but for the members that belong to one connection or revision.
type rawResult struct {
	mcp.ResultBase // the SDK puts the gateway's own _meta here
	method         string
	body           json.RawMessage
	sessionless    bool
}

func (r *rawResult) MarshalJSON() ([]byte, error) {
	result := parseObject(r.body)
	meta := slices.DeleteFunc(parseObject(result.get("_meta")), func(m member) bool {
		return strings.HasPrefix(m.key, "io.modelcontextprotocol/")
	})
	for key, value := range r.Meta {
		meta = meta.set(key, reply.JSON(value))
	}
	result = slices.DeleteFunc(result, func(m member) bool {
		return m.key == "resultType" || m.key == "ttlMs" || m.key == "cacheScope" || m.key == "_meta" && len(meta) == 0
	})
	if len(meta) > 0 {
		result = result.set("_meta", meta.json())
	}
	if r.method == "tools/call" {
		result = r.fitToolResult(result)
	}
	if r.sessionless {
		result = result.set("resultType", reply.JSON("complete"))
		if strings.HasSuffix(r.method, "/list") || r.method == "resources/read" {
			result = result.set("ttlMs", reply.JSON(0)).set("cacheScope", reply.JSON("private"))
		}
	}
	return result.json(), nil
}

// fitToolResult keeps a client from refusing the result of a tool that has already run.
func (r *rawResult) fitToolResult(result object) object {
	structured := result.get("structuredContent")
	// Older revisions take only an object.
	misfit := structured != nil && structured[0] != '{' && !r.sessionless
	result = slices.DeleteFunc(result, func(m member) bool {
		return m.key == "structuredContent" && misfit || m.key == "isError" && string(m.value) == "null"
	})
	if content := string(result.get("content")); content == "" || content == "null" || content == "[]" {
		if misfit && string(structured) != "null" {
			return result.set("content", textContent(string(structured)))
		}
		return result.set("content", array(nil))
	}
	return result
}

func textContent(text string) json.RawMessage {
	return array([]json.RawMessage{object{{"type", reply.JSON("text")}, {"text", reply.JSON(text)}}.json()})
}

func textResult(text string, isError bool) json.RawMessage {
	return object{{"content", textContent(text)}, {"isError", reply.JSON(isError)}}.json()
}
