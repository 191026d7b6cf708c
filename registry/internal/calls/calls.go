// Package calls is the one path that every call takes, whether it came over REST, the gateway or the library.
//
// A call passes through these stages, and stops at the first that fails:
//
//	admit        the tool exists for the caller, is callable, and the arguments fit its schema
//	limit        the caller is within its profiles' rates
//	confirm      if the tool needs that, the history has the call as pending until an admin accepts it
//	connect      its source lends a connection; if that changed the tools, the call is admitted again
//	recordStart  the history has the call as running
//	invoke       the tool runs, once
//	recordEnd    the history has the outcome
package calls

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/agents"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/history"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/questions"
	"github.com/toolrack/toolrack/registry/internal/source"
)

// Options are all required.
type Options struct {
	Palette   *palette.Publisher
	Agents    *agents.Directory
	History   *history.History
	Questions *questions.Board
	// ReloadSettings publishes what other replicas have stored.
	ReloadSettings func(context.Context) error
	MaxInFlight    int // for each caller
	MaxDepth       int // of arguments
	Log            *slog.Logger
}

// A Runner runs calls, and requests for prompts and resources.
type Runner struct {
	opts     Options
	life     context.Context
	inFlight inFlight
	rates    rates
	// validatingLarge is held while very large arguments are validated, which takes much memory.
	validatingLarge sync.Mutex
}

// NewRunner returns a Runner whose calls are interrupted when life ends.
func NewRunner(life context.Context, opts Options) *Runner {
	return &Runner{opts: opts, life: life, inFlight: inFlight{byCaller: map[string]int{}}}
}

// Answer is the outcome of a call that ran.
type Answer struct {
	Record history.Record
	Result json.RawMessage // as the tool sent it; the record's is masked, and may be cut
}

// A run is a call with what its stages have found out so far.
type run struct {
	*Runner
	call  *source.Call
	given json.RawMessage // the arguments before any repair

	// From admit.
	snapshot *palette.Snapshot
	tool     *palette.Tool
	source   source.Source
	agent    palette.Agent

	asked   *confirmation   // from confirm; nil if the call needs none
	conn    source.Conn     // from connect
	entry   *history.Entry  // from confirm or recordStart
	outcome history.Outcome // from invoke
	record  history.Record  // from recordEnd
}

// Call takes a call through its stages. A refused call never reaches its tool, nor the history unless it was pending.
func (r *Runner) Call(ctx context.Context, call *source.Call) (*Answer, error) {
	call.Ran = errcode.RanNo
	if err := checkMeta(call.Meta); err != nil {
		return nil, err
	}
	ctx, leave, err := r.enter(ctx, call.Caller)
	if err != nil {
		return nil, err
	}
	defer leave()
	release, err := r.opts.Agents.Hold(ctx, call.Caller)
	if err != nil {
		return nil, err
	}
	defer release()
	c := &run{Runner: r, call: call, given: call.Arguments}
	defer c.cleanUp(ctx)
	for _, stage := range [...]func(context.Context) error{c.admit, c.limit, c.confirm, c.connect, c.recordStart, c.invoke, c.recordEnd} {
		if err := stage(ctx); err != nil {
			if c.asked != nil && c.entry != nil && !c.entry.Ended() {
				err = c.abandon(ctx, err)
			}
			return nil, err
		}
	}
	return &Answer{Record: c.record, Result: c.outcome.Result}, nil
}

func (c *run) admit(ctx context.Context) error {
	snapshot, sources := c.opts.Palette.Sources()
	inquiry, err := c.opts.Agents.Inquire(ctx, snapshot, c.call.Caller)
	if err != nil {
		return err
	}
	tool, err := inquiry.Tool(c.call.Name)
	if err != nil {
		return err
	}
	if err := c.checkUnchanged(confirmation{tool.Def.Digest, sources[tool.SourceID], inquiry.Agent.Gone}); err != nil {
		return err
	}
	if err := inquiry.View.Refusal(tool); err != nil {
		return err
	}
	if marked := tool.Def.ReadOnly; c.call.ReadOnly && (marked == nil || !*marked) {
		return failure.New(errcode.BadRequest, "%s is not marked read-only, and this call may run only a tool that is.", tool.Def.Name)
	}
	// A second admit checks them again only if the definition has changed. It never alters what an admin was shown.
	if tool.Def != c.call.Tool && c.asked == nil {
		if c.call.Arguments, err = c.checkArguments(tool, c.given, c.call.Repair); err != nil {
			return err
		}
	}
	c.agent = inquiry.Agent
	c.snapshot, c.tool, c.source, c.call.Tool = snapshot, tool, sources[tool.SourceID], tool.Def
	return nil
}

// connect may wake a server, which then lists its tools again. The call must pass the same checks against those.
func (c *run) connect(ctx context.Context) (err error) {
	src := c.source
	if c.conn, err = src.Acquire(ctx, c.call); err != nil {
		return err
	}
	if !c.conn.Catalog().Has(c.call.Tool) {
		c.opts.Palette.Publish()
	}
	if c.opts.Palette.Snapshot() != c.snapshot {
		if err := c.admit(ctx); err != nil {
			return err
		}
	}
	switch {
	case c.life.Err() != nil: // nothing is published any more, so the snapshot may be out of date
		return failure.ShuttingDown()
	case c.source != src:
		return failure.New(errcode.ToolUnavailable, "%s was not called, because its server or its definition has just been replaced.", c.call.Tool.Name)
	case c.tool.NeedsConfirmation && c.asked == nil: // only by its new definition
		c.conn.Release()
		c.conn = nil
		if err := c.confirm(ctx); err != nil {
			return err
		}
		return c.connect(ctx)
	}
	return nil
}

func (c *run) recordStart(ctx context.Context) (err error) {
	if c.asked == nil {
		c.entry, err = c.opts.History.Begin(ctx, c.call, c.tool.Kind)
		return err
	}
	if err := c.checkCaller(ctx); err != nil { // its server may have taken long to wake
		return err
	}
	return c.entry.Run(ctx)
}

// invoke keeps the tool's error for recordEnd to return, since a failure is recorded too.
func (c *run) invoke(ctx context.Context) error {
	o := &c.outcome
	c.call.Ran = errcode.RanMaybe
	o.Result, o.Err = c.conn.CallTool(ctx, c.call)
	if o.Interrupted = o.Err != nil && c.life.Err() != nil; o.Interrupted {
		o.Err = failure.New(errcode.ToolUnavailable, "Toolrack shut down while %s was running.", c.call.Tool.Name)
		if c.call.Ran == errcode.RanNo {
			o.Err = failure.ShuttingDown()
		}
	}
	return nil
}

func (c *run) recordEnd(ctx context.Context) error {
	c.record = c.entry.End(ctx, c.outcome)
	return c.outcome.Err
}

// cleanUp also runs when one of the caller's callbacks has panicked.
func (c *run) cleanUp(ctx context.Context) {
	if c.entry != nil && !c.entry.Ended() {
		c.entry.End(ctx, history.Outcome{Err: errors.New("the caller's goroutine panicked or exited")})
	}
	if c.conn != nil {
		c.conn.Release()
	}
}
