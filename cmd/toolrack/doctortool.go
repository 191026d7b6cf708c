package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

// canExplain reports whether the servers that are still connecting have no bearing on a tool.
func canExplain(s *registry.Snapshot, name string) bool {
	reasons, _ := s.Explain(name, "") // only a profile can make it fail
	return !slices.ContainsFunc(reasons, func(reason registry.Reason) bool {
		if server, err := s.Server(reason.Server); err == nil {
			return server.State == "connecting"
		}
		return reason.Code == errcode.ReasonUnknownTool
	})
}

// examineTool prints every reason why a tool cannot be called, and then fails if there was one.
func examineTool(w io.Writer, s *registry.Snapshot, name, profile string) error {
	reasons, err := s.Explain(name, profile)
	if err != nil {
		return err
	}
	if len(reasons) > 0 && reasons[0].Code == errcode.ReasonUnknownTool && isConfigFile(name) {
		return fmt.Errorf("%s is a file, not a tool: to check its servers, name it with --config", name)
	}
	for _, reason := range reasons {
		printReason(w, reason)
		printOrigin(w, s, reason)
	}
	tool, err := s.Tool(name)
	switch {
	case err != nil:
		return fmt.Errorf("%s is missing", name)
	case len(reasons) > 0:
		return fmt.Errorf("%s cannot be called", tool.Name)
	}
	say(w, "%s is ready to be called.", tool.Name)
	if profile == "" && len(s.Profiles()) > 0 {
		say(w, "If an agent lacks it, the agent's token may have a profile: ask again with --profile.")
	}
	return nil
}

// isConfigFile reports whether a file exists, and has the extension of a config.
func isConfigFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil && slices.Contains([]string{".json", ".jsonc", ".yaml", ".yml", ".toml"}, filepath.Ext(path))
}

// printOrigin adds to a reason what only an operator may see, such as where a server is defined.
func printOrigin(w io.Writer, s *registry.Snapshot, reason registry.Reason) {
	server, err := s.Server(reason.Server)
	if err != nil {
		if reason.Code == errcode.ReasonUnknownTool {
			listPossibleServers(w, s)
		}
		return
	}
	place := server.Source
	if server.Editable {
		place = "the panel"
	}
	switch reason.Code {
	case errcode.ReasonUnknownTool:
		say(w, "Server %q is connected, and does not list it among its %s.", server.Name, count(server.Capabilities.Tools, "tool"))
		describeTrouble(w, server)
	case errcode.ReasonOptIn:
		filter := slices.DeleteFunc(jsontree.Raw(server.Definition).Fields(), func(f jsontree.Field) bool {
			return !slices.Contains([]string{"optIn", "includeTools", "excludeTools"}, f.Key)
		})
		say(w, "%s", indent(fmt.Sprintf("Or change the server's tool filter in %s: %s", place, filter.JSON())))
	case errcode.ReasonServerDisabled, errcode.ReasonServerDown, errcode.ReasonNeedsAuth:
		say(w, "%s", indent(fmt.Sprintf("The server is defined in %s.", place)))
		for _, warning := range server.Warnings {
			say(w, "%s", indent("Warning: "+warning))
		}
	}
}

// listPossibleServers helps with a name that points to no server.
func listPossibleServers(w io.Writer, s *registry.Snapshot) {
	servers := s.Servers()
	if len(servers) == 0 {
		say(w, "No MCP servers are configured.\n%s", indent("Next: Name a config file with --config."))
	} else {
		say(w, "An MCP tool's name is SERVER.TOOL. The servers are: %s.", namesOf(servers))
	}
	for _, warning := range s.Warnings() {
		say(w, "Warning: %s", warning)
	}
	if notWorking := slices.DeleteFunc(servers, working); len(notWorking) > 0 {
		say(w, "It may be on a server that is disabled or not working: %s.", namesOf(notWorking))
		for _, server := range notWorking {
			describeTrouble(w, server)
		}
	}
}
