package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

const (
	// assumedVersion is the revision of a request that names none, as the protocol prescribes.
	assumedVersion = "2025-03-26"
	// firstVersionWithoutBatches is the revision that removed JSON-RPC batches.
	firstVersionWithoutBatches = "2025-06-18"
	// maxBatch bounds the messages of a batch, which all run at once.
	maxBatch = 256
)

// A post is the content of a POST request.
type post struct {
	body     []byte
	messages []mcpwire.Message
	batch    bool   // the body is an array
	version  string // the revision whose rules apply
	events   bool   // the client accepts server-sent events
}

// requests returns the messages that need a response.
func (p *post) requests() []mcpwire.Message {
	return slices.DeleteFunc(slices.Clone(p.messages), func(m mcpwire.Message) bool { return !m.IsRequest() })
}

func (c *client) servePost(w http.ResponseWriter, r *http.Request, id auth.Identity) error {
	p, err := readPost(w, r, c.gateway.opts.MaxBodyBytes)
	if err != nil {
		return err
	}
	if p.version, err = c.versionOf(r, p.messages[0].ID); err != nil {
		return err
	}
	if p.batch && p.version >= firstVersionWithoutBatches {
		return badRequest("Revision %.50s has no JSON-RPC batches. Send one message in each request.", p.version)
	}
	if err := c.challengeScope(w, r, id, p); err != nil {
		return err
	}
	release, err := c.arrive(r.Context(), p)
	if err != nil {
		return err
	}
	defer release()
	for _, m := range p.messages {
		if err := c.checkMessage(r, p, m); err != nil {
			return err
		}
	}
	if handed, err := c.continueElsewhere(w, r, id, p); handed || err != nil {
		return err
	}
	if len(p.requests()) > 0 {
		return c.serveExchange(w, r, id, p)
	}
	for _, m := range p.messages {
		if err := c.receive(r.Context(), m); err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// receive handles a message that needs no response. It fails if the store cannot pass the message to its call.
func (c *client) receive(ctx context.Context, m mcpwire.Message) error {
	switch {
	case c.modern():
	case m.Method == mcpwire.NotifyCancelled:
		c.session.cancelRequest(ctx, m.Params.Get("requestId"))
	case m.Method == mcpwire.NotifyRootsChanged:
		c.session.noteRootsChanged(ctx)
	case m.Method == "":
		return c.session.receiveResponse(ctx, m)
	}
	return nil
}

func readPost(w http.ResponseWriter, r *http.Request, limit int64) (*post, error) {
	p := &post{events: accepts(r, mcpwire.EventStream)}
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case mediaType != jsonType:
		return nil, &httpError{http.StatusUnsupportedMediaType, "Content-Type must be application/json."}
	case !p.events && !accepts(r, jsonType):
		return nil, badRequest("Accept must allow application/json or text/event-stream.")
	case len(r.Header.Values(mcpwire.HeaderLastEventID)) > 0:
		return nil, badRequest("Last-Event-ID belongs on a GET request, not on a POST.")
	}

	body, err := budget.ResponseOf(w).ReadBody(r, limit)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, &httpError{http.StatusRequestEntityTooLarge, fmt.Sprintf("The request body exceeds %d bytes.", tooLarge.Limit)}
	} else if reply.Expected(err) != nil {
		return nil, err
	} else if err != nil {
		return nil, badRequest("The request body could not be read: %v.", err)
	}
	p.body = body
	p.messages, p.batch, err = parseBody(body)
	return p, err
}

// parseBody returns at least one message, or an error.
func parseBody(body jsontree.Raw) (messages []mcpwire.Message, batch bool, err error) {
	if jsontree.TooDeep(body, jsontree.MaxDepth) {
		return nil, false, badRequest("The request body nests more than %d levels deep.", jsontree.MaxDepth)
	}
	if !body.Valid() {
		return nil, false, badRequest("The request body is not JSON.")
	}
	texts := []jsontree.Raw{body}
	if batch = body.Kind() == jsontree.Array; batch {
		if texts = body.Elements(); len(texts) == 0 {
			return nil, false, badRequest("The batch is empty.")
		} else if len(texts) > maxBatch {
			return nil, false, &httpError{http.StatusRequestEntityTooLarge, fmt.Sprintf("The batch has %d messages, and the limit is %d. None of them ran.", len(texts), maxBatch)}
		}
	}
	for _, text := range texts {
		m := mcpwire.Parse(text)
		if m.ID.Kind() == jsontree.Null {
			m.ID = nil
		}
		switch {
		case m.Version.Str() != "2.0":
			return nil, false, badRequest(`A message must be an object with "jsonrpc": "2.0".`)
		case m.ID != nil && m.ID.Kind() != jsontree.String && m.ID.Kind() != jsontree.Number:
			return nil, false, badRequest(`A message's "id" must be a string or a number.`)
		case m.Method == "" && (m.ID == nil || text.Get("method") != nil):
			return nil, false, badRequest(`A message needs a "method", which is a string, unless it is a response with an "id".`)
		}
		messages = append(messages, m)
	}
	return messages, batch, nil
}

// accepts reports whether the Accept header allows a media type. A request without one accepts anything.
func accepts(r *http.Request, mediaType string) bool {
	header := strings.Join(r.Header.Values("Accept"), ",")
	family, _, _ := strings.Cut(mediaType, "/")
	for entry := range strings.SplitSeq(cmp.Or(header, "*/*"), ",") {
		accepted, _, _ := strings.Cut(entry, ";")
		switch strings.ToLower(strings.TrimSpace(accepted)) {
		case mediaType, family + "/*", "*/*":
			return true
		}
	}
	return false
}

// versionOf returns the revision whose rules apply to a request. A refusal carries requestID, which may be nil.
func (c *client) versionOf(r *http.Request, requestID jsontree.Raw) (string, error) {
	version := r.Header.Get(mcpwire.HeaderVersion)
	switch {
	case version == "":
		return assumedVersion, nil
	case c.modern():
		return version, nil // checkModern compares it with the body first
	case !slices.Contains(supportedVersions, version):
		return "", &rejection{requestID, unsupportedVersion(version, supportedVersions)}
	}
	// Some clients send their newest revision in the header, whichever one their session negotiated.
	return cmp.Or(c.session.fixedVersion(), version), nil
}

// checkMessage finds the faults for which a whole POST is refused, before any of its requests runs.
func (c *client) checkMessage(r *http.Request, p *post, m mcpwire.Message) error {
	if m.Method == "" {
		return nil
	}
	entry, known := methods[m.Method]
	switch {
	case !known && m.IsNotification():
		return nil // ignored, as JSON-RPC prescribes; a refusal makes some clients hang up
	case !known && c.modern():
		return &rejection{m.ID, unknownMethod(m.Method)}
	case !known:
		return nil // answered as an ordinary error, since status 404 would mean that the session has ended
	case entry.handle == nil && m.IsRequest():
		return badRequest(`%s is a notification, so it must have no "id".`, m.Method)
	case entry.handle != nil && m.IsNotification():
		return badRequest(`%s is a request, so it needs an "id".`, m.Method)
	case entry.needsParams && m.Params == nil:
		return badRequest(`%s needs "params".`, m.Method)
	case m.Method == mcpwire.MethodListen && !p.events:
		return badRequest("Accept must allow text/event-stream for %s.", m.Method)
	}
	var fault *mcpwire.Error
	if c.modern() {
		fault = c.checkModern(r, m)
	} else {
		fault = checkLegacy(r, p, m)
	}
	if fault != nil {
		return &rejection{m.ID, fault.OfCall(m.Method, ranIfRefused(m.Params.Get("requestState")))}
	}
	return nil
}

// checkLegacy refuses a message that names its revision in _meta, as modern ones do, without a modern version header.
func checkLegacy(r *http.Request, p *post, m mcpwire.Message) *mcpwire.Error {
	switch version := m.Meta(mcp.MetaKeyProtocolVersion).Str(); {
	case version == "":
		return nil
	case m.Method == mcpwire.MethodDiscover:
		return checkHeader(r.Header, mcpwire.HeaderVersion, version)
	default:
		return unsupportedVersion(p.version, slices.DeleteFunc(slices.Clone(supportedVersions), mcpwire.IsModern))
	}
}
