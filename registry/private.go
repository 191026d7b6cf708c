package registry

import (
	"context"

	"github.com/toolrack/toolrack/internal/private"
	"github.com/toolrack/toolrack/registry/internal/adopt"
	"github.com/toolrack/toolrack/registry/internal/agents"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

func init() {
	private.Of = func(r any) private.Registry { return privateSide{r.(*Registry)} }
	private.Adopt = adopt.Run
}

// privateSide implements [private.Registry], which documents its methods.
type privateSide struct{ *Registry }

func (r privateSide) Sessions() private.SessionStore { return r.admin.Store }

func (r privateSide) ChainIDs() []string { return r.chain.IDs() }

func (r privateSide) ConnectClient(ctx context.Context, caller private.Caller, spec private.AgentSpec, client private.Client) (release func(), err error) {
	known := source.Client{Capabilities: source.ClientCapabilities(client.Capabilities), Folder: client.Folder, Several: client.Several, Legacy: client.Legacy}
	disconnect, err := r.agents.Connect(ctx, caller, agents.Spec(spec), known)
	if err != nil || client.Env == nil {
		return disconnect, r.errorUnlessClosing(err)
	}
	takeBack, retry := r.servers.Lend(caller, client.Env)
	if retry {
		r.palette.Publish()
	}
	return func() { disconnect(); takeBack() }, nil
}

func (r privateSide) AsAgent(ctx context.Context, caller private.Caller, id, owner string) (private.Caller, error) {
	owner, err := r.agents.Owner(ctx, caller, id, owner)
	if err != nil {
		return Caller{}, r.errorUnlessClosing(err)
	}
	caller.Name, caller.Agent, caller.AllCalls = owner, id, false
	return caller, nil
}

func (r privateSide) RelistServer(ctx context.Context, name string) error {
	return r.errorUnlessClosing(r.admin.RelistServer(ctx, name))
}

func (r privateSide) EachChange(ctx context.Context, caller private.Caller, q private.ChangeQuery, yield func(any) bool) error {
	return r.eachChange(ctx, caller, q, func(change Change) bool { return yield(change) })
}

func (r privateSide) Person(ctx context.Context, caller string) (private.Person, error) {
	person, err := r.history.Person(ctx, caller)
	return private.Person(person), r.errorUnlessClosing(err)
}

func (r privateSide) UpdatePerson(ctx context.Context, caller string, newer private.Person) error {
	known, err := r.Person(ctx, caller)
	if err != nil || known.Update(newer) == known {
		return err
	}
	return r.errorUnlessClosing(r.history.SetPerson(ctx, caller, store.Person(known.Update(newer))))
}
