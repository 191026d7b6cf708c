package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
)

// legacySSE is the HTTP+SSE wire of 2024-11-05: one event stream carries
// everything from the server, and first names the endpoint to post to.
type legacySSE struct {
	*remote
	endpoint *url.URL
}

func dialSSE(r *remote) (*legacySSE, error) {
	l, w := r.link, &legacySSE{remote: r}
	resp, err := r.do(l.ctx, http.MethodGet, r.url, nil, nil)
	if err != nil {
		return w, err
	}
	named := make(chan struct{})
	if mediaType(resp) != eventStream || !l.spawn(func() { w.read(resp.Body, named) }) {
		_ = resp.Body.Close()
		return w, notMessages(resp)
	}
	select {
	case <-named:
		return w, nil
	case <-l.ctx.Done():
		return w, context.Cause(l.ctx)
	}
}

func (w *legacySSE) read(stream io.ReadCloser, named chan<- struct{}) {
	defer stream.Close()
	events := eventReader{limit: int(w.link.opts.MaxMessageBytes)}
	_ = events.read(stream, func(name string, f frame) bool {
		if name == "" || name == "message" {
			w.link.receive(f, 0)
		} else if name == "endpoint" && w.endpoint == nil {
			if w.endpoint, _ = w.url.Parse(string(f.data)); w.endpoint == nil {
				return false
			}
			close(named)
		}
		return true
	})
	if w.endpoint == nil {
		w.link.end(errors.New("the event stream named no endpoint to post to"))
	}
	w.link.end(newFault(codeRefused, "Check that the server is running, and that no proxy cuts long responses.", "The server closed its event stream"))
}

func (w *legacySSE) send(ctx context.Context, m outgoing) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.link.ctx, cancel)()
	resp, err := w.do(ctx, http.MethodPost, w.endpoint, nil, m.body)
	if httpStatus(err) == http.StatusNotFound && m.method != methodInitialize {
		return w.lost(ctx, newFault(codeRefused, "None is needed, unless it keeps happening: then check for a load balancer without sticky sessions.",
			"The server has forgotten the session"))
	}
	if err != nil {
		return w.link.blame(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection is used again
	return nil
}
