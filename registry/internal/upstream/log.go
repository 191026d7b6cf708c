package upstream

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/registry/internal/mask"
)

// A LogEntry is one line of a server's output, one message, or one event.
type LogEntry struct {
	Seq    int64     `json:"seq"`
	At     time.Time `json:"at"`
	Stream string    `json:"stream"` // stderr, stdout, sent, received or note
	Text   string    `json:"text"`
}

const (
	streamStderr   = "stderr"
	streamStdout   = "stdout"
	streamSent     = "sent"
	streamReceived = "received"
	streamNote     = "note"

	logLines   = 200 // of each group
	logWidth   = 1000
	tokensKept = 64
	minSlack   = 256 // for other servers' secrets, whose sizes are not known
)

// A trafficLog keeps recent lines. Adding one only copies it; masking waits
// until it is read. Output, messages and notes have a ring each, so that a
// flood of one does not push out the others.
type trafficLog struct {
	mu                      sync.Mutex
	seq                     int64
	output, messages, notes ring

	secrets, tokens []string
	masker          *mask.Masker
	others          func(string) string // masks other servers' secrets; may be nil
	// slack is kept beyond logWidth, so that a secret across the cut is seen whole.
	slack int
}

type ring struct {
	slots []slot
	next  int
}

type slot struct {
	LogEntry
	text []byte
	torn int // this many bytes at the end may be the start of a secret
}

func newTrafficLog(secrets []string) *trafficLog {
	l := &trafficLog{secrets: slices.Clone(secrets)}
	for _, secret := range secrets {
		// Output is logged by the line, so a key of several lines never appears whole.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); line != secret && len(line) >= 8 {
				l.secrets = append(l.secrets, line)
			}
		}
	}
	l.remask()
	return l
}

func (l *trafficLog) remask() {
	all := slices.Concat(l.secrets, l.tokens)
	l.masker, l.slack = mask.New(all), minSlack
	for _, secret := range all {
		l.slack = max(l.slack, 3*len(secret)) // its size when URL-encoded
	}
}

// hide adds a bearer token to the secrets.
func (l *trafficLog) hide(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.tokens, token) {
		l.tokens = append(l.tokens[max(0, len(l.tokens)-tokensKept):], token)
		l.remask()
	}
}

func (l *trafficLog) mask(text string) string {
	l.mu.Lock()
	masker := l.masker
	l.mu.Unlock()
	if l.others != nil {
		text = l.others(text)
	}
	return masker.Text(text)
}

// quote makes a server's text fit for a message.
func (l *trafficLog) quote(text string) string { return shorten(l.mask(text), 2*logWidth) }

func (l *trafficLog) note(text string) { l.add(streamNote, []byte(text)) }

func (l *trafficLog) add(stream string, text []byte) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &l.output
	switch stream {
	case streamSent, streamReceived:
		r = &l.messages
	case streamNote:
		r = &l.notes
	}
	if len(r.slots) < logLines {
		r.slots = append(r.slots, slot{})
	}
	s := &r.slots[r.next]
	r.next = (r.next + 1) % logLines
	l.seq++
	s.LogEntry, s.torn = LogEntry{Seq: l.seq, At: now, Stream: stream}, 0
	if len(text) > logWidth+l.slack {
		text, s.torn = text[:logWidth+l.slack], l.slack
	}
	s.text = append(s.text[:0], text...)
}

func (l *trafficLog) last() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seq
}

// entries returns the masked lines after a sequence number, oldest first.
func (l *trafficLog) entries(after int64) []LogEntry {
	var slots []slot
	l.mu.Lock()
	for _, s := range slices.Concat(l.output.slots, l.messages.slots, l.notes.slots) {
		if s.Seq > after {
			s.Text = string(s.text)
			slots = append(slots, s)
		}
	}
	l.mu.Unlock()

	entries := make([]LogEntry, len(slots))
	for i, s := range slots {
		text := l.mask(s.Text)
		s.Text = shorten(text, max(0, min(logWidth, len(text)-s.torn)))
		entries[i] = s.LogEntry
	}
	slices.SortFunc(entries, func(a, b LogEntry) int { return cmp.Compare(a.Seq, b.Seq) })
	return entries
}

// shorten returns at most n bytes of text as valid UTF-8, and marks a cut.
func shorten(text string, n int) string {
	if len(text) > n {
		text = strings.ToValidUTF8(text[:n], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
