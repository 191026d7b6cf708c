package registry

import (
	"context"
	"encoding/json"

	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// Resource is a resource or resource template that a server offers.
type Resource struct {
	Server     string
	URI        string          // or the URI template
	Definition json.RawMessage // as the server sent it
}

type resourceID struct{ server, uri string }

// Resources lists the servers' resources and templates. A profile has those of the servers that it includes whole.
func (s *Snapshot) Resources() (resources, templates []Resource) {
	for _, server := range s.servers {
		if !server.whole {
			continue
		}
		catalog := server.running.offer.catalog
		for _, raw := range catalog.Resources {
			resources = append(resources, Resource{server.Name, text(raw, "uri"), raw})
		}
		for _, raw := range catalog.Templates {
			templates = append(templates, Resource{server.Name, text(raw, "uriTemplate"), raw})
		}
	}
	return resources, templates
}

// ReadResource reads a resource, and returns the server's result as sent.
func (r *Registry) ReadResource(ctx context.Context, caller Caller, server, uri string) (json.RawMessage, error) {
	return r.ask(ctx, caller, server, func(ctx context.Context, s *upstream.Supervisor) (json.RawMessage, error) {
		return s.ReadResource(ctx, uri)
	})
}

// WatchResource calls updated, which must not block, whenever the server says that a resource has changed,
// until stop is called or a new definition or sign-in replaces the server. It outlasts reconnections, and
// keeps the server awake. The context bounds the subscribing alone. Do not call stop from updated.
func (r *Registry) WatchResource(ctx context.Context, caller Caller, server, uri string, updated func()) (stop func(), err error) {
	var unsubscribe func()
	_, err = r.ask(ctx, caller, server, func(ctx context.Context, s *upstream.Supervisor) (_ json.RawMessage, err error) {
		unsubscribe, err = s.Subscribe(ctx, uri)
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	unwatch := r.resourceUpdates.add(func(id resourceID) {
		if id != (resourceID{listedName(server), uri}) {
			return
		}
		if _, err := r.wholeServer(caller, server); err == nil {
			updated()
		}
	})
	return func() {
		unwatch()
		unsubscribe()
	}, nil
}

// ask sends a request about prompts or resources to a server, waking it if need be.
func (r *Registry) ask(ctx context.Context, caller Caller, name string, request func(context.Context, *upstream.Supervisor) (json.RawMessage, error)) (json.RawMessage, error) {
	server, err := r.wholeServer(caller, name)
	if err != nil {
		return nil, err
	}
	if server.unavailable != "" {
		return nil, errorf(codeToolUnavailable, "%s", server.unavailable)
	}
	ctx, leave, err := r.enter(ctx, caller)
	if err != nil {
		return nil, err
	}
	defer leave()
	release, err := server.running.supervisor.Hold(ctx)
	if err != nil {
		return nil, r.failure(err)
	}
	defer release()
	result, err := request(ctx, server.running.supervisor)
	return result, r.failure(err)
}

// wholeServer finds a server whose prompts and resources the caller may use.
func (r *Registry) wholeServer(caller Caller, name string) (*Server, error) {
	view, err := r.Snapshot().For(caller.Profile)
	if err != nil {
		return nil, err
	}
	server, err := view.Server(name)
	if err == nil && !server.whole {
		return nil, errorf(codeNotFound, "The profile %q has no prompts or resources of %q.", caller.Profile, name)
	}
	return server, err
}
