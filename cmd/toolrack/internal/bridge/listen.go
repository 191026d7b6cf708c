package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// lists names the lists that a client may hear of changes to.
func lists() []string { return []string{"tools", "prompts", "resources"} }

// keepOpen opens a stream again whenever it ends, until open says that it is over.
func (b *bridge) keepOpen(ctx context.Context, open func(*link) (over bool, err error)) {
	var noted string
	for over := false; ; {
		err := b.persist(ctx, func(l *link) (err error) {
			over, err = open(l)
			return err
		})
		if over || !pause(ctx, listenInterval) {
			return
		}
		if err == nil {
			noted = ""
		} else if err.Error() != noted {
			noted = err.Error()
			b.Note(noted)
		}
	}
}

// followSession passes on a session's notifications.
func (b *bridge) followSession(ctx context.Context) {
	b.keepOpen(ctx, func(l *link) (bool, error) {
		resp, err := l.send(ctx, http.MethodGet, message{})
		if err == nil {
			_ = read(resp, b.emit)
		}
		return false, err
	})
}

// listen makes a subscriptions/listen request seem to last, whatever ends its streams.
func (b *bridge) listen(ctx context.Context, m message) (failure error) {
	acknowledged := false
	b.keepOpen(ctx, func(l *link) (over bool, err error) {
		resp, err := l.send(ctx, http.MethodPost, m)
		if err != nil {
			if !acknowledged && !errors.As(err, new(lostError)) {
				failure = err
			}
			return failure != nil, err
		}
		_ = read(resp, func(reply message) {
			switch reply.method() {
			case "notifications/subscriptions/acknowledged":
				if acknowledged {
					b.catchUp(m)
				} else {
					b.emit(reply)
				}
				acknowledged = true
			case "":
				if over = !acknowledged; over {
					b.emit(reply)
				}
			default:
				b.emit(reply)
			}
		})
		return over, nil
	})
	return failure
}

// catchUp says that all which a listener asked about has changed, since it may have while no stream was open.
func (b *bridge) catchUp(listen message) {
	meta := map[string]any{"io.modelcontextprotocol/subscriptionId": json.RawMessage(listen.id())}
	asked := listen.Get("params.notifications")
	for _, list := range lists() {
		if asked.Get(list + "ListChanged").Bool() {
			b.notify(list+"/list_changed", map[string]any{"_meta": meta})
		}
	}
	for _, uri := range asked.Get("resourceSubscriptions").Array() {
		b.notify("resources/updated", map[string]any{"_meta": meta, "uri": uri.Str})
	}
}

func (b *bridge) notify(what string, params map[string]any) {
	if text, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "method": "notifications/" + what, "params": params}); err == nil {
		b.emit(parse(string(text)))
	}
}
