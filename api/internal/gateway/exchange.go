package gateway

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// exchangeHeader leads a handler back to its HTTP request, of which the SDK passes on only the headers.
	exchangeHeader = "Toolrack-Exchange"
	// lastWords is how long a cancelled handler has to tell its client so.
	lastWords = 2 * time.Second
)

// An exchange is an open HTTP request.
type exchange struct {
	ctx    context.Context
	stream *stream
}

// serve hands a request to the SDK. Its work ends with the request's context, or with life.
func (p *peer) serve(life context.Context, sdk http.Handler, w http.ResponseWriter, r *http.Request) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(life, cancel)()

	key, out := rand.Text(), newStream(w)
	defer out.close()
	p.exchanges.Store(key, &exchange{ctx, out})
	defer p.exchanges.Delete(key)

	helpers.Go(func() { out.keepAlive(ctx) })
	if r.Method == http.MethodGet || p.sessionless && r.Header.Get(methodHeader) == "subscriptions/listen" {
		helpers.Go(func() {
			defer cancel()
			p.notify(ctx, out.flushed)
		})
	}

	response := ctx
	if r.Method == http.MethodPost {
		var hangUp context.CancelFunc
		response, hangUp = context.WithCancel(context.WithoutCancel(ctx))
		defer hangUp()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, hangUp) })()
	}
	r = r.Clone(context.WithValue(response, peerKey{}, p))
	r.Header.Set(exchangeHeader, key)
	sdk.ServeHTTP(out, r)
}

// join makes a handler's context end with its HTTP request's. Streams cannot be resumed,
// so nobody could receive a later result.
func (p *peer) join(ctx context.Context, req mcp.Request) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	found, open := p.exchanges.Load(req.GetExtra().Header.Get(exchangeHeader))
	if !open {
		cancel()
		return ctx, cancel
	}
	e := found.(*exchange)
	e.stream.expectEvents()
	stop := context.AfterFunc(e.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
