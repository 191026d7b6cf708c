package gateway

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

// upstreamResult takes what the registry returned from a server, and removes the members
// that describe Toolrack's connection to that server. The others keep their order and their text.
func (r *request) upstreamResult(body json.RawMessage, err error) (jsontree.Fields, error) {
	if err != nil {
		return nil, err
	}
	r.upstreamBytes = len(body)
	result := jsontree.Raw(body).Fields().Delete("resultType", "ttlMs", "cacheScope")
	meta := slices.DeleteFunc(result.Get("_meta").Fields(), func(f jsontree.Field) bool { return strings.HasPrefix(f.Key, mcpwire.MetaPrefix) })
	if len(meta) == 0 {
		return result.Delete("_meta"), nil
	}
	return result.Set("_meta", meta.JSON()), nil
}

// withModernMembers adds what modern revisions expect in a result. An empty cacheScope leaves out the cache hints.
func (g *Gateway) withModernMembers(result jsontree.Fields, cacheScope string) jsontree.Fields {
	meta := result.Get("_meta").Fields().Set(mcp.MetaKeyServerInfo, g.serverText)
	result = result.Set("_meta", meta.JSON()).Set("resultType", jsontree.Quote("complete"))
	if cacheScope != "" {
		result = result.Set("ttlMs", jsontree.Int(0)).Set("cacheScope", jsontree.Quote(cacheScope))
	}
	return result
}

// toolResult gives the outcome of tools/call its final form. A failure that a model can act on
// becomes a result, because hosts do not show protocol errors to the model.
func (r *request) toolResult(result jsontree.Fields, err error) (jsontree.Fields, error) {
	if err == nil {
		return repairToolResult(result, r.modern()), nil
	}
	coded := reply.OfCall(withCode(err))
	if coded.Code == errcode.NotFound || coded.Code == errcode.Forbidden {
		return nil, coded
	}
	meta := jsontree.Fields{{Key: "ran", Value: jsontree.Quote(coded.Ran)}}
	if coded.RetryAfter > 0 {
		meta = meta.Set("retry_after", jsontree.MustMarshal(coded.RetryAfter))
	}
	return textResult(errcode.WithRanAdvice(coded.Message, coded.Ran), true).Set("_meta", meta.JSON()), nil
}

// repairToolResult keeps a strict client from refusing the result of a tool that has already run.
func repairToolResult(result jsontree.Fields, modern bool) jsontree.Fields {
	if isAbsent(result.Get("isError")) {
		result = result.Delete("isError")
	}
	emptyContent := jsontree.List()
	// Legacy revisions allow only an object as structured content.
	if structured := result.Get("structuredContent"); !modern && structured.Kind() != jsontree.Object {
		result = result.Delete("structuredContent")
		if !isAbsent(structured) {
			emptyContent = textContent(string(structured))
		}
	}
	if content := result.Get("content"); isAbsent(content) || string(content) == "[]" {
		result = result.Set("content", emptyContent)
	}
	return result
}

func textContent(text string) jsontree.Raw {
	return jsontree.List(jsontree.Fields{{Key: "type", Value: jsontree.Quote("text")}, {Key: "text", Value: jsontree.Quote(text)}}.JSON())
}

func textResult(text string, isError bool) jsontree.Fields {
	return jsontree.Fields{{Key: "content", Value: textContent(text)}, {Key: "isError", Value: strconv.AppendBool(nil, isError)}}
}
