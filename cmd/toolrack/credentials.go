package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolrack/toolrack/registry"
)

func credentialsCommand() *cobra.Command {
	var (
		client clientFlags
		remove bool
	)
	cmd := &cobra.Command{
		Use:   "credentials SERVER [NAME...]",
		Short: "Set your own secrets for a server that is not shared",
		Long: `Set your own values for a server's ${credential:NAME}: those that you name, or else all of them.
Each is read as one line of standard input, so it stays out of the shell's history. Nobody can read it back.
They belong to the name in --token, or without one to the caller "cli".`,
		Example: `  toolrack credentials tracker
  toolrack credentials tracker API_KEY < key.txt
  toolrack credentials tracker --remove`,
		Args: func(cmd *cobra.Command, args []string) error {
			if remove && len(args) > 1 {
				return usagef("--remove takes no NAME, since it removes all of a server's credentials")
			}
			return arguments("SERVER")(cmd, args[:min(len(args), 1)])
		},
		ValidArgsFunction: completeFirst(client.serverNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := client.apiClient("call", "")
			if err != nil {
				return err
			}
			if !remove {
				return s.setCredentials(cmd, args[0], args[1:])
			}
			if _, err := s.fetch(cmd.Context(), http.MethodDelete, serverPath(args[0])+"/credentials", nil); err != nil {
				return err
			}
			say(cmd.ErrOrStderr(), "Removed your credentials for %s.", args[0])
			return nil
		},
	}
	client.register(cmd)
	cmd.Flags().BoolVar(&remove, "remove", false, "remove them instead")
	return cmd
}

func (s *apiClient) setCredentials(cmd *cobra.Command, name string, names []string) error {
	server, err := s.awaitServer(cmd.Context(), name, func(*registry.Server) bool { return true })
	if err != nil {
		return err
	}
	if len(server.Credentials) == 0 {
		return fmt.Errorf("%s takes no credentials from callers: its config has no ${credential:NAME}", server.Name)
	}
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(server.Credentials, name) }) {
		return usagef("%s takes %s, and reads each value from standard input", server.Name, strings.Join(server.Credentials, ", "))
	}
	if len(names) == 0 {
		names = server.Credentials
	}
	values, input := map[string]string{}, bufio.NewReader(cmd.InOrStdin())
	for _, name := range names {
		if values[name], err = readSecret(cmd, input, name); err != nil {
			return err
		}
	}
	if err := s.submit(cmd.Context(), http.MethodPut, serverPath(name)+"/credentials", values); err != nil {
		return err
	}
	if server, err = s.awaitServer(cmd.Context(), name, func(now *registry.Server) bool { return now.State != "connecting" }); err != nil {
		return err
	}
	if missing := server.MissingCredentials; len(missing) > 0 {
		say(cmd.ErrOrStderr(), "Saved. %s also needs %s.", server.Name, strings.Join(missing, ", "))
		return nil
	}
	say(cmd.ErrOrStderr(), "Saved.")
	return reportConnected(cmd, server)
}

// readSecret reads one line. At a terminal it asks for it, and hides what is typed.
func readSecret(cmd *cobra.Command, input *bufio.Reader, name string) (string, error) {
	read := func() (string, error) { return readLine(input) }
	if file, ok := cmd.InOrStdin().(*os.File); ok && isTerminal(file) {
		fd := int(file.Fd())
		if state, err := term.GetState(fd); err == nil {
			defer func() { _ = term.Restore(fd, state) }() // after Ctrl+C, the read below never does
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: ", name)
		defer fmt.Fprintln(cmd.ErrOrStderr())
		read = func() (string, error) {
			typed, err := term.ReadPassword(fd)
			return string(typed), err
		}
	}
	line, err := readUntilDone(cmd.Context(), read)
	if err != nil {
		return "", fmt.Errorf("standard input has no value for %s: %w", name, err)
	}
	return line, nil
}

// readUntilDone returns early if ctx ends, since a read of standard input cannot be interrupted.
func readUntilDone(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		return line, err
	}
}

// readLine also takes a last line that has no line break.
func readLine(input *bufio.Reader) (string, error) {
	line, err := input.ReadString('\n')
	if errors.Is(err, io.EOF) && line != "" {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}
