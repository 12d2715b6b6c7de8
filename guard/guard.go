// Package guard puts a Bloom filter in front of a database, so that requests for
// keys that do not exist end without a query.
//
// Fill the filter once with the keys of the existing rows, read through [Guard.Get], and
// make every insert inside [Guard.Write], which adds the key before the row is committed.
// A [Guard] never hides a row, provided that every row is either listed by the
// [Source] that filled the filter or written inside [Guard.Write].
package guard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// ErrNotFound means that a key has no row. A [Loader] reports it, and
// [Guard.Get] returns it.
var ErrNotFound = errors.New("not found")

// Filter is a Bloom filter that is safe for concurrent use. A redisfilter.Filter
// is one as it stands; [Local] makes one of any other.
type Filter[K any] interface {
	Contains(ctx context.Context, key K) (bool, error)
	AddBatch(ctx context.Context, keys []K) error
}

// Loader fetches a key's row, or returns an error that wraps [ErrNotFound].
// Its context has the values of the caller who started the load, and ends when
// no caller waits any longer.
type Loader[K, V any] func(ctx context.Context, key K) (V, error)

// Guard stands before a [Loader]. It is safe for concurrent use.
type Guard[K comparable, V any] struct {
	loads flights[K, V]

	current atomic.Pointer[generation[K]] // replaced under mu
	filling sync.Mutex                    // held through a Fill or Rebuild

	mu      sync.Mutex // guards next and writing
	next    Filter[K]  // the filter being rebuilt, or nil
	writing map[K]int  // how many writes may yet commit each key's row

	// These are the counters of Stats.
	stopped, passed, inVain, unfiltered, filterErrors atomic.Uint64
}

// generation is the guard's state. It is replaced and never changed, so a long call can
// compare two pointers to tell whether the state changed while it ran.
type generation[K any] struct {
	filter  Filter[K]
	trusted bool // the filter holds the key of every row

	suspended   bool // by SetTrusted(false): rows may be arriving without their keys
	suspensions int  // how often that has begun
}

// New returns a guard that adds to filter from now on, but passes every
// request through until [Guard.Fill] or [Guard.Rebuild] has succeeded.
func New[K comparable, V any](filter Filter[K], load Loader[K, V]) *Guard[K, V] {
	g := &Guard[K, V]{
		loads:   flights[K, V]{load: load, open: map[K]*flight[V]{}},
		writing: map[K]int{},
	}
	g.current.Store(&generation[K]{filter: filter})
	return g
}

// Get returns the key's row, or [ErrNotFound]. Callers who ask for one key at
// the same time share a load, and so share the value that it returns.
//
// Its other errors are the loader's and the context's. A panic in the loader becomes an
// error. If the filter fails, Get asks the loader.
func (g *Guard[K, V]) Get(ctx context.Context, key K) (V, error) {
	current := g.current.Load()
	shared := current.suspended || isShared(current.filter)
	if !current.trusted {
		g.unfiltered.Add(1)
		return g.loads.get(ctx, key, shared)
	}
	maybe, err := current.filter.Contains(ctx, key)
	if err != nil {
		g.filterErrors.Add(1)
		return g.loads.get(ctx, key, shared)
	}
	if !maybe {
		g.stopped.Add(1)
		var none V
		return none, ErrNotFound
	}
	g.passed.Add(1)
	value, err := g.loads.get(ctx, key, shared)
	if errors.Is(err, ErrNotFound) {
		g.inVain.Add(1)
	}
	return value, err
}

// Stats counts calls of [Guard.Get]. Each call is in one of Stopped, Passed,
// Unfiltered and FilterErrors.
type Stats struct {
	Stopped      uint64 // the filter ruled the key out
	Passed       uint64 // the filter said "maybe"
	InVain       uint64 // of those passed, the loader found no row
	Unfiltered   uint64 // let through because the filter was not trusted
	FilterErrors uint64 // let through because the filter failed
}

// Stats returns the counts since [New].
func (g *Guard[K, V]) Stats() Stats {
	inVain := g.inVain.Load() // first, so that it never exceeds Passed
	return Stats{
		Stopped:      g.stopped.Load(),
		Passed:       g.passed.Load(),
		InVain:       inVain,
		Unfiltered:   g.unfiltered.Load(),
		FilterErrors: g.filterErrors.Load(),
	}
}
