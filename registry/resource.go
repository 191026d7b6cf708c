package registry

import (
	"context"
	"encoding/json"

	"github.com/toolrack/toolrack/registry/internal/source"
)

// Resource is a resource or resource template that a server offers.
type Resource struct {
	Server     string
	URI        string          // or the URI template
	Definition json.RawMessage // as the server sent it
}

// Resources lists the servers' resources and templates. A profile has those of the servers whose [Snapshot.Prompts] it has.
func (s *Snapshot) Resources() (resources, templates []Resource) {
	innerResources, innerTemplates := s.inner.Resources()
	for _, resource := range innerResources {
		resources = append(resources, Resource(resource))
	}
	for _, template := range innerTemplates {
		templates = append(templates, Resource(template))
	}
	return resources, templates
}

// ReadResource reads a resource, and returns the server's result as sent.
func (r *Registry) ReadResource(ctx context.Context, caller Caller, server, uri string) (json.RawMessage, error) {
	result, err := r.calls.ReadResource(r.questions.WithClientTimeout(ctx), source.Caller(caller), server, uri)
	return result, r.errorUnlessClosing(err)
}

// WatchResource calls updated, which must not block, whenever the server says that a resource has changed,
// until stop is called. It outlasts reconnections and changes to the server's definition, and
// keeps the server awake. The context bounds only the subscribing. Do not call stop from updated.
func (r *Registry) WatchResource(ctx context.Context, caller Caller, server, uri string, updated func()) (stop func(), err error) {
	stop, err = r.calls.WatchResource(ctx, source.Caller(caller), server, uri, updated)
	return stop, r.errorUnlessClosing(err)
}
