package main

import (
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/api"
	"github.com/toolrack/toolrack/registry"
)

type serveFlags struct {
	state               stateFlags
	configs, enable     []string
	listen, workspace   string
	tlsCert, tlsKey     string
	logFormat, logLevel string
	demo, background    bool
	anyPort             bool // take a free port if that of listen is busy
	api                 api.Options
	limits              registry.Limits
	embeddings          registry.Embeddings
	questionTimeout     time.Duration
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the API, the panel and the MCP endpoint",
		Example: `  toolrack serve --demo
  toolrack serve --config ~/.cursor/mcp.json --workspace .`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(); err != nil {
				return err
			}
			if !cmd.Flags().Changed("max-history-total-bytes") {
				f.limits.HistoryTotalBytes = 0 // the store knows whether the default applies to it
			}
			if f.background {
				if err := f.state.claimBackground(cmd.Context()); err != nil {
					return err
				}
				f.anyPort = !cmd.Flags().Changed("listen")
			}
			return f.serve(cmd.Context(), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.configs, "config", nil, "config `FILE`, Toolrack's own or another MCP host's (repeatable)")
	flags.BoolVar(&f.demo, "demo", false, "add a demo server, an example agent and a scratch workspace")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:5710", "`HOST:PORT` to listen on")
	flags.StringVar(&f.workspace, "workspace", "", "`DIR` that the file and command built-ins work in")
	flags.StringArrayVar(&f.enable, "enable", nil, "switch an opt-in `TOOL` on, by name or glob (repeatable)")
	f.state.register(cmd)
	flags.StringArrayVar(&f.api.CORSOrigins, "cors-origin", nil, "web `ORIGIN` that may use the API (repeatable)")
	flags.BoolVar(&f.api.Locked, "locked", false, "refuse changes to servers, switches and approvals through the API")
	durationFlag(cmd, &f.questionTimeout, "question-timeout", 5*time.Minute, "how long a call waits for the answer to a question")
	flags.StringVar(&f.api.PublicURL, "public-url", "", "`URL` at which clients reach Toolrack through a proxy")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "serve HTTPS with this PEM certificate `FILE`")
	flags.StringVar(&f.tlsKey, "tls-key", "", "PEM `FILE` with the certificate's key")

	flags.StringVar(&f.embeddings.URL, "embeddings-url", "", "also search by meaning, with the OpenAI-compatible API at this base `URL`; its key goes in TOOLRACK_EMBEDDINGS_KEY")
	flags.StringVar(&f.embeddings.Model, "embeddings-model", "", "`NAME` of the embeddings model at that URL")

	flags.StringVar(&f.api.OIDC.Issuer, "oidc-issuer", "", "also accept the tokens of the OpenID Connect issuer at this `URL`")
	// Not a list flag, whose variable would be split at commas: an audience may contain them.
	flags.Func("oidc-audience", "`AUDIENCE` that the issuer's tokens may have (repeatable)", func(audience string) error {
		f.api.OIDCAudiences = append(f.api.OIDCAudiences, audience)
		return nil
	})
	flags.StringVar(&f.api.OIDC.ClientID, "oidc-client-id", "", "let people sign in to the panel, as the issuer's public client with this `ID`")
	flags.StringVar(&f.api.OIDC.RequestScope, "oidc-request-scope", "", "`SCOPES` that clients ask the issuer for, separated by spaces")
	flags.StringVar(&f.api.OIDC.ScopeClaim, "oidc-scope-claim", "scope", "`CLAIM` that holds the caller's scope")
	flags.StringVar(&f.api.OIDC.ScopePrefix, "oidc-scope-prefix", "toolrack:", "`TEXT` before read, call or admin in that claim")
	flags.StringVar(&f.api.OIDC.ProfileClaim, "oidc-profile-claim", "toolrack_profile", "`CLAIM` that holds the caller's profile")

	flags.StringVar(&f.logFormat, "log-format", "text", "`FORMAT` of the log: text or json")
	flags.StringVar(&f.logLevel, "log-level", "", "`LEVEL`: debug (adds each request), info, warn or error (default info, or debug for json)")

	flags.Int64Var(&f.api.MaxBodyBytes, "max-body-bytes", 8<<20, "limit on a request's body")
	flags.Int64Var(&f.api.MaxBufferedBytes, "max-buffered-bytes", 256<<20, "limit on the memory that holds answers for slow clients")
	flags.IntVar(&f.limits.JSONDepth, "max-json-depth", 256, "limit on JSON nesting")
	flags.Int64Var(&f.limits.MessageBytes, "max-message-bytes", 32<<20, "limit on one message from a server")
	flags.IntVar(&f.limits.Tools, "max-tools", 50_000, "limit on one server's tools")
	flags.IntVar(&f.limits.Pages, "max-pages", 5000, "limit on the pages of one server's list")
	flags.Int64Var(&f.limits.ConfigBytes, "max-config-bytes", 64<<20, "limit on a config file")
	flags.IntVar(&f.limits.CallsInFlight, "max-calls-in-flight", 256, "limit on one caller's running calls")
	durationFlag(cmd, &f.limits.HistoryAge, "max-history-age", 30*day, "how long calls are kept")
	flags.Int64Var(&f.limits.HistoryCalls, "max-history-calls", 1_000_000, "how many calls are kept")
	flags.IntVar(&f.limits.HistoryBytes, "max-history-bytes", 256<<10, "how much of each argument set and result is kept")
	flags.Int64Var(&f.limits.HistoryTotalBytes, "max-history-total-bytes", 2<<30, "limit on all the stored calls; a store from an earlier version has none unless this is given")

	flags.BoolVar(&f.background, "background", false, `be the server of "stdio --start"`)
	flags.Lookup("background").Hidden = true
	withoutVariable(cmd, "background")
	return cmd
}

// check refuses wrong usage before anything is started.
func (f *serveFlags) check() error {
	l := f.limits
	if min(f.api.MaxBodyBytes, f.api.MaxBufferedBytes, l.MessageBytes, l.ConfigBytes, l.HistoryCalls, l.HistoryTotalBytes, int64(l.HistoryAge)) < 1 ||
		min(l.JSONDepth, l.Tools, l.Pages, l.CallsInFlight, l.HistoryBytes) < 1 {
		return usagef("every --max-* limit must be above 0")
	}
	if f.questionTimeout <= 0 {
		return usagef("--question-timeout must be above 0")
	}
	_, port, _ := net.SplitHostPort(f.listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return usagef("--listen is %q, but must be HOST:PORT, such as 127.0.0.1:5710", f.listen)
	}
	if (f.tlsCert == "") != (f.tlsKey == "") {
		return usagef("--tls-cert and --tls-key must be given together")
	}
	if info, err := os.Stat(f.workspace); f.workspace != "" && (err != nil || !info.IsDir()) {
		return usagef("--workspace %q is not a folder", f.workspace)
	}
	return nil
}

func (f *serveFlags) logger() (*slog.Logger, error) {
	var level slog.Level
	if f.logLevel != "" && level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, usagef("--log-level is %q, but must be debug, info, warn or error", f.logLevel)
	}
	switch f.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})), nil
	case "json":
		if f.logLevel == "" {
			level = slog.LevelDebug // a log collector expects the requests
		}
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})), nil
	default:
		return nil, usagef("--log-format is %q, but must be text or json", f.logFormat)
	}
}
