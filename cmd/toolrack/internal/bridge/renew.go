package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// restartPatience is how long a request waits for a lost server to come back.
	restartPatience = 10 * time.Second
	dialTimeout     = 30 * time.Second
	retryInterval   = 250 * time.Millisecond
	listenInterval  = time.Second
)

func (b *bridge) current() *link {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.link
}

// dial finds the server, and checks that it is a gateway which takes the token.
func (b *bridge) dial(ctx context.Context) (*link, error) {
	endpoint, client, err := b.Find()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	l := &link{endpoint: endpoint, client: client}
	resp, err := l.send(ctx, http.MethodGet, message{})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusMethodNotAllowed {
		return l, nil
	}
	if err == nil {
		resp.Body.Close()
		err = fmt.Errorf("%s is not Toolrack's MCP endpoint", endpoint)
	}
	return nil, err
}

// initialize opens the client's session before its next message is read.
func (b *bridge) initialize(ctx context.Context, greeting message) {
	if b.current().session != "" {
		b.fail(greeting.id(), &refusal{code: jsonrpc.CodeInvalidRequest, text: "the session is already initialized"})
		return
	}
	err := b.persist(ctx, func(l *link) error {
		next, reply, err := l.greet(ctx, greeting)
		if err != nil {
			return err
		}
		b.mu.Lock()
		b.link = next
		b.mu.Unlock()
		b.emit(reply)
		b.listeners.Go(func() { b.followSession(b.listening) })
		return nil
	})
	if err != nil {
		b.fail(greeting.id(), err)
	}
}

// persist tries something again, on a new link, as long as it cannot have been done.
func (b *bridge) persist(ctx context.Context, try func(*link) error) error {
	deadline := time.Now().Add(restartPatience)
	for {
		l := b.current()
		err := try(l)
		if !errors.As(err, new(lostError)) || time.Now().After(deadline) {
			return err
		}
		for err = b.renew(ctx, l); err != nil; err = b.renew(ctx, l) {
			if time.Now().After(deadline) || !pause(ctx, retryInterval) {
				return err
			}
		}
	}
}

// renew replaces a lost link, with its session and subscriptions, unless that is already done.
func (b *bridge) renew(ctx context.Context, lost *link) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.link != lost {
		return nil
	}
	next, err := b.dial(ctx)
	if err != nil {
		return err
	}
	if lost.session != "" {
		if next, _, err = next.greet(ctx, lost.greeting); err != nil {
			return err
		}
		for uri, subscribe := range b.subscriptions.Range {
			// The client hears of an update, so it reads the resource again and learns of any fault.
			_ = next.ask(ctx, subscribe.(message), func(message) {})
			b.notify("resources/updated", map[string]any{"uri": uri})
		}
		for _, list := range lists() {
			b.notify(list+"/list_changed", map[string]any{})
		}
	}
	b.link = next
	b.Note("connected to the server again")
	return nil
}

func pause(ctx context.Context, d time.Duration) (elapsed bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
