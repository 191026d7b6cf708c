package main

import (
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry"
)

// An inquiry answers "why is this tool missing?".
type inquiry struct {
	w           io.Writer
	whole, view *registry.Snapshot // as an admin sees it, and as the profile does
	profile     registry.Profile
	enable      []string
}

// settled reports whether the servers that are still connecting have no bearing on a tool.
func settled(s *registry.Snapshot, name string) bool {
	if tool, err := s.Tool(name); err == nil {
		if name = tool.Name; !tool.IsMCP {
			return true
		}
	}
	server := serverFor(s, name)
	return server != nil && server.State != "connecting"
}

// serverFor returns the server that a tool's name or alias points to, or nil.
func serverFor(s *registry.Snapshot, name string) *registry.Server {
	for _, separator := range []string{".", "__"} {
		if prefix, _, ok := strings.Cut(name, separator); ok {
			server, _ := s.Server(prefix)
			return server
		}
	}
	return nil
}

// explain prints every cause that keeps a tool from being called, and then fails if there was one.
func (q inquiry) explain(name string) error {
	tool, err := q.whole.Tool(name)
	if err != nil {
		q.explainUnknown(name, err)
		return fmt.Errorf("%s is missing", name)
	}
	if seen, err := q.view.Tool(name); err == nil {
		tool = seen
	} else {
		q.explainProfile(tool)
		return fmt.Errorf("%s cannot be called", tool.Name)
	}
	if tool.Callable {
		say(q.w, "%s is ready to be called.", tool.Name)
		if q.profile.Name == "" && len(q.whole.Profiles()) > 0 {
			say(q.w, "If an agent lacks it, the agent's token may have a profile: ask again with --profile.")
		}
		return nil
	}
	server, _ := q.whole.Server(tool.Server)
	if !tool.IsAvailable {
		q.explainUnavailable(tool, server)
	}
	if !tool.Enabled {
		q.explainOff(tool, server)
	}
	if tool.IsAvailable && tool.Enabled {
		q.cause(tool.Name+" is declared with no command, so it is listed for its host to run.",
			"For Toolrack to run it, give it a command in the config.")
	}
	return fmt.Errorf("%s cannot be called", tool.Name)
}

func (q inquiry) cause(what, next string) { say(q.w, "%s\n%s", what, indent("Next: "+next)) }

func (q inquiry) explainUnknown(name string, notFound error) {
	server := serverFor(q.whole, name)
	if server != nil && !working(server) {
		q.explainServer(name, server)
		return
	}
	say(q.w, "%s", notFound)
	if server != nil {
		say(q.w, "Server %q is connected, and does not list it among its %s.", server.Name, count(server.Capabilities.Tools, "tool"))
		describeTrouble(q.w, server)
		return
	}
	servers := q.whole.Servers()
	if len(servers) == 0 {
		q.cause("No MCP servers are configured.", "Name a config file with --config.")
	} else {
		say(q.w, "An MCP tool's name is SERVER.TOOL. The servers are: %s.", namesOf(servers))
	}
	for _, warning := range q.whole.Warnings() {
		say(q.w, "Warning: %s", warning)
	}
	if silent := slices.DeleteFunc(servers, working); len(silent) > 0 {
		say(q.w, "It may be on a server that is disabled or not working: %s.", namesOf(silent))
		for _, server := range silent {
			describeTrouble(q.w, server)
		}
	}
}

func (q inquiry) explainServer(name string, server *registry.Server) {
	if server.State == "disabled" {
		q.cause(fmt.Sprintf("%s needs the server %q, which is disabled.", name, server.Name), "Switch the server on in "+place(server)+".")
		return
	}
	say(q.w, "%s needs the server %q, which is not working.", name, server.Name)
	describeTrouble(q.w, server)
}

func (q inquiry) explainUnavailable(tool *registry.Tool, server *registry.Server) {
	switch {
	case server != nil && !working(server):
		q.explainServer(tool.Name, server)
	case tool.Held:
		q.cause(fmt.Sprintf("%s is held. %s", tool.Name, tool.UnavailableReason),
			fmt.Sprintf(`Review and approve it in the panel, or PATCH /api/v2%s with {"approved": %q}.`, toolPath(tool.Name), tool.Digest))
	default:
		say(q.w, "%s is unavailable. %s", tool.Name, tool.UnavailableReason)
	}
}

// plainWord is safe to paste into a shell, as every alias is.
var plainWord = regexp.MustCompile(`^[\w.-]+$`)

func (q inquiry) explainOff(tool *registry.Tool, server *registry.Server) {
	flag := "--enable " + tool.Name
	if !plainWord.MatchString(tool.Name) {
		flag = "--enable " + tool.Alias
	}
	enable := fmt.Sprintf("Start Toolrack with %s, or list it under a profile's enable.", flag)
	switch {
	case !tool.DisabledByDefault || q.askedFor(tool):
		q.cause(tool.Name+" was switched off by an admin, which overrides the config and --enable.",
			fmt.Sprintf(`Switch it on in the panel, or PATCH /api/v2%s with {"enabled": true}.`, toolPath(tool.Name)))
	case server == nil:
		q.cause(tool.Name+" is opt-in, so it is off until enabled.", enable)
	case gjson.GetBytes(server.Definition, "optIn").Bool():
		q.cause(fmt.Sprintf("%s is off, because its server is opt-in (optIn in %s).", tool.Name, place(server)), enable)
	default:
		filter := gjson.GetBytes(server.Definition, "{includeTools,excludeTools}").Raw
		q.cause(fmt.Sprintf("%s is left out by its server's tool filter in %s: %s", tool.Name, place(server), filter),
			fmt.Sprintf("Change the filter, or start Toolrack with %s.", flag))
	}
}

// askedFor reports whether --enable or the profile switches a tool on, which only an admin can override.
func (q inquiry) askedFor(tool *registry.Tool) bool {
	return slices.ContainsFunc(slices.Concat(q.enable, q.profile.Enable), func(pattern string) bool {
		matched, _ := path.Match(pattern, tool.Name)
		return matched || pattern == tool.Alias
	})
}

func (q inquiry) explainProfile(tool *registry.Tool) {
	why := fmt.Sprintf("its include is %q and its exclude %q", q.profile.Include, q.profile.Exclude)
	if q.profile.ReadOnly && (tool.ReadOnly == nil || !*tool.ReadOnly) {
		why = "it is readOnly, and the tool is not marked read-only"
	}
	q.cause(fmt.Sprintf("%s is outside the profile %q: %s.", tool.Name, q.profile.Name, why),
		"Change the profile in the config, or give the agent another token.")
}

// place says where a server is defined.
func place(server *registry.Server) string {
	if server.Editable {
		return "its definition in the panel"
	}
	return server.Source
}
