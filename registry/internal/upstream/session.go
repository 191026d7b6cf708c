package upstream

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry/internal/config"
)

const (
	transportStdio = "stdio"
	transportHTTP  = "http"
	transportSSE   = "sse"
)

// A target is a server, and what outlasts any one connection to it.
type target struct {
	def    config.Server
	opts   Options
	timing timing
	log    *trafficLog
	warned func()  // a link's warnings have changed
	probe  probing // for the next handshake
}

// probing is how a handshake treats the version probe, server/discover.
type probing int

const (
	briefProbe   probing = iota // fall back to initialize if it goes unanswered
	noProbe                     // for a server that it kills or wedges
	patientProbe                // for a slow server that refuses initialize
)

// A session is a link with an agreed protocol version.
type session struct {
	*link
	sdk          *mcp.ClientSession
	transport    string
	capabilities gjson.Result

	listers     [kindCount]*lister                 // nil for a list that the server does not have
	demands     atomic.Pointer[map[string]demands] // by tool
	servedTools atomic.Bool
	deaf        atomic.Bool       // a notification stream is wanted, and not open
	subscribed  map[string]func() // how to stop, by URI; under Supervisor.subscribing
}

// connect opens a session, by whichever transport and handshake works.
func (t *target) connect(ctx context.Context) (*session, error) {
	s, err := t.negotiate(ctx, cmp.Or(t.def.Transport, transportHTTP))
	if err == nil || t.def.Transport != "" || ctx.Err() != nil || faultCode(err) != "" {
		return s, err
	}
	ctx, cancel := context.WithTimeout(ctx, t.timing.stall)
	defer cancel()
	s, fallback := t.negotiate(ctx, transportSSE)
	if fallback != nil && faultCode(fallback) != codeUnauthorized {
		return nil, err
	}
	return s, fallback
}

// negotiate tries each way of probing at most once, as the failures suggest.
func (t *target) negotiate(ctx context.Context, transport string) (*session, error) {
	probe, tried := t.probe, map[probing]bool{}
	if transport == transportSSE {
		probe, tried[patientProbe] = noProbe, true // it is older than the probe
	}
	for {
		tried[probe] = true
		s, next, err := t.open(ctx, transport, probe)
		if err == nil {
			if transport != transportSSE {
				t.probe = probe
			}
			return s, nil
		}
		if probe = next; tried[probe] || ctx.Err() != nil {
			return nil, err
		}
		t.log.note("Trying another handshake, since this one failed: " + err.Error())
	}
}

// open makes one attempt. When it fails, next is the probing that might do better.
func (t *target) open(ctx context.Context, transport string, probe probing) (s *session, next probing, err error) {
	l := newLink(t)
	defer context.AfterFunc(ctx, func() { l.end(errClosed) })()
	if err := l.dial(transport); err != nil {
		l.close()
		return nil, probe, err
	}
	sdk, b, err := handshake(ctx, l, probe)
	if err != nil {
		defer l.close()
		err = l.blame(err)
		_, refused := errors.AsType[*RemoteError](err)
		switch {
		case refused && (probe == noProbe || b.probeIgnored):
			probe = patientProbe
		case transport == transportStdio && l.mayHaveRead() && (faultCode(err) == codeExited || errors.Is(err, ErrTimeout)):
			probe = noProbe
		case transport == transportStdio && b.probeIgnored && errors.Is(ctx.Err(), context.DeadlineExceeded):
			t.probe = noProbe // it may have been wedged, on a system that cannot tell
		}
		return nil, probe, err
	}
	if b.probeIgnored && !l.stray.Load() || probe == noProbe && transport == transportStdio {
		l.warn("probe", "The server mishandles the version probe (server/discover), so the older handshake was used.")
	}
	return &session{link: l, sdk: sdk, transport: transport, capabilities: b.capabilities, subscribed: map[string]func(){}}, probe, nil
}

func (l *link) dial(transport string) error {
	if transport == transportStdio {
		c, err := startChild(l)
		if err == nil {
			l.wire = c
		}
		return err
	}
	r, err := newRemote(l)
	if err != nil {
		return err
	}
	if transport == transportSSE {
		l.wire, err = dialSSE(r)
	} else {
		l.wire = newStreamable(r)
	}
	return err
}

// has reports whether the server advertised a capability, such as "tools.listChanged".
func (s *session) has(capability string) bool {
	value := s.capabilities.Get(capability)
	return value.Type == gjson.JSON || value.Type == gjson.True
}

// routes reports whether requests must repeat their name and marked arguments in headers.
func (s *session) routes() bool { return s.transport == transportHTTP && s.modern() }

func (s *session) close() {
	s.link.close()
	_ = s.sdk.Close() // its error is the one that ended the link
}
