package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// A frame is one line or event. One past the size limit comes as two frames
// with cut set: its start, as soon as the limit is passed, and then its end.
type frame struct {
	data []byte // valid until the next frame
	cut  cut
}

type cut int

const (
	whole cut = iota
	head
	tail
)

const tailBytes = 256

// readLines passes each line of r to use, without its line ending, until use
// returns false or r ends. It never holds much more than limit bytes.
func readLines(r io.Reader, limit int, use func(frame) bool) error {
	in := bufio.NewReader(r)
	var line []byte // what has come so far of a line longer than the buffer
	skipping := false
	for {
		chunk, err := in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if more || line != nil {
			line = append(line, chunk...)
			chunk = line
		}
		text := bytes.TrimSuffix(bytes.TrimSuffix(chunk, []byte("\n")), []byte("\r"))
		if !skipping && len(text) > limit {
			if skipping = true; !use(frame{text[:limit], head}) {
				return nil
			}
		}
		if more {
			if skipping {
				line = bytes.Clone(line[len(line)-tailBytes:])
			}
			continue
		}
		f := frame{data: text}
		if skipping {
			f = frame{text[max(0, len(text)-tailBytes):], tail}
		}
		if (err == nil || len(chunk) > 0) && !use(f) || errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		line, skipping = nil, false
	}
}

// An eventReader reads server-sent events, and keeps what is needed to resume.
type eventReader struct {
	limit  int
	lastID string
	retry  time.Duration
}

// read passes each event that has data to use, until use returns false or r ends.
func (e *eventReader) read(r io.Reader, use func(name string, f frame) bool) error {
	var (
		name      string
		data      []byte
		oversized bool
	)
	dispatch := func() bool {
		proceed := oversized || len(bytes.TrimSpace(data)) == 0 || use(name, frame{data: data[:len(data)-1]})
		name, data, oversized = "", nil, false
		return proceed
	}
	err := readLines(r, e.limit+len("data: "), func(f frame) bool {
		if f.cut == tail {
			return use(name, f)
		}
		if len(f.data) == 0 {
			return dispatch()
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(f.data, []byte("\uFEFF")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "id":
			e.lastID = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if oversized {
				break
			}
			data = append(append(data, value...), '\n')
			if oversized = f.cut == head || len(data) > e.limit+1; oversized {
				return use(name, frame{data, head})
			}
		}
		return true
	})
	if err == nil {
		dispatch() // some servers end the stream without the last blank line
	}
	return err
}
