package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A listenFunc holds a notification stream until it ends, and says when it has opened.
type listenFunc func(ctx context.Context, opened func()) error

// listenFor opens a stream in the modern way.
func (s *session) listenFor(wanted mcp.NotificationSubscriptions) listenFunc {
	params, _ := json.Marshal(mcp.SubscriptionsListenParams{Notifications: &wanted}) // booleans and strings
	return func(ctx context.Context, opened func()) error {
		_, err := s.call(ctx, request{method: methodListen, params: members(params), onEvent: func(string) { opened() }})
		return err
	}
}

// keepOpen reopens a stream whenever it ends, until ctx does.
func (s *session) keepOpen(ctx context.Context, listen listenFunc, opened func(), ended func(error)) {
	for failures := 0; ; failures++ {
		var since time.Time
		err := listen(ctx, func() { since = time.Now(); opened() })
		if ctx.Err() != nil {
			return
		}
		ended(err)
		limit := s.timing.poll
		if !since.IsZero() {
			limit = s.timing.answer // a server that keeps closing it still means it to be used
			if time.Since(since) > s.timing.backoff {
				failures = -1
				continue
			}
		}
		if !pause(ctx, jitter(doubled(s.timing.backoff/4, failures, limit))) {
			return
		}
	}
}

// watchLists keeps a stream open for list changes, on transports that need one.
// It gives the stream a moment to open, so that no change slips in after the first listing.
func (s *session) watchLists() {
	wanted := mcp.NotificationSubscriptions{
		ToolsListChanged:     s.has("tools.listChanged"),
		PromptsListChanged:   s.has("prompts.listChanged"),
		ResourcesListChanged: s.has("resources.listChanged"),
	}
	promised := wanted.ToolsListChanged || wanted.PromptsListChanged || wanted.ResourcesListChanged
	var listen listenFunc
	if w, overHTTP := s.wire.(*streamable); overHTTP && !s.modern() {
		listen = w.listen
	} else if s.modern() && promised {
		listen = s.listenFor(wanted)
	} else {
		return
	}

	warn := func(why any) {
		if promised {
			s.warn("stream", fmt.Sprintf("The server's notification stream is not open (%v), so changes may take %v to show.", why, s.timing.deafPoll))
		}
	}
	var listed atomic.Bool
	settled := newSignal()
	s.deaf.Store(promised)
	s.spawn(func() {
		s.keepOpen(s.ctx, listen, func() {
			s.deaf.Store(false)
			s.warn("stream", "")
			if listed.Load() && promised {
				s.hintAll()
			}
			settled.raise()
		}, func(err error) {
			// An open stream that ends is no news, unless it then fails to reopen.
			if wasDeaf := s.deaf.Swap(promised); wasDeaf && err != nil {
				warn(err)
			}
			settled.raise()
		})
	})
	if promised && !within(s.timing.stream, settled) && s.deaf.Load() {
		if warn("no answer"); !s.deaf.Load() {
			s.warn("stream", "")
		}
	}
	listed.Store(true)
}
