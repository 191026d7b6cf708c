package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolrack/toolrack/api"
	"github.com/toolrack/toolrack/internal/sendqueue"
	"github.com/toolrack/toolrack/panel"
	"github.com/toolrack/toolrack/registry"
)

// shutdownGrace is how long running calls get to finish before they are interrupted.
const shutdownGrace = 5 * time.Second

// gcPercent keeps 1,000 tools under 60 MB, which Go's default of 100 would not. A lower one slows small requests.
const gcPercent = 40

func (f *serveFlags) serve(ctx context.Context, out io.Writer) error {
	log, err := f.logger()
	if err != nil {
		return err
	}
	secret, generated, err := f.state.secret()
	if err != nil {
		return err
	}
	f.api.Secret, f.api.Logger, f.api.Panel, f.api.Stopping = secret, log, panel.Handler(), ctx.Done()
	if err := f.api.Validate(); err != nil {
		return usagef("%v", err)
	}
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	// Listen first, so that no MCP server is launched if the port is busy.
	listener, err := f.openListener()
	if err != nil {
		return err
	}
	defer listener.Close()

	opts := f.state.options()
	opts.ConfigFiles, opts.Workspace, opts.Enable, opts.Limits, opts.Logger = configFiles(f.configs), f.workspace, f.enable, f.limits, log
	opts.QuestionTimeout, opts.Embeddings = f.questionTimeout, f.embeddings
	opts.Embeddings.Key = strings.TrimSpace(os.Getenv("TOOLRACK_EMBEDDINGS_KEY"))
	opts.PanelURL = cmp.Or(f.api.PublicURL, f.localURL(listener.Addr().(*net.TCPAddr)))
	if f.demo {
		removeScratch, err := addDemo(&opts)
		if err != nil {
			return err
		}
		defer removeScratch()
	}
	reg, err := registry.Open(ctx, opts)
	if err != nil {
		return err
	}
	defer reg.Close()
	if err := f.checkEnabled(reg.Snapshot()); err != nil {
		return err
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent) // only now, as opening builds the heap and would collect it over and over
	}
	handler := api.New(reg, f.api)
	if f.demo {
		handler = addDemoAgent(ctx, reg, handler, log)
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute, // no WriteTimeout: it would cut streams, so the API sets one per write
		ConnContext:       sendqueue.Limit,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	address := listener.Addr().(*net.TCPAddr)
	withdraw, err := f.state.announce(f.localURL(address), f.tlsCert)
	if err != nil { // on a full disk, for one
		log.Warn("other toolrack commands will not find this server by themselves: give them --url", "error", err)
		withdraw = func() {}
	}
	defer withdraw()
	f.warn(log, address, reg.Snapshot())
	if err := f.greet(out, f.localURL(address), generated && address.IP.IsLoopback(), opts.ConfigFiles); err != nil {
		return err
	}

	for {
		select {
		case <-hangUps:
			_ = reg.Reload() // it logs its own failure
		case err := <-failed:
			return err
		case <-ctx.Done():
			withdraw() // before another process can take the port
			return shutDown(server, reg)
		}
	}
}

func (f *serveFlags) openListener() (net.Listener, error) {
	listener, err := net.Listen("tcp", f.listen)
	if err != nil && f.anyPort {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another address with --listen", f.listen)
	}
	if err != nil || f.tlsCert == "" {
		return listener, err
	}
	certificate, err := tls.LoadX509KeyPair(f.tlsCert, f.tlsKey)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--tls-cert and --tls-key: %w", err), listener.Close())
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}), nil
}

// localURL is where a program on this machine reaches the server.
func (f *serveFlags) localURL(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	if f.tlsCert != "" {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// checkEnabled fails if --enable names a built-in that does not exist. MCP tools are not checked, because their
// servers may not have listed them yet.
func (f *serveFlags) checkEnabled(snapshot *registry.Snapshot) error {
	for _, name := range f.enable {
		if strings.ContainsAny(name, ".*?") || strings.Contains(name, "__") {
			continue
		}
		if _, err := snapshot.Tool(name); err != nil {
			return usagef("--enable: %v", err)
		}
	}
	return nil
}

func (f *serveFlags) warn(log *slog.Logger, address *net.TCPAddr, snapshot *registry.Snapshot) {
	if !address.IP.IsLoopback() && f.tlsCert == "" {
		log.Warn("listening beyond loopback without TLS, so tokens travel in the clear: use --tls-cert, or a proxy that ends TLS", "listen", f.listen)
	}
	enabled := snapshot.Tools(registry.Query{IsMCP: new(false), Enabled: new(true)})
	for _, tool := range slices.DeleteFunc(enabled, func(t *registry.Tool) bool { return !t.RunsCommands }) {
		log.Warn("this tool runs commands, which gives every token with the call scope the power of a shell: "+
			"to give it to some callers alone, leave it opt-in and use a profile's enable", "tool", tool.Name)
	}
}

// shutDown lets running calls finish, then interrupts the rest, whose callers still get an answer.
func shutDown(server *http.Server, reg *registry.Registry) error {
	interrupt := time.AfterFunc(shutdownGrace, func() { _ = reg.Close() }) // the Close below returns its error
	defer interrupt.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace+time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close() // only stalled connections are left
	}
	return reg.Close()
}
