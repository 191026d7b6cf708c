package gateway

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/auth"
)

const (
	// exchangeHeader leads a handler back to its HTTP request, of which the SDK passes on only the headers.
	exchangeHeader = "Toolrack-Exchange"
	// lastWords is how long a cancelled handler has to tell its client so.
	lastWords = 2 * time.Second
)

// An exchange is an open HTTP request.
type exchange struct {
	life, request context.Context // of the peer, and of the request within that
	id            auth.Identity
	stream        *stream
	// resumable work outlasts a broken connection, since the client can come back for the answer.
	resumable bool
}

// serve hands a request to the SDK.
func (p *peer) serve(life context.Context, sdk http.Handler, w http.ResponseWriter, r *http.Request, id auth.Identity) {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(life, cancel)()

	resumable := !p.sessionless && !fromBridge(r)
	key, e := rand.Text(), &exchange{life, ctx, id, newStream(w, resumable), resumable}
	defer e.stream.close()
	if r.Method == http.MethodPost {
		defer e.stream.hold().Stop()
	}
	p.exchanges.Store(key, e)
	defer p.exchanges.Delete(key)

	background.Go(func() { e.stream.keepAlive(ctx) })
	listens := p.listens(r)
	resumes := r.Method == http.MethodGet && !listens
	if resumes {
		e.stream.expectEvents()
	}
	if listens {
		background.Go(func() {
			defer cancel()
			p.notify(ctx, e.stream.flushed)
		})
	}

	response, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		if r.Method == http.MethodPost && (!resumable || id.Lapsed(p.gateway.registry.Snapshot())) {
			time.AfterFunc(lastWords, hangUp)
		} else {
			hangUp()
		}
	})()
	marked := r.Clone(context.WithValue(response, peerKey{}, p))
	marked.Header.Set(exchangeHeader, key)
	sdk.ServeHTTP(e.stream, marked)
	if resumes {
		e.stream.WriteHeader(http.StatusNoContent) // if nothing was left to send: the client is not to try again
	}
}

// listens reports whether a request is for the stream of notices.
func (p *peer) listens(r *http.Request) bool {
	if p.sessionless {
		return r.Header.Get(methodHeader) == "subscriptions/listen"
	}
	// The SDK's event ids are STREAM_INDEX, and this stream has no name.
	resumed, _, _ := strings.Cut(r.Header.Get("Last-Event-ID"), "_")
	return r.Method == http.MethodGet && resumed == ""
}

// join makes a handler's context end with its HTTP request's or, if that is resumable, with its token and session.
func (p *peer) join(ctx context.Context, req mcp.Request) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	found, open := p.exchanges.Load(req.GetExtra().Header.Get(exchangeHeader))
	if !open {
		cancel()
		return ctx, cancel
	}
	e := found.(*exchange)
	e.stream.expectEvents()
	leavePeer := context.AfterFunc(e.life, cancel)
	leaveRequest := context.AfterFunc(e.request, func() {
		if e.resumable {
			e.id.AwaitLapse(ctx, p.gateway.registry)
		}
		cancel()
	})
	return ctx, func() {
		leavePeer()
		leaveRequest()
		cancel()
	}
}
