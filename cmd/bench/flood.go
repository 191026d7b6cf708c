package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	floodQueries = 6000
	cacheBound   = 68 << 20 // of the caches of palettes and of searches; the flood has no agent
)

var fields = strings.Fields("desc instructions block_types is_mcp is_available parameters enabled callable digest server title alias kind input_schema")

// distinctQuery is one of a series that no cache can help with: searches, pages, choices of fields, and unknown servers.
func distinctQuery(n int) string {
	switch i := n / 4; n % 4 {
	case 0:
		return fmt.Sprintf("q=%s+%s+%d", words[i%len(words)], words[i/len(words)%len(words)], i)
	case 1:
		return fmt.Sprintf("offset=%d&limit=%d", i%900, 50+i/900)
	case 2:
		chosen := []string{"name"}
		for bit, field := range fields {
			if i>>bit&1 == 1 {
				chosen = append(chosen, field)
			}
		}
		return "fields=" + strings.Join(chosen, ",")
	default:
		return fmt.Sprintf("server=unknown%d", i)
	}
}

// flood has one client send distinct queries, while another reads the full list from Toolrack and from bare in turn.
func (s *stage) flood(ctx context.Context) error {
	log.Print("flood")
	var fullest float64
	flooding, flooded := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error {
		defer flooded()
		for n := range floodQueries {
			if err := s.rack.get(toolsPath + "?" + distinctQuery(n)).send(ctx); err != nil {
				return err
			}
			if n%50 == 0 {
				size, err := s.cacheBytes(ctx)
				if err != nil {
					return err
				}
				fullest = max(fullest, size)
			}
		}
		return nil
	})
	list, bare := s.rack.get(toolsPath), s.bare.get("/full")
	var during [2][]float64
	group.Go(func() error {
		for turn := 0; flooding.Err() == nil; turn++ {
			sample, err := rate(ctx, []subject{list.send, bare.send}[turn%2], 1, s.turn/2)
			if err != nil {
				return err
			}
			during[turn%2] = append(during[turn%2], sample)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	resident, err := s.rack.megabytes()
	if err != nil {
		return err
	}
	after, err := s.rates(ctx, 1, list.send, bare.send)
	if err != nil {
		return err
	}
	s.table.ratio("Flood: the cache at its fullest : its bound", "%.1f MB", fullest/1e6, cacheBound/1e6, atMost(1))
	s.table.ratio("Flood: full list : bare, during it", "%.0f/s", median(during[0]), median(during[1]), atLeast(0.7))
	s.table.ratio("Flood: full list : bare, after it", "%.0f/s", after[0], after[1], atLeast(0.9))
	s.table.figure("Flood: memory at its end", "%.1f MB", resident, atMost(60))
	return nil
}

func (s *stage) cacheBytes(ctx context.Context) (float64, error) {
	metrics, err := s.rack.get("/metrics").fetch(ctx)
	if err != nil {
		return 0, err
	}
	return numberAfter(string(metrics.Body), "toolrack_cache_bytes")
}
