package store

import (
	"encoding/binary"
	"errors"
)

var errDamaged = errors.New("the usage table is damaged")

// series is what calls are counted by, within one caller.
type series struct{ tool, kind, category string }

// counts sums up ended calls.
type counts struct {
	outcomes    [5]int64 // by outcome
	first, last int64    // starts; last is zero when there are none
}

func (c *counts) calls() (n int64) {
	for _, count := range c.outcomes {
		n += count
	}
	return n
}

func (c *counts) failures() int64 { return c.calls() - c.outcomes[outcome(StatusOK)] }

func (c *counts) add(other *counts) {
	for i, n := range other.outcomes {
		c.outcomes[i] += n
	}
	if c.last == 0 || other.first < c.first {
		c.first = other.first
	}
	c.last = max(c.last, other.last)
}

// tally is the calls of one series. A bucket's tallies share one column, because reading a row costs
// many times more than decoding a tally. Each is stored as its three names, its five counts, first,
// last - first and latency. Numbers are unsigned varints, and each text follows its length.
type tally struct {
	series
	counts
	latency string // an encoded histogram
}

// tally leaves out the latency of an interrupted call, which is unknown.
func (b *brief) tally() tally {
	t := tally{series: b.series, counts: counts{first: b.startedAt, last: b.startedAt}}
	t.outcomes[outcome(b.status)] = 1
	if b.status != StatusInterrupted {
		t.latency = oneLatency(b.duration)
	}
	return t
}

func (t *tally) appendTo(data []byte) []byte {
	data = appendText(appendText(appendText(data, t.tool), t.kind), t.category)
	for _, n := range t.outcomes {
		data = appendNumber(data, n)
	}
	return appendText(appendNumber(appendNumber(data, t.first), t.last-t.first), t.latency)
}

// eachTally passes the same *tally each time, and allocates nothing more.
func eachTally(data string, visit func(*tally)) error {
	var t tally
	for d := (decoder{rest: data}); d.rest != ""; visit(&t) {
		t.series = series{d.text(), d.text(), d.text()}
		for i := range t.outcomes {
			t.outcomes[i] = d.number()
		}
		t.first = d.number()
		t.last = t.first + d.number()
		if t.latency = d.text(); d.damaged {
			return errDamaged
		}
	}
	return nil
}

// sum adds up tallies.
type sum struct {
	counts
	latency histogram
}

func (s *sum) add(t *tally) {
	s.counts.add(&t.counts)
	s.latency.add(t.latency)
}

func appendNumber(data []byte, n int64) []byte { return binary.AppendUvarint(data, uint64(n)) }

func appendText(data []byte, text string) []byte {
	return append(appendNumber(data, int64(len(text))), text...)
}

type decoder struct {
	rest    string
	damaged bool
}

func (d *decoder) number() int64 {
	var n int64
	for i := range len(d.rest) {
		b := d.rest[i]
		if n |= int64(b&0x7f) << (7 * uint(i)); b < 0x80 {
			d.rest = d.rest[i+1:]
			return n
		}
	}
	*d = decoder{damaged: true}
	return 0
}

func (d *decoder) text() (text string) {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		*d = decoder{damaged: true}
		return ""
	}
	text, d.rest = d.rest[:n], d.rest[n:]
	return text
}
