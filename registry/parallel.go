package registry

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// mapInParallel is for work that someone waits for, and uses every core.
func mapInParallel[In, Out any](items []In, convert func(In) Out) []Out {
	results := make([]Out, len(items))
	var workers sync.WaitGroup
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
				results[i] = convert(items[i])
			}
		})
	}
	workers.Wait()
	return results
}
