package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Diagnosis says why a server is not working, and what to do next.
type Diagnosis struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

const (
	codeInvalidConfig   = "invalid_config"
	codeCommandNotFound = "command_not_found"
	codeExited          = "exited"
	codeTimeout         = "timeout"
	codeRefused         = "connection_refused"
	codeDNS             = "dns"
	codeTLS             = "tls"
	codeUnauthorized    = "unauthorized"
	codeNotMCP          = "not_mcp"
	codeListFailed      = "list_failed"
)

// A fault is an error that has been diagnosed, with the state that it leads to.
type fault struct {
	Diagnosis
	state string
}

func (f *fault) Error() string { return f.Message }

func newFault(code, hint, format string, args ...any) *fault {
	return &fault{Diagnosis{code, fmt.Sprintf(format, args...), hint}, Failed}
}

func faultCode(err error) string {
	if f, ok := errors.AsType[*fault](err); ok {
		return f.Code
	}
	return ""
}

// diagnose explains a failure to connect, or the end of a connection.
func diagnose(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	_, network := errors.AsType[*networkError](err)
	switch status := httpStatus(err); {
	case status == http.StatusForbidden:
		return newFault(codeUnauthorized, "Check that the credential has the permissions that this server needs.", "Access was denied: %v", err)
	case status >= 500, status == http.StatusTooManyRequests, network:
		return newFault(codeRefused, "The server, or a proxy before it, is down or overloaded. Check its own logs.", "The server is not serving: %v", err)
	case strings.Contains(err.Error(), "unsupported protocol version"): // the SDK's error has no exported type
		return newFault(codeNotMCP, "It has no version of MCP in common with Toolrack. Update whichever of the two is older.", "The MCP handshake failed: %v", err)
	}
	return newFault(codeNotMCP,
		"Check that the command starts an MCP server on stdio, or that the URL is its MCP endpoint (often /mcp or /sse) and the type is right.",
		"The MCP handshake failed: %v", err)
}

// A networkError is an HTTP exchange that broke off after it may have been sent.
type networkError struct{ cause error }

func (e *networkError) Error() string { return "the connection broke: " + e.cause.Error() }

// unreachable diagnoses an error that came before anything was sent to host.
func unreachable(host string, err error) *fault {
	_, dns := errors.AsType[*net.DNSError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	timeout, ok := errors.AsType[net.Error](err)
	switch {
	case dns:
		return newFault(codeDNS, "Check the host name in the URL, and whether it needs a VPN or a proxy.", "The name of %s could not be resolved: %v", host, err)
	case certificate:
		return newFault(codeTLS, "Check the certificate's names and dates. For a private CA, set SSL_CERT_FILE or add it to the system's store.",
			"The certificate of %s is not trusted: %v", host, err)
	case ok && timeout.Timeout():
		return newFault(codeTimeout, "Check the host and port, and any firewall, VPN or proxy on the way.", "Connecting to %s timed out", host)
	case errors.Is(err, http.ErrSchemeMismatch), strings.Contains(err.Error(), "tls: "):
		return newFault(codeTLS, "Check whether the URL should begin with http://, and whether the server wants a client certificate.",
			"The TLS handshake with %s failed: %v", host, err)
	}
	return newFault(codeRefused, "Start the server, or correct the host and port in the URL.", "Could not connect to %s: %v", host, err)
}

func unauthorized(hadCredential bool, err error) *fault {
	f := newFault(codeUnauthorized, "Sign in to the server, or give it an Authorization header.", "The server needs credentials: %v", err)
	if hadCredential {
		f = newFault(codeUnauthorized, "Sign in again, or replace the token in the server's headers.", "The credentials were rejected: %v", err)
	}
	f.state = NeedsAuth
	return f
}

func slowStart(limit time.Duration, output string) *fault {
	return newFault(codeTimeout,
		"If it is only slow (a first npx or uvx run downloads packages), wait or raise startupTimeout. Otherwise check that it speaks MCP and is not waiting for input.",
		"The server had not listed its tools after %v%s", limit, output)
}

func hung(silence time.Duration) *fault {
	f := newFault(codeTimeout, "It is restarted if it stays silent. Its log may show what it was doing.",
		"The server has not answered health checks for %v", silence)
	f.state = Unresponsive
	return f
}

// listFailed blames the listing, unless the connection itself was lost.
func listFailed(err error) error {
	if faultCode(err) != "" || errors.Is(err, context.Canceled) {
		return err
	}
	return newFault(codeListFailed, "The fault is in the server: see its log, and check its settings and credentials.",
		"The server connected, but listing its tools failed: %v", err)
}

var (
	complaint  = regexp.MustCompile(`(?i)err|exception|fatal|panic|fail|denied|missing|required|invalid|not found|not set|cannot|usage`)
	stackFrame = regexp.MustCompile(`^\s+(at |File "|throw |\^)`)
)

// tellingOutput quotes what a process last printed after seq, complaints first.
func (l *trafficLog) tellingOutput(seq int64) string {
	const most = 5
	var all, complaints []string
	for _, entry := range l.entries(seq) {
		if entry.Stream != streamStderr && entry.Stream != streamStdout || stackFrame.MatchString(entry.Text) {
			continue
		}
		line := shorten(strings.TrimSpace(entry.Text), 300)
		all = append(all, line)
		if complaint.MatchString(line) {
			complaints = append(complaints, line)
		}
	}
	if len(all) > most && len(complaints) > 0 {
		all = complaints
	}
	if all = slices.Compact(all); len(all) == 0 {
		return ""
	}
	return ". It printed: " + strings.Join(all[max(0, len(all)-most):], " | ")
}
