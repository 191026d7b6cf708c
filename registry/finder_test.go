package registry

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolrack/toolrack/registry/internal/search"
)

func TestOnlyLargeStillPalettesAreIndexedAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, tool := &Registry{life: t.Context()}, define("s", []byte(`{"name":"a"}`)).inState(toolState{})
		var built atomic.Int32
		publish := func(count int) {
			counting := &finder{index: func() *search.Index { built.Add(1); return nil }}
			next := &Snapshot{palette: &palette{tools: slices.Repeat([]*Tool{tool}, count), finder: counting}, superseded: make(chan struct{})}
			if previous := r.snapshot.Swap(next); previous != nil {
				close(previous.superseded)
			}
		}
		publish(1000)
		go r.warmLoop()
		time.Sleep(time.Hour)
		for range 5 {
			publish(10_000)
			time.Sleep(warmAfter / 2)
		}
		equal(t, built.Load(), 0)
		time.Sleep(time.Hour)
		equal(t, built.Load(), 1)
	})
}
