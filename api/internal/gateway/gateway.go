// Package gateway serves a registry as one MCP server, over Streamable HTTP.
//
// Legacy revisions of MCP (up to 2025-11-25) have sessions. In modern ones each request stands alone.
// A POST of either kind takes the same path:
//
//	post.go, modern.go  read the messages and check them
//	exchange.go         runs the requests, and sends what they produce to the response
//	methods.go          the table of methods, whose handlers read the lists or call the registry
//	response.go         encodes their results
//	stream.go           writes the response
//
// Every client is an agent of the registry (agent.go). A new one waits for servers that are starting (startup.go).
// A GET in a session listens for changes (notify.go) or resumes a broken response (resume.go, answers.go).
// A server's questions and log messages reach the client through relay.go: in a session by questions.go, and else by rounds.go.
// The store keeps each session (saved.go), so that another process can take it up (restore.go).
// What concerns a call that runs in another process reaches it through the store too (mail.go, handover.go).
package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/internal/private"
	"github.com/toolrack/toolrack/registry"
)

const defaultMaxBodyBytes = 4 << 20

// Options configure a Gateway. Tokens, Budget, Streams and CachedList are required.
type Options struct {
	// Tokens ends the requests of a token that is no longer valid.
	Tokens *auth.Watcher
	// Budget counts the answers that wait for clients.
	Budget *budget.Budget
	// Streams bounds each caller's listening streams.
	Streams *budget.Quota
	// CachedList returns a tool list from the discovery cache, which renders it if it must.
	CachedList func(ToolList) ([]byte, *budget.Shared)
	// AskForScope adds the challenge to a 403 for an issuer's token. It is required if there is an issuer.
	AskForScope func(w http.ResponseWriter, r *http.Request, needed auth.Scope)
	// Origins are the web origins whose pages may use the gateway. "*" is any.
	Origins []string
	// PublicURL is where the server is reached from outside. Its origin is allowed too.
	PublicURL string
	// MaxBodyBytes bounds a request. Default: 4 MiB.
	MaxBodyBytes int64
	// Stopping is closed at shutdown. Listening streams end at once, and sessions with their last request.
	Stopping <-chan struct{}
	// Logger defaults to discarding.
	Logger *slog.Logger
}

// Gateway is the MCP endpoint of a registry.
type Gateway struct {
	registry   *registry.Registry
	private    private.Registry
	opts       Options
	serverInfo *mcp.Implementation
	serverText jsontree.Raw // serverInfo, which every modern result has
	listCache  *listCache
	waitLimits *lru.Cache[waitKey, *waitLimit] // of modern clients
	sessions   sessions
	store      private.SessionStore
	answers    *answerCache
	subscribed *budget.Quota
	suspended  suspensions
	mail       mail
	process    string // a random name, which tells this gateway's questions from a replica's
	// serve is Serve. Calling that directly from a handler would be an initialization cycle through the table of methods.
	serve func(http.ResponseWriter, *http.Request, auth.Identity)
}

// New returns a gateway. It needs no closing: its goroutines end with their sessions and streams.
func New(reg *registry.Registry, opts Options) *Gateway {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.MaxBodyBytes = cmp.Or(opts.MaxBodyBytes, defaultMaxBodyBytes)
	waitLimits, _ := lru.New[waitKey, *waitLimit](maxSessions) // fails only for a size below 1
	g := &Gateway{
		registry:   reg,
		private:    private.Of(reg),
		opts:       opts,
		serverInfo: &mcp.Implementation{Name: "toolrack", Title: "Toolrack", Version: registry.Version()},
		listCache:  newListCache(),
		waitLimits: waitLimits,
		sessions:   sessions{byID: map[string]*session{}},
		answers:    newAnswerCache(opts.Budget),
		subscribed: budget.NewQuota(maxCallerSubscriptions, "subscriptions"),
		process:    rand.Text()[:8],
	}
	g.store = g.private.Sessions()
	g.serve, g.serverText = g.Serve, jsontree.MustMarshal(g.serverInfo)
	g.mail = mail{gateway: g, watchers: map[string]map[*watcher]bool{}}
	return g
}

// Serve answers one authenticated request. Calls and streams end when its token expires or is revoked.
// w must be or wrap a [budget.Response].
func (g *Gateway) Serve(w http.ResponseWriter, r *http.Request, id auth.Identity) {
	if id.Folder != "" {
		id.Environment = r.Header.Get(mcpwire.HeaderEnvironment)
	}
	budget.ResponseOf(w).LiftQueueLimit(r.Context())
	if err := g.route(w, r, id); err != nil {
		writeError(w, err)
	}
}

// route, like every function that it passes w to, returns an error only if it has written nothing.
func (g *Gateway) route(w http.ResponseWriter, r *http.Request, id auth.Identity) error {
	modern := mcpwire.IsModern(r.Header.Get(mcpwire.HeaderVersion))
	switch {
	case !g.allowsOrigin(r):
		return reply.Errorf(errcode.Forbidden, "Pages from %.200q may not use this endpoint. Allow the origin with --cors-origin.", r.Header.Get("Origin"))
	case id.Scope < auth.Read:
		return reply.Errorf(errcode.Forbidden, "This token has no scope.")
	case !modern && r.Header.Get(mcpwire.HeaderSession) != "":
		return g.serveSession(w, r, id)
	case r.Method == http.MethodDelete && r.Header.Get(mcpwire.HeaderProcess) != "": // a bridge with no session is ending
		agent, err := g.agentOf(r, id)
		if err == nil {
			agent.end(r.Context(), g.registry)
			g.cancelJobs(r.Context(), agent)
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refusal := reply.Errorf(errcode.BadRequest, "This is an MCP endpoint (Streamable HTTP). Without a session it takes only POST.")
		writeJSON(w, http.StatusMethodNotAllowed, budget.BodyOf(jsontree.MustMarshal(refusal)))
		return nil
	}
	c, err := g.newClient(r, id)
	if err != nil {
		return err
	}
	if !modern {
		return g.openSession(w, r, id, c)
	}
	defer c.subscriptions.close()
	return c.servePost(w, r, id)
}

func (g *Gateway) logPanic(method string, cause any) {
	g.opts.Logger.Error("the gateway panicked", "method", method, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
}

// fromBridge reports whether `toolrack stdio` sent a request. It sends no Mcp-Param headers, and cancels by disconnecting.
func fromBridge(r *http.Request) bool { return r.Header.Get(mcpwire.HeaderBridge) != "" }
