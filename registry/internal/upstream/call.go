package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

const methodCall = "tools/call"

// CallTool returns a tool's result as sent. progress may be nil; it is called
// on this goroutine. A call that may have run is never sent again.
func (s *Supervisor) CallTool(ctx context.Context, name string, arguments json.RawMessage, progress func(Progress)) (json.RawMessage, error) {
	params, err := s.appendObject(append(member("name", name), `,"arguments":`...), arguments)
	if err != nil {
		return nil, err
	}
	r := request{method: methodCall, params: params}
	if progress != nil {
		r.onEvent = func(params string) {
			p := gjson.Parse(params)
			progress(Progress{p.Get("progress").Float(), p.Get("total").Float(), validUTF8(p.Get("message").Str)})
		}
	}
	return s.request(ctx, r, name, arguments)
}

// GetPrompt returns a prompt's result as sent.
func (s *Supervisor) GetPrompt(ctx context.Context, name string, arguments map[string]string) (json.RawMessage, error) {
	params := append(member("name", name), `,"arguments":{`...)
	for key, value := range arguments {
		params = gjson.AppendJSONString(append(gjson.AppendJSONString(separate(params), key), ':'), value)
	}
	return s.request(ctx, request{method: "prompts/get", params: append(params, '}')}, name, nil)
}

// ReadResource returns a resource's result as sent.
func (s *Supervisor) ReadResource(ctx context.Context, uri string) (json.RawMessage, error) {
	return s.request(ctx, request{method: "resources/read", params: member("uri", uri)}, uri, nil)
}

// Complete returns the result of completion/complete as sent.
func (s *Supervisor) Complete(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	compact, err := s.appendObject(nil, params)
	if err != nil {
		return nil, err
	}
	// Not _meta, which belongs to the caller's own connection.
	wanted := gjson.GetBytes(compact, "{ref,argument,context}").Raw
	return s.request(ctx, request{method: "completion/complete", params: members([]byte(wanted))}, "", nil)
}

// appendObject appends a JSON object on one line. Nothing at all is an empty one.
func (s *Supervisor) appendObject(b []byte, object json.RawMessage) ([]byte, error) {
	text := string(bytes.TrimSpace(object))
	if text == "" || text == "null" {
		return append(b, "{}"...), nil
	}
	if err := checkJSON(text, s.opts.MaxDepth); err != nil {
		return nil, fmt.Errorf("the arguments cannot be sent: %w", err)
	}
	if text[0] != '{' {
		return nil, errors.New("the arguments are not a JSON object")
	}
	at := len(b)
	b = append(b, text...)
	return b[:at+len(pretty.UglyInPlace(b[at:]))], nil
}

// request makes a request on a caller's behalf. name is what it is about, if anything.
func (s *Supervisor) request(ctx context.Context, r request, name string, arguments []byte) (json.RawMessage, error) {
	session, err := s.acquire(ctx)
	if err != nil {
		return nil, s.outward(err)
	}
	defer s.release()
	r.work, r.timeout = true, s.def.CallTimeout
	send := func() (string, error) {
		demanded := session.demandsOf(r.method, name)
		if session.routes() && name != "" {
			r.header = routingHeaders(name, demanded.headers, arguments)
		}
		if demanded.task && session.has("tasks.requests.tools.call") {
			return session.callAsTask(ctx, r)
		}
		return session.call(ctx, r)
	}
	result, err := send()
	// Wrong headers are refused before the tool runs, and mean that its definition has changed.
	if err != nil && httpStatus(err) == http.StatusBadRequest && hasCode(err, mcp.CodeHeaderMismatch) && session.refresh(ctx, tools) == nil {
		result, err = send()
	}
	if err == nil {
		err = checkResult(result, s.opts.MaxDepth)
	}
	if err != nil {
		return nil, s.outward(err)
	}
	return json.RawMessage(validUTF8(result)), nil
}

// demands are what a tool's definition asks of every call to it.
type demands struct {
	headers []binding
	task    bool
}

func readDemands(tool gjson.Result, routed bool) (d demands, err error) {
	d.task = tool.Get("execution.taskSupport").Str == "required"
	if routed && strings.Contains(tool.Raw, headerMark) {
		d.headers, err = bindings(tool.Get("inputSchema"), "", nil)
	}
	return d, err
}

func (s *session) demandsOf(method, name string) demands {
	if all := s.demands.Load(); all != nil && method == methodCall {
		return (*all)[name]
	}
	return demands{}
}

func checkResult(result string, maxDepth int) error {
	if !strings.HasPrefix(result, "{") {
		return errors.New("the server's result is not a JSON object")
	}
	if err := checkJSON(result, maxDepth); err != nil {
		return fmt.Errorf("the server's result cannot be used: %w", err)
	}
	if strings.Contains(result, "input_required") && gjson.Get(result, "resultType").Str == "input_required" {
		return errors.New(inputRefused)
	}
	return nil
}
