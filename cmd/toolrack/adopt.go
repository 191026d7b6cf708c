package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/private"
)

func adoptCommand() *cobra.Command {
	var state stateFlags
	var opts private.AdoptOptions
	cmd := &cobra.Command{
		Use:   "adopt HOST|FILE",
		Short: "Move a host's MCP servers into Toolrack, and point the host at Toolrack",
		Long: `Move a host's MCP servers into Toolrack's own config, and leave the host one entry that offers the same tools.

HOST stands for your own files of that host, and for those of the project in this folder.
Each file is backed up first. A server that cannot move stays where it is, and is listed with the reason.`,
		Example: `  toolrack adopt codex --dry-run
  toolrack adopt .vscode/mcp.json
  toolrack adopt gemini --undo`,
		Args: arguments("HOST or FILE"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			opts.Target, opts.StateDir = args[0], state.dir
			if opts.Command, opts.Env, err = state.bridgeCommand(); err != nil {
				return err
			}
			adoptions, err := private.Adopt(opts)
			if err != nil && len(adoptions) == 0 {
				return err
			}
			printAdoptions(cmd, opts, adoptions)
			if !state.awaitProfiles(cmd.Context(), adoptions) {
				say(cmd.ErrOrStderr(), "The running server has not loaded Toolrack's own config file: restart it, or run `toolrack stop`.")
			}
			return err
		},
	}
	state.registerDir(cmd, "keep the backups in `DIR`, and have the host use that state folder")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "say what would happen, and change nothing")
	cmd.Flags().BoolVar(&opts.Undo, "undo", false, "put the servers back, and keep later edits")
	withoutVariable(cmd, "undo")
	return cmd
}

// bridgeCommand returns what a host must run to find this program, its config and this state folder. A host may give
// its servers another PATH, and hardly any other variable.
func (s *stateFlags) bridgeCommand() (command []string, env map[string]string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	if link, err := exec.LookPath("toolrack"); err == nil && filepath.IsAbs(link) && sameFile(link, self) {
		self = link // a package manager's link outlasts an upgrade
	}
	command = []string{self, "stdio", "--start"}
	dir, err := filepath.Abs(s.dir)
	if dir != defaultStateDir() || os.Getenv("XDG_STATE_HOME") != "" {
		command = append(command, "--state", dir)
	}
	if folder := os.Getenv("XDG_CONFIG_HOME"); folder != "" {
		env = map[string]string{"XDG_CONFIG_HOME": folder}
	}
	return command, env, err
}

// awaitProfiles reports whether a running server has loaded the new profiles, without which it would refuse the host.
func (s *stateFlags) awaitProfiles(ctx context.Context, adoptions []private.Adoption) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	for _, a := range adoptions {
		if a.Backup == "" || a.Profile == "" {
			continue
		}
		server, err := (&clientFlags{state: *s}).apiClient("read", a.Profile)
		if err != nil { // none is running
			return true
		}
		if poll(ctx, func() bool {
			resp, err := server.send(ctx, http.MethodGet, "/servers", "application/json", nil)
			return err == nil && resp.Body.Close() == nil
		}) != nil {
			return false
		}
	}
	return true
}

func printAdoptions(cmd *cobra.Command, opts private.AdoptOptions, adoptions []private.Adoption) {
	out, notes := cmd.OutOrStdout(), cmd.ErrOrStderr()
	for i, a := range adoptions {
		if i == 0 || a.File != adoptions[i-1].File {
			say(out, "%s", oneLine(a.File))
		}
		say(out, "  %s", oneLine(a.Server+": "+describeAdoption(a)))
		if a.Backup != "" && (i+1 == len(adoptions) || a.File != adoptions[i+1].File) {
			say(out, "  The backup is %s", oneLine(a.Backup))
		}
	}
	changed := slices.ContainsFunc(adoptions, func(a private.Adoption) bool { return opts.Undo || a.Outcome != "stays" })
	switch {
	case !changed && opts.Undo:
		say(notes, "Nothing to undo.")
	case !changed:
		say(notes, "No server to move.")
	case opts.DryRun:
		say(notes, "This was a dry run: nothing has changed.")
	case opts.Undo:
		say(notes, "Restart the host.")
	default:
		say(notes, "Restart the host. Then `toolrack servers` shows each server, and whether it needs `toolrack login`.")
	}
}

func describeAdoption(a private.Adoption) string {
	switch {
	case a.Outcome == "stays":
		return "stays, because " + a.Reason
	case a.Outcome == "restored" && a.Reason != "":
		return "restored; Toolrack keeps its " + a.As + " too, because " + a.Reason
	case a.Outcome == "restored":
		return "restored"
	case a.Outcome == "merged":
		return "merged with Toolrack's " + a.As + ", in the profile " + a.Profile
	case a.As != a.Server:
		return "moved as " + a.As + ", in the profile " + a.Profile
	}
	return "moved, in the profile " + a.Profile
}
