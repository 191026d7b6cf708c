package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

const debianPrograms = "/usr/lib/postgresql/*/bin/initdb"

var errNotInstalled = errors.New("PostgreSQL is not installed: there is no initdb on PATH, and no " + debianPrograms)

// settings give up surviving a power cut, which no test needs, for speed.
const settings = `
listen_addresses = '127.0.0.1'
port = %d
unix_socket_directories = ''
max_connections = 200
fsync = off
`

type cluster struct {
	bin, dir, password string
	port               int
	account            *syscall.SysProcAttr
	running            bool
}

func newCluster() (*cluster, error) {
	bin, err := findPrograms(debianPrograms)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pg-fixture-")
	return &cluster{bin: bin, dir: dir, password: rand.Text()}, err
}

// findPrograms returns the folder of the initdb on PATH, or else of the newest one that matches pattern.
func findPrograms(pattern string) (string, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			return "", errNotInstalled
		}
		initdb = slices.MaxFunc(found, func(a, b string) int { return cmp.Compare(version(a), version(b)) })
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

func version(initdb string) (v float64) {
	_, _ = fmt.Sscan(filepath.Base(filepath.Dir(filepath.Dir(initdb))), &v) // zero if it is not a number
	return v
}

func (c *cluster) url() string {
	return fmt.Sprintf("postgres://toolrack:%s@127.0.0.1:%d/postgres?sslmode=disable", c.password, c.port)
}

func (c *cluster) create() (err error) {
	passwordFile := filepath.Join(c.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(c.password), 0o600); err != nil {
		return err
	}
	if c.account, err = unprivileged(c.dir, passwordFile); err != nil {
		return err
	}
	if err := c.run("initdb", "--username=toolrack", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"); err != nil {
		return err
	}
	if c.port, err = freePort(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.dir, "data", "postgresql.auto.conf"), fmt.Appendf(nil, settings, c.port), 0o600)
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (c *cluster) start() error {
	if c.running {
		return nil
	}
	c.running = true // even a start that times out needs stopping
	if err := c.run("pg_ctl", "start", "--wait", "--log=log"); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		return fmt.Errorf("%w%s", err, log)
	}
	return nil
}

func (c *cluster) stop(mode string) error {
	if !c.running {
		return nil
	}
	c.running = false
	return c.run("pg_ctl", "stop", "--wait", "--mode="+mode)
}

func (c *cluster) remove() error { return errors.Join(c.stop("immediate"), os.RemoveAll(c.dir)) }

func (c *cluster) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.bin, program), append(args, "--pgdata=data")...)
	cmd.Dir, cmd.SysProcAttr = c.dir, c.account
	// Of the caller's environment, nothing such as PGPORT may steer the cluster.
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
