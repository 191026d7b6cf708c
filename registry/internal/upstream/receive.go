package upstream

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// receive acts on one frame from the server, and never blocks. origin is the
// request on whose HTTP response it came, or 0.
func (l *link) receive(f frame, origin int64) {
	if f.cut != whole {
		l.oversized(f, origin)
		return
	}
	data := bytes.TrimSpace(bytes.TrimPrefix(f.data, []byte("\uFEFF")))
	if len(data) == 0 {
		return
	}
	understood := false
	switch data[0] {
	case '{':
		understood = l.dispatch(parseMessage(string(data)), data, origin)
	case '[': // a batch, as 2025-03-26 allows
		gjson.ParseBytes(data).ForEach(func(_, item gjson.Result) bool {
			understood = item.IsObject() && l.dispatch(parseMessage(item.Raw), []byte(item.Raw), origin)
			return understood
		})
	}
	if !understood {
		l.noise(data)
	}
}

// noise logs what is not a message. Text printed without a newline may have one
// behind it, though a request there is more likely one of ours being logged.
func (l *link) noise(data []byte) {
	l.warn("noise", "The server mixes other text with its MCP messages. It is in the log; it belongs on stderr.")
	if at := bytes.Index(data, []byte(`{"`)); at > 0 {
		if m := parseMessage(string(data[at:])); m.versioned && (m.isAnswer() || !m.id.Exists()) && l.dispatch(m, data[at:], 0) {
			data = data[:at]
		}
	}
	l.log.add(streamStdout, data)
}

func (l *link) oversized(f frame, origin int64) {
	err := l.tooLarge()
	l.warn("size", fmt.Sprintf("A message was dropped: %v.", err))
	if f.cut == head {
		l.hear()
		l.log.add(streamReceived, f.data)
	}
	l.reject(cmp.Or(origin, answeredID(f)), err)
}

func (t *target) tooLarge() error {
	return fmt.Errorf("the server sent more than %d bytes in one message, which is the limit", t.opts.MaxMessageBytes)
}

func (l *link) hear() { l.heard.Store(int64(time.Since(l.born))) }

// dispatch reports false if m is no JSON-RPC message.
func (l *link) dispatch(m message, data []byte, origin int64) bool {
	switch {
	case m.isAnswer():
		l.answered(m, data, origin)
	case m.method == "" || !m.versioned:
		return false
	case m.id.Exists():
		l.log.add(streamReceived, data)
		l.asked(m, origin)
	default:
		l.log.add(streamReceived, data)
		l.notified(m)
	}
	return true
}

func (l *link) answered(m message, data []byte, origin int64) {
	l.hear()
	p := l.take(cmp.Or(requestID(m.id), origin))
	if p == nil || !p.quiet {
		l.log.add(streamReceived, data)
	}
	switch {
	case p == nil:
		l.stray.Store(true)
	case m.err.Type != gjson.Null:
		p.done <- answer{err: l.remoteError(m.err)}
	default:
		p.done <- answer{result: m.result.Raw}
	}
}

// remoteError keeps an error's data, since many servers put the cause there, under a stock message.
func (t *target) remoteError(e gjson.Result) *RemoteError {
	text := e.Get("message").Str
	if data := e.Get("data").String(); text != "" && data != "{}" && !strings.Contains(text, data) {
		text += " (" + data + ")"
	}
	return &RemoteError{e.Get("code").Int(), t.log.quote(cmp.Or(text, e.String()))}
}

// asked queues a request from the server. Off an HTTP response nothing says
// which call it belongs to, so a call is blamed only if it is alone.
func (l *link) asked(m message, origin int64) {
	if calls := l.working(); origin == 0 && len(calls) == 1 {
		origin = calls[0]
	}
	if p := l.waiting(origin); p != nil && asksForInput(m.method) {
		p.refused.Store(true)
	}
	select {
	case l.requests <- m:
	default: // a flood
	}
}

func (l *link) notified(m message) {
	switch m.method {
	case "notifications/tools/list_changed":
		l.hints[tools].raise()
	case "notifications/prompts/list_changed":
		l.hints[prompts].raise()
	case "notifications/resources/list_changed":
		l.hints[resources].raise()
		l.hints[templates].raise()
	case "notifications/resources/updated":
		if uri := m.params.Get("uri").Str; uri != "" && l.opts.ResourceUpdated != nil {
			l.opts.ResourceUpdated(uri)
		}
	case "notifications/progress":
		l.event(m.params.Get("progressToken"), m)
	case "notifications/subscriptions/acknowledged":
		l.event(m.params.Get(`_meta.io\.modelcontextprotocol/subscriptionId`), m)
	}
}

// event passes a notification to the request that it is about.
func (l *link) event(id gjson.Result, m message) {
	p := l.waiting(requestID(id))
	if p == nil {
		return
	}
	l.hear()
	if p.timer != nil && p.work {
		p.timer.Reset(min(p.timeout, time.Until(p.deadline)))
	}
	select {
	case p.events <- m.params.Raw:
	default: // nobody wants it, or a slow caller misses one
	}
}
