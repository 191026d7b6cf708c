package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log"
	"time"
)

const (
	manyServers    = 100
	changingServer = manyServers - 1
)

// growing compares 10,000 tools with 1,000, and with none for the memory that does not depend on them.
func (b *bench) growing(ctx context.Context) error {
	log.Print("10,000 tools")
	var racks []*process
	var lists []subject
	for _, servers := range []int{0, stageServers, manyServers} {
		rack, _, err := b.startToolrack(ctx, servers)
		if err != nil {
			return err
		}
		defer rack.stop()
		// With a search, all three have built their index.
		if err := rack.get(toolsPath + "?q=file&limit=10").send(ctx); err != nil {
			return err
		}
		racks, lists = append(racks, rack), append(lists, rack.get(toolsPath).send)
	}
	rates, err := b.rates(ctx, 1, lists...)
	if err != nil {
		return err
	}
	var resident [3]float64
	for i, rack := range racks {
		if resident[i], err = rack.megabytes(); err != nil {
			return err
		}
	}
	const few, many = stageServers * toolsPerServer, manyServers * toolsPerServer
	b.table.ratio("Time per listed tool, 10,000 : 1,000", "%.0f ns", 1e9/rates[2]/many, 1e9/rates[1]/few, atMost(1.2))
	b.table.ratio("Memory per tool, 10,000 : 1,000", "%.1f KB", 1000*resident[2]/many, 1000*resident[1]/few, atMost(1.2))
	b.table.ratio("The same, less the memory with no servers", "%.1f KB",
		1000*(resident[2]-resident[0])/many, 1000*(resident[1]-resident[0])/few, atMost(1.2))

	list := racks[2].get(toolsPath)
	if err := b.changes(ctx, "plain", list); err != nil {
		return err
	}
	return b.changes(ctx, "gzipped", gzipped(list))
}

// changes replaces all of one server's tools, and times from there until a polling client has read the list with them.
func (b *bench) changes(ctx context.Context, encoding string, list request) error {
	last, err := list.fetch(ctx)
	if err != nil {
		return err
	}
	var times []float64
	for round := range b.rounds {
		time.Sleep(500 * time.Millisecond) // so that this is not part of a burst
		tag := fmt.Sprintf("%s%dx", encoding, round)
		text := catalog(b.definitions, changingServer, tag)
		poll := list.with("If-None-Match", last.Header.Get("Etag")) // a 304 is a failure, and so tried again
		start := time.Now()
		if err := b.writeCatalog(changingServer, text); err != nil {
			return err
		}
		if err := until(ctx, time.Millisecond, func(ctx context.Context) (err error) {
			last, err = poll.fetch(ctx)
			return err
		}); err != nil {
			return err
		}
		times = append(times, millisecondsSince(start))
		if body, err := last.decoded(); err != nil {
			return err
		} else if !bytes.Contains(body, []byte(tag)) {
			return fmt.Errorf("the list changed, but has no tool tagged %s", tag)
		}
	}
	b.table.figure("One server's change among 10,000 tools, to the "+encoding+" list", "%.0f ms", median(times), atMost(100))
	return nil
}

func (r response) decoded() ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return r.Body, nil
	}
	plain, err := gzip.NewReader(bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
