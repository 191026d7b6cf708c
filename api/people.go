package api

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/private"
)

const (
	maxPeopleAsked = 100
	recentPeople   = 4096
	// lookUpTimeout is short because a name is not worth waiting for while the store is down.
	lookUpTimeout   = 2 * time.Second
	rememberTimeout = 15 * time.Second
	// rememberEvery is how often a token's names are compared with the stored ones, which also retries a failed write.
	rememberEvery = time.Minute
)

// people stores the names that come with an issuer's tokens.
type people struct {
	reg    private.Registry
	log    *slog.Logger
	recent *lru.Cache[namedCaller, time.Time]
}

type namedCaller struct {
	Caller string `json:"caller"`
	private.Person
}

func newPeople(reg private.Registry, log *slog.Logger) *people {
	recent, _ := lru.New[namedCaller, time.Time](recentPeople) // fails only for a size below 1
	return &people{reg: reg, log: log, recent: recent}
}

// due reports whether an identity has names that were not stored lately, and notes that they are about to be.
func (p *people) due(id auth.Identity) bool {
	if id.Person == (private.Person{}) {
		return false
	}
	key := namedCaller{id.Name, id.Person}
	if at, ok := p.recent.Get(key); ok && time.Since(at) < rememberEvery {
		return false
	}
	p.recent.Add(key, time.Now())
	return true
}

func (p *people) remember(id auth.Identity) {
	ctx, cancel := context.WithTimeout(context.Background(), rememberTimeout)
	defer cancel()
	if err := p.reg.UpdatePerson(ctx, id.Name, id.Person); err != nil {
		p.log.Debug("a caller's name was not stored", "caller", id.Name, "error", err)
	}
}

// of returns the names of the person behind a token, as far as they are known.
func (p *people) of(ctx context.Context, id auth.Identity) private.Person {
	if !id.FromIssuer {
		return private.Person{}
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	stored, _ := p.reg.Person(ctx, id.Name) // without the store, the token's own names must do
	return stored.Update(id.Person)
}

func (h *handler) listPeople(r request) error {
	callers := r.QueryParams()["caller"]
	if len(callers) > maxPeopleAsked {
		return reply.Errorf(errcode.BadRequest, "The request names %d callers, and the limit is %d.", len(callers), maxPeopleAsked)
	}
	found := []namedCaller{}
	for _, caller := range callers {
		if r.id.Scope != auth.Admin && caller != r.id.Name {
			continue
		}
		person, err := h.private.Person(r.ctx(), caller)
		if err != nil {
			return err
		}
		if person != (private.Person{}) {
			found = append(found, namedCaller{caller, person})
		}
	}
	return sendJSON(r, http.StatusOK, map[string]any{"people": found})
}
