package registry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/meaning"
	"github.com/toolrack/toolrack/registry/internal/servers"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// Options configure a Registry. The zero value gives the built-ins alone, and keeps nothing after Close.
type Options struct {
	// ConfigFiles are Toolrack's own files or other MCP hosts'. They are loaded again when they change.
	ConfigFiles []string
	// Servers are MCP servers that the program itself defines. A file's server of the same name wins.
	Servers map[string]ServerConfig
	// StateDir holds the history, switches and remembered tools. Default: a temporary folder.
	StateDir string
	// Database is a postgres:// URL, for registries that share their state. Default: SQLite in StateDir.
	Database string
	// StoreKey encrypts stored credentials, and has 32 bytes or more. Default: one generated into StateDir.
	// Registries that share a Database need the same key.
	StoreKey []byte
	// Workspace is the folder that the file and command built-ins work in. Without one they are unavailable.
	Workspace string
	// Enable switches opt-in tools on, by name, alias or glob.
	Enable []string
	// Passive keeps the registry from storing the tools it finds and from pruning the history, so that it can look at a
	// config without disturbing another registry on the same state.
	Passive bool
	// QuestionTimeout is how long a call waits for the answer to a question, which then counts as declined. Default: 5 minutes.
	QuestionTimeout time.Duration
	// PanelURL is where people reach the panel. A caller who has to sign in to a server is sent there.
	PanelURL string
	// Embeddings lets search rank by meaning. Default: by words alone. A Passive registry ignores it.
	Embeddings Embeddings
	// Limits bound what callers and servers may send.
	Limits Limits
	// Logger defaults to discarding.
	Logger *slog.Logger
}

// ServerConfig defines an MCP server by Command or by URL. Its fields mean what the config keys
// of the same names do, so ${VARIABLES} in them are expanded. For the other keys, use a config
// file or [Registry.PutServer]. An invalid one does not fail Open: it is listed with a diagnosis.
type ServerConfig struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	OptIn   bool              `json:"optIn,omitempty"`
	Pinned  bool              `json:"pinned,omitempty"`

	StartupTimeout time.Duration `json:"-"` // default 1 minute
	CallTimeout    time.Duration `json:"-"` // default 5 minutes
	IdleTimeout    time.Duration `json:"-"` // default: never sleep
}

// Limits bound what a Registry accepts and keeps. Zero means the default, which is beside each field.
type Limits struct {
	JSONDepth     int           // nesting of arguments and of a server's messages; 256, and 1,000 at most
	MessageBytes  int64         // one message from a server; 32 MiB
	Tools         int           // tools per server; 50,000
	Pages         int           // pages per list; 5,000
	ConfigBytes   int64         // one config file; 64 MiB
	CallsInFlight int           // per caller; 256
	HistoryAge    time.Duration // 30 days
	HistoryCalls  int64         // 1,000,000
	HistoryBytes  int           // kept of each argument set and result; 256 KiB
	// HistoryTotalBytes bounds all the stored calls: 2 GiB, or no limit in a store that is older than this field.
	HistoryTotalBytes int64
}

// withDefaults checks the options, and returns a copy that shares no list or map with them.
// It fills in the defaults that no other package knows.
func (o Options) withDefaults() (Options, error) {
	l := &o.Limits
	if min(l.JSONDepth, l.Tools, l.Pages, l.CallsInFlight, l.HistoryBytes) < 0 || min(l.MessageBytes, l.ConfigBytes, l.HistoryCalls, l.HistoryTotalBytes) < 0 || l.HistoryAge < 0 {
		return o, fmt.Errorf("a limit cannot be negative: %+v", *l)
	}
	if l.JSONDepth > jsontree.MaxDepth {
		return o, fmt.Errorf("the limit on JSON nesting is %d, and cannot be more than %d", l.JSONDepth, jsontree.MaxDepth)
	}
	if o.QuestionTimeout < 0 {
		return o, fmt.Errorf("QuestionTimeout is %v, and cannot be negative", o.QuestionTimeout)
	}
	if err := meaning.API(o.Embeddings).Validate(); err != nil {
		return o, err
	}
	o.QuestionTimeout = cmp.Or(o.QuestionTimeout, 5*time.Minute)
	l.JSONDepth = cmp.Or(l.JSONDepth, 256)
	l.CallsInFlight = cmp.Or(l.CallsInFlight, 256)
	l.HistoryBytes = cmp.Or(l.HistoryBytes, 256<<10)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.StateDir, o.Workspace = absolute(o.StateDir), absolute(o.Workspace)
	o.Servers, o.Enable, o.ConfigFiles = maps.Clone(o.Servers), slices.Clone(o.Enable), slices.Clone(o.ConfigFiles)
	for name, server := range o.Servers {
		server.Args, server.Env, server.Headers = slices.Clone(server.Args), maps.Clone(server.Env), maps.Clone(server.Headers)
		o.Servers[name] = server
	}
	for i, path := range o.ConfigFiles {
		if !strings.HasPrefix(path, "~") { // which the loader expands
			o.ConfigFiles[i] = absolute(path)
		}
	}
	return o, nil
}

// absolute returns "" as it is, and also a path that cannot be resolved, which then fails where it is used.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}

// programServers parses Servers as config entries.
func (o Options) programServers() (defs []config.Server) {
	for _, name := range slices.Sorted(maps.Keys(o.Servers)) {
		entry := o.Servers[name]
		def := config.ParseServer(name, servers.DefinedInProgram, jsontree.MustMarshal(entry))
		def.StartupTimeout = cmp.Or(entry.StartupTimeout, def.StartupTimeout)
		def.CallTimeout = cmp.Or(entry.CallTimeout, def.CallTimeout)
		def.IdleTimeout = entry.IdleTimeout
		defs = append(defs, def)
	}
	return defs
}

func openStore(ctx context.Context, opts Options) (_ *store.Store, err error) {
	key := opts.StoreKey
	if len(key) == 0 {
		if key, err = StateKey(opts.StateDir, "store.key"); err != nil {
			return nil, err
		}
	}
	if len(key) < minKeyBytes {
		return nil, fmt.Errorf("the store key has %d bytes, and needs %d or more", len(key), minKeyBytes)
	}
	return store.Open(ctx, store.Options{
		Dir: opts.StateDir, URL: opts.Database, Key: key, Log: opts.Logger, Passive: opts.Passive,
		MaxAge: opts.Limits.HistoryAge, MaxCalls: opts.Limits.HistoryCalls, MaxBytes: opts.Limits.HistoryTotalBytes,
	})
}
