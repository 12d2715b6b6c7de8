package guard

import (
	"context"
	"errors"
	"sync"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/scalable"
	"github.com/bloomline/bloomline/static"
)

// ErrReadOnly is what writes and fills return if the filter takes no keys.
var ErrReadOnly = errors.New("the filter is read-only")

// Local adapts a filter in this machine's memory to a guard: one of package
// concurrent, scalable, counting, static or mmap as it is, and any other behind a lock.
//
// So a blocked.Filter, or a type of your own that embeds one, must from then on
// be used only through the result. A read-only filter refuses every write and
// fill, and serves after [Guard.SetTrusted].
func Local[K blocked.Key](filter interface{ Contains(key K) bool }) Filter[K] {
	l := local[K]{contains: filter.Contains, addBatch: adderOf[K](filter)}
	switch f := filter.(type) {
	case *concurrent.Filter[K], *scalable.Filter[K]:
		// These need no lock, and only this process adds to them.
	case *counting.Filter[K]:
		l.remove = f.Remove
	case *mmap.Shared[K], *mmap.Reader[K], *scalable.Reader[K], *counting.Reader[K], *static.Filter[K]:
		l.shared = true
	case *blocked.Filter[K]:
		var mu sync.RWMutex
		return l.locked(mu.RLocker(), &mu)
	default:
		// Of an unknown type we assume the worst: that even its lookups need a lock,
		// and that other processes add to it.
		var mu sync.Mutex
		l.shared = true
		return l.locked(&mu, &mu)
	}
	return l
}

// adderOf returns a function that adds keys through whichever method the filter has.
func adderOf[K any](filter interface{ Contains(key K) bool }) func([]K) error {
	switch f := filter.(type) {
	case interface{ AddBatch([]K) error }:
		return f.AddBatch
	case interface{ AddBatch([]K) }:
		return func(keys []K) error {
			f.AddBatch(keys)
			return nil
		}
	case interface{ Add(K) bool }:
		return func(keys []K) error {
			for _, key := range keys {
				f.Add(key)
			}
			return nil
		}
	}
	return func([]K) error { return ErrReadOnly }
}

type local[K any] struct {
	contains func(K) bool
	addBatch func([]K) error
	remove   func(K) bool // nil unless keys can leave
	shared   bool         // other processes may write rows
}

func (l local[K]) Contains(_ context.Context, key K) (bool, error) { return l.contains(key), nil }
func (l local[K]) AddBatch(_ context.Context, keys []K) error      { return l.addBatch(keys) }

// isShared reports whether rows may be written by others than this guard.
func isShared[K any](filter Filter[K]) bool {
	l, isLocal := filter.(local[K])
	return !isLocal || l.shared
}

// locked returns l with each lookup and add under the given lock.
func (l local[K]) locked(lookups, adds sync.Locker) local[K] {
	return local[K]{
		shared: l.shared,
		contains: func(key K) bool {
			lookups.Lock()
			defer lookups.Unlock()
			return l.contains(key)
		},
		addBatch: func(keys []K) error {
			adds.Lock()
			defer adds.Unlock()
			return l.addBatch(keys)
		},
	}
}
