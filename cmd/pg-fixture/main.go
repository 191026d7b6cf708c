// Command pg-fixture runs a throwaway PostgreSQL cluster on loopback, for tests.
//
// It prints the cluster's URL once it takes connections. The input lines "stop" and "start" stop it and start it
// again on the same port, and are answered with "ok" when done. When the input closes, or on a signal, it removes
// everything. The exit status is 3 if PostgreSQL is not installed, and 1 for any other failure.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

const exitNotInstalled = 3

func main() {
	// With SIGPIPE caught, a reader that has gone away cannot skip the clean-up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx)
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "pg-fixture:", err)
	if errors.Is(err, errNotInstalled) {
		os.Exit(exitNotInstalled)
	}
	os.Exit(1)
}

func run(ctx context.Context) (err error) {
	c, err := newCluster()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.remove()) }()
	if err := c.create(); err != nil {
		return err
	}
	if err := c.start(); err != nil {
		return err
	}
	fmt.Println(c.url())

	lines := make(chan string)
	go func() { // ends with the process: a read of stdin cannot be cancelled
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- strings.TrimSpace(input.Text())
		}
	}()
	commands := map[string]func() error{"start": c.start, "stop": func() error { return c.stop("fast") }}
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, open := <-lines:
			if !open {
				return nil
			}
			if commands[line] == nil {
				return fmt.Errorf("unknown command %q: use stop or start", line)
			}
			if err := commands[line](); err != nil {
				return err
			}
			fmt.Println("ok")
		}
	}
}
