package upstream

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/registry/internal/proc"
)

// drainTime is how long a stream that should be about to end is read on.
const drainTime = 30 * time.Millisecond

// A child is the wire to a process, over its stdin and stdout.
type child struct {
	link                  *link
	process               *proc.Process
	pid                   int
	stdin, stdout, stderr *os.File
	queue                 chan []byte  // unbuffered: what is not taken was never sent
	written, writing      atomic.Int64 // bytes
}

func startChild(l *link) (*child, error) {
	cmd, err := l.command()
	if err != nil {
		return nil, err
	}
	c := &child{link: l, queue: make(chan []byte)}
	logged := l.log.last()
	if err := c.start(cmd); err != nil {
		c.closePipes()
		code := codeExited
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			code = codeCommandNotFound
		}
		return nil, newFault(code, "Check that the file is a program for this system, or a script whose #! line names an installed interpreter.",
			"The command %q could not be started: %v", l.def.Command, err)
	}
	stdoutEnded, stderrEnded := make(chan struct{}), make(chan struct{})
	l.spawn(func() {
		defer close(stdoutEnded)
		_ = readLines(c.stdout, int(l.opts.MaxMessageBytes), func(f frame) bool { l.receive(f, 0); return true })
	})
	l.spawn(func() {
		defer close(stderrEnded)
		_ = readLines(c.stderr, 64<<10, func(f frame) bool {
			if f.cut != tail && len(f.data) > 0 {
				l.log.add(streamStderr, f.data)
			}
			return true
		})
	})
	l.spawn(c.write)
	l.spawn(func() { c.watch(stdoutEnded, stderrEnded, logged) })
	return c, nil
}

func (t *target) command() (*exec.Cmd, error) {
	def := t.def
	if info, err := os.Stat(def.Cwd); def.Cwd != "" && (err != nil || !info.IsDir()) {
		return nil, newFault(codeInvalidConfig, "Create the folder, or correct cwd.", "The working folder %s does not exist", def.Cwd)
	}
	env := proc.Environ(def.InheritAll, def.Inherit, def.Env)
	path, err := proc.LookPath(def.Command, env, def.Cwd)
	if err != nil {
		return nil, newFault(codeCommandNotFound, "Install it, or give its full path as the command. Its arguments belong in args.",
			"The server could not be started: %v", err)
	}
	cmd := exec.Command(path, def.Args...)
	cmd.Env, cmd.Dir = env, def.Cwd
	return cmd, nil
}

func (c *child) start(cmd *exec.Cmd) error {
	var in, out, errs *os.File
	var failures [3]error
	in, c.stdin, failures[0] = os.Pipe()
	c.stdout, out, failures[1] = os.Pipe()
	c.stderr, errs, failures[2] = os.Pipe()
	defer in.Close()
	defer out.Close()
	defer errs.Close()
	err := errors.Join(failures[:]...)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, errs
	if c.process, err = c.link.opts.Ledger.Start(cmd); err == nil {
		c.pid = cmd.Process.Pid
	}
	return err
}

// watch ends the link when the process exits or closes its output.
func (c *child) watch(stdoutEnded, stderrEnded <-chan struct{}, logged int64) {
	l := c.link
	select {
	case <-l.ctx.Done():
		return
	case <-c.process.Done():
	case <-stdoutEnded:
	}
	what := "closed its output"
	if within(l.timing.grace, c.process.Done()) {
		what = "exited (exit status 0)"
		if err := c.process.Err(); err != nil {
			what = "exited (" + err.Error() + ")"
		}
	}
	c.drain(stdoutEnded, stderrEnded)
	l.end(newFault(codeExited, "Run the command in a terminal to see why. It gets only a small environment, so name what it needs in env.",
		"The server's process %s%s", what, l.log.tellingOutput(logged)))
}

// drain waits for the last words of a dead process. A grandchild may hold the
// pipes open, so it also stops a moment after they were seen empty.
func (c *child) drain(ended ...<-chan struct{}) {
	for range c.link.timing.grace / drainTime {
		out, _ := unreadBytes(c.stdout)
		errs, _ := unreadBytes(c.stderr)
		if within(drainTime, ended...) || out+errs == 0 {
			return
		}
	}
}

// write has a goroutine of its own, so that a child that has stopped reading
// holds up no caller and never gets half a message.
func (c *child) write() {
	for {
		select {
		case <-c.link.ctx.Done():
			return
		case line := <-c.queue:
			c.writing.Store(int64(len(line)))
			n, err := c.stdin.Write(line)
			c.written.Add(int64(n))
			c.writing.Store(0)
			if err != nil {
				return // watch or the health check will say why
			}
		}
	}
}

func (c *child) send(ctx context.Context, m outgoing) error {
	select {
	case c.queue <- append(m.body, '\n'):
		return nil
	case <-ctx.Done():
		return unsent(ctx.Err())
	case <-c.link.ctx.Done():
		return unsent(context.Cause(c.link.ctx))
	}
}

// reading reports whether the process has read any input, where the system can
// tell. A launcher such as npx leaves it unread until the server is running.
func (c *child) reading() (yes, known bool) {
	var written int64
	if c.link.ctx.Err() != nil {
		written = c.writing.Load() // it may have read a line and died before the write returned
	}
	written += c.written.Load()
	unread, known := unreadBytes(c.stdin)
	return written > int64(unread), known
}

// close lets the process end by itself before ending its whole tree.
func (c *child) close() {
	c.link.tasks.Go(func() { _ = c.stdin.Close() }) // on Windows it waits for a blocked write, which Stop ends
	within(c.link.timing.grace/4, c.process.Done())
	c.process.Stop(c.link.timing.grace)
	c.closePipes()
}

func (c *child) closePipes() {
	for _, pipe := range []*os.File{c.stdin, c.stdout, c.stderr} {
		_ = pipe.Close()
	}
}
