package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Source calls add, from one goroutine at a time, with the key of every row
// that was committed before the Source was called. So it must start its query
// when called, and not read from a replica that lags.
type Source[K any] func(ctx context.Context, add func(K) error) error

// ErrBulkLoad means that a [Guard.Rebuild] may have missed rows, since it
// overlapped a time when [Guard.SetTrusted] was cleared.
var ErrBulkLoad = errors.New("it overlapped a bulk load, so the old filter stays")

// Fill adds the source's keys to the filter, and then starts to trust it,
// unless [Guard.SetTrusted] forbids that. Requests and writes go on meanwhile.
//
// It also repairs a redisfilter.Filter that has lost adds, for every instance.
//
// It returns an error of the source, the context or the filter, such as [ErrReadOnly].
func (g *Guard[K, V]) Fill(ctx context.Context, source Source[K]) error {
	g.filling.Lock()
	defer g.filling.Unlock()
	before := g.current.Load()
	var err error
	if filter, ok := before.filter.(refiller); ok {
		err = filter.Refill(ctx, func(ctx context.Context) error {
			g.mu.Lock()
			inFlight := g.inFlight()
			g.mu.Unlock()
			return addAll(ctx, inFlight, source, before.filter)
		})
	} else {
		err = addAll(ctx, nil, source, before.filter)
	}
	if err != nil {
		return fmt.Errorf("guard: fill: %w", err)
	}
	return g.install(before)
}

// A refiller is a filter that can lose adds, and must know when it has them all again.
type refiller interface {
	Refill(ctx context.Context, fill func(context.Context) error) error
}

// inFlight returns the keys of unfinished writes, whose rows a source may miss. The
// caller holds mu.
func (g *Guard[K, V]) inFlight() (keys []K) {
	for key, writes := range g.writing {
		// Once for each write, since a delete between two takes one add back.
		keys = append(keys, slices.Repeat([]K{key}, writes)...)
	}
	return keys
}

// Rebuild fills next from the source and puts it in the place of the present
// filter, which serves until then and stays if Rebuild fails. No key is missed
// whose [Guard.Write] overlaps the rebuild.
//
// It returns [ErrBulkLoad], or an error of the source, the context or next, such as [ErrReadOnly].
func (g *Guard[K, V]) Rebuild(ctx context.Context, next Filter[K], source Source[K]) error {
	g.filling.Lock()
	defer g.filling.Unlock()

	g.mu.Lock()
	g.next = next
	before := g.current.Load()
	inFlight := g.inFlight()
	g.mu.Unlock()

	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.next = nil
	}()

	if err := addAll(ctx, inFlight, source, next); err != nil {
		return fmt.Errorf("guard: rebuild: %w", err)
	}
	return g.install(before)
}

// install ends a fill or rebuild. before is the guard's state at its start.
func (g *Guard[K, V]) install(before *generation[K]) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := *g.current.Load()
	// The source may have missed rows that arrived during a suspension.
	complete := !before.suspended && before.suspensions == now.suspensions
	if g.next != nil {
		if now.trusted && !complete {
			return fmt.Errorf("guard: rebuild: %w", ErrBulkLoad)
		}
		now.filter, g.next = g.next, nil
	}
	now.trusted = now.trusted || complete
	g.current.Store(&now)
	return nil
}

// SetTrusted says whether the filter holds the key of every row. Set it in
// place of [Guard.Fill] when another instance has filled a shared filter.
//
// Once it is cleared, every request passes through until it is set again: no fill
// or rebuild does that. So to load rows behind the guard's back, clear it, load
// them, call Fill, and set it if that succeeded.
func (g *Guard[K, V]) SetTrusted(trusted bool) {
	g.loads.outdateAll()
	g.mu.Lock()
	defer g.mu.Unlock()
	now := *g.current.Load()
	now.trusted, now.suspended = trusted, !trusted
	if now.suspended {
		now.suspensions++
	}
	g.current.Store(&now)
}

// fillBatch is how many keys are added at once. It keeps a remote filter's round trips few.
const fillBatch = 4096

// addAll adds inFlight to filter, and then all the keys of source.
func addAll[K any](ctx context.Context, inFlight []K, source Source[K], filter Filter[K]) error {
	if len(inFlight) > 0 {
		if err := filter.AddBatch(ctx, inFlight); err != nil {
			return err
		}
	}
	batch := make([]K, 0, fillBatch)
	var failure error // kept, since a source may drop what add returns
	flush := func() {
		if failure == nil {
			failure = ctx.Err()
		}
		if failure == nil {
			failure = filter.AddBatch(ctx, batch)
		}
		batch = batch[:0]
	}
	err := source(ctx, func(key K) error {
		batch = append(batch, key)
		if len(batch) == fillBatch {
			flush()
		}
		return failure
	})
	if err != nil {
		return err
	}
	flush()
	return failure
}
