// Package redisfilter keeps a Bloom filter in stock Redis, Valkey or Redis
// Cluster, for many machines to share. It needs no module.
//
// A filter is a small descriptor under its name, and shards of 4 MiB that spread
// over the cluster. When a shard is lost, or a handle finds that Redis has gone
// back to an earlier state, lookups return [ErrLost] and not "no".
//
// Besides the errors that it names, every call may return an error of the Redis
// client or of its context.
package redisfilter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
)

// The errors that callers can act on. Test for them with errors.Is.
var (
	ErrNotFound      = errors.New("no such filter")
	ErrMismatch      = errors.New("it exists with other settings")
	ErrLost          = errors.New("data was evicted, deleted or lost")
	ErrForeign       = errors.New("the name holds something that is not a filter")
	ErrNotReplicated = errors.New("too few replicas acknowledged the write")
	ErrOvertaken     = errors.New("it stalled, and another creation, push or deletion took over")
)

// Filter is a handle on a filter in Redis. It is safe from any goroutine, and
// moves by itself to a filter that is pushed over its own.
type Filter[K blocked.Key] struct {
	store   *store
	created bool
	view    atomic.Pointer[view[K]] // replaced when another filter is pushed over this one
}

// view is one generation, with the hasher for its seed.
type view[K blocked.Key] struct {
	*history
	hasher core.Hasher[K]
}

// New opens the named filter, and creates it if there is none. Of many racing
// calls one creates. The rest get its filter, or [ErrMismatch] if they asked for
// another capacity, rate, kind of key, letter case or seed.
//
// It also returns [blocked.ErrInvalid] for a bad argument, [ErrForeign], [ErrNotReplicated],
// and [ErrLost] if shards remain without their descriptor, or are evicted as it creates them.
func New[K blocked.Key](
	ctx context.Context, client redis.UniversalClient, name string, capacity uint64, rate float64, opts ...Option,
) (_ *Filter[K], err error) {
	defer nameError(&err, name)
	s, err := newStore(client, name, opts)
	if err != nil {
		return nil, err
	}
	shape, err := core.Plan(capacity, rate)
	if err != nil {
		return nil, err
	}
	hashing, err := core.NewHashing[K](s.hashing)
	if err != nil {
		return nil, err
	}
	wanted := s.newGeneration(shape, hashing)
	got, err := s.create(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if err := got.satisfies(wanted, s.seeded); err != nil {
		return nil, err
	}
	return newFilter[K](ctx, s, got, got.ID == wanted.ID)
}

// Open opens a filter that was created or pushed, whatever its size and seed.
//
// It returns [ErrNotFound], [ErrForeign], [ErrMismatch] if K does not suit the filter,
// or [blocked.ErrInvalid] for a bad argument.
func Open[K blocked.Key](
	ctx context.Context, client redis.UniversalClient, name string, opts ...Option,
) (_ *Filter[K], err error) {
	defer nameError(&err, name)
	s, err := existingStore(client, name, opts)
	if err != nil {
		return nil, err
	}
	g, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	return newFilter[K](ctx, s, g, false)
}

func newFilter[K blocked.Key](ctx context.Context, s *store, g *generation, created bool) (*Filter[K], error) {
	v, err := newView[K](g)
	if err != nil {
		return nil, err
	}
	// Read the tallies now, so that the handle notices if Redis goes back to before this moment.
	if _, _, err := s.auditAll(ctx, v.history); err != nil {
		return nil, err
	}
	f := &Filter[K]{store: s, created: created}
	f.view.Store(v)
	return f, nil
}

func newView[K blocked.Key](g *generation) (*view[K], error) {
	hasher, err := core.NewHasher[K](g.hashing())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return &view[K]{history: newHistory(g), hasher: hasher}, nil
}

func (v *view[K]) probesOf(keys []K) []probe {
	probes := make([]probe, 0, len(keys)*v.Lines)
	for _, key := range keys {
		probes = v.appendProbes(probes, v.hasher.Hash(key))
	}
	return probes
}

// Created reports whether the call to New made the filter, which was then empty.
func (f *Filter[K]) Created() bool { return f.created }

// Add adds a key. After an error the key may or may not be in the filter, and
// adding it again is harmless. Its errors are those of [Filter.AddBatch].
func (f *Filter[K]) Add(ctx context.Context, key K) error { return f.AddBatch(ctx, []K{key}) }

// Contains reports whether the key may have been added. With an error it returns true,
// so that no failure can pass for a "no". Its errors are those of [Filter.ContainsBatch].
func (f *Filter[K]) Contains(ctx context.Context, key K) (bool, error) {
	var found [1]bool
	_, err := f.ContainsBatch(ctx, []K{key}, found[:])
	return found[0], err
}

// AddBatch adds the keys, in pipelines to all nodes at once.
//
// It returns [ErrLost], [ErrNotReplicated], [ErrForeign], or [ErrMismatch] if the
// filter was replaced by one that does not suit this handle.
func (f *Filter[K]) AddBatch(ctx context.Context, keys []K) error {
	return f.onCurrent(ctx, func(v *view[K]) error {
		for part := range slices.Chunk(keys, addWindow/v.Lines) {
			if err := f.store.addProbes(ctx, v.history, v.probesOf(part)); err != nil {
				return err
			}
		}
		return nil
	})
}

// addWindow is how many probes of a batch are in memory at once.
const addWindow = 1 << 18

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are
// true: all of them, with an error. It panics if found is shorter than keys.
//
// It returns [ErrLost], [ErrForeign], or [ErrMismatch] if the filter was replaced by
// one that does not suit this handle.
func (f *Filter[K]) ContainsBatch(ctx context.Context, keys []K, found []bool) (count int, err error) {
	found = found[:len(keys):len(found)]
	err = f.onCurrent(ctx, func(v *view[K]) error {
		size := roundProbes / v.Lines
		return inParallel((len(keys)+size-1)/size, func(i int) error {
			part := keys[i*size : min(len(keys), (i+1)*size)]
			return f.test(ctx, v, part, found[i*size:])
		})
	})
	for i := range found {
		found[i] = found[i] || err != nil
		if found[i] {
			count++
		}
	}
	return count, err
}

// test looks up one pipeline's worth of keys. An older hex filter may hold keys as
// undecoded text, so there it looks for both forms.
func (f *Filter[K]) test(ctx context.Context, v *view[K], keys []K, found []bool) error {
	err := f.store.testProbes(ctx, v.history, v.probesOf(keys), found)
	second := v.hasher.Undecoded()
	if err != nil || second == nil {
		return err
	}
	undecoded := &view[K]{history: v.history, hasher: *second}
	again := make([]bool, len(keys))
	err = f.store.testProbes(ctx, v.history, undecoded.probesOf(keys), again)
	for i := range keys {
		found[i] = found[i] || again[i]
	}
	return err
}

// Refill repairs a filter whose lookups return [ErrLost] because Redis went back to
// an earlier state. fill must add again every key that was added before Refill was
// called. If it succeeds, lookups resume on every handle. With nothing to repair,
// Refill only calls fill. A guard's Fill goes through it.
//
// It returns fill's error, one of [Filter.AddBatch], or [ErrLost] if Redis went back
// again during the fill.
func (f *Filter[K]) Refill(ctx context.Context, fill func(context.Context) error) error {
	var fillErr error
	filled := false
	err := f.onCurrent(ctx, func(v *view[K]) error {
		if filled { // another filter was pushed meanwhile, and this fill says nothing about it
			return nil
		}
		return f.store.refill(ctx, v.history, func() error {
			fillErr = fill(ctx)
			filled = true
			return fillErr
		})
	})
	return cmp.Or(fillErr, err)
}

// onCurrent calls work, and again whenever the filter turns out to have been replaced.
func (f *Filter[K]) onCurrent(ctx context.Context, work func(*view[K]) error) (err error) {
	defer nameError(&err, f.store.name)
	for {
		v := f.view.Load()
		err := work(v)
		if !errors.Is(err, ErrLost) {
			return err
		}
		next, err := f.store.successor(ctx, v.generation, err)
		if err != nil {
			return err
		}
		moved, err := newView[K](next)
		if err != nil {
			return err
		}
		f.view.CompareAndSwap(v, moved)
	}
}

// nameError puts the filter's name in front of *err, unless that is nil.
func nameError(err *error, name string) {
	if *err != nil {
		*err = fmt.Errorf("redis filter %q: %w", name, *err)
	}
}
