package registry

import (
	"slices"
	"sync"
)

// A signal merges any number of wake-ups into one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// watchers are functions to call with each event.
type watchers[T any] struct {
	mu    sync.RWMutex
	funcs []*func(T)
}

func (w *watchers[T]) add(f func(T)) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.funcs = append(w.funcs, &f)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.funcs = slices.DeleteFunc(w.funcs, func(other *func(T)) bool { return other == &f })
	}
}

func (w *watchers[T]) tell(event T) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, f := range w.funcs {
		(*f)(event)
	}
}
