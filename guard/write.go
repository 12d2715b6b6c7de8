package guard

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// doubtPeriod is how long a failed write is still taken to be in flight: a
// database may commit a statement after its client has timed out.
const doubtPeriod = 5 * time.Minute

// Write adds key to the filter and then calls write, which must store the row
// and commit it before it returns. If the add fails, write is not called.
//
// It returns write's error, or the filter's, such as [ErrReadOnly].
func (g *Guard[K, V]) Write(ctx context.Context, key K, write func(context.Context) error) error {
	return g.WriteBatch(ctx, []K{key}, write)
}

// WriteBatch is [Guard.Write] for a transaction that stores several rows. It has the same errors.
func (g *Guard[K, V]) WriteBatch(ctx context.Context, keys []K, write func(context.Context) error) error {
	keys = slices.Clone(keys) // kept past the call when the write fails
	for _, filter := range g.beginWrite(keys) {
		if err := filter.AddBatch(ctx, keys); err != nil {
			g.endWrite(keys)
			return fmt.Errorf("guard: add to the filter: %w", err)
		}
	}
	committed := false
	defer func() {
		g.loads.outdate(keys...)
		if committed {
			g.endWrite(keys)
		} else {
			time.AfterFunc(doubtPeriod, func() { g.endWrite(keys) })
		}
	}()
	err := write(ctx)
	committed = err == nil
	return err
}

// beginWrite returns the filters that must get the keys. A rebuild that starts
// later finds them in g.writing.
func (g *Guard[K, V]) beginWrite(keys []K) []Filter[K] {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, key := range keys {
		g.writing[key]++
	}
	filters := []Filter[K]{g.current.Load().filter}
	if g.next != nil {
		filters = append(filters, g.next)
	}
	return filters
}

func (g *Guard[K, V]) endWrite(keys []K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, key := range keys {
		g.writing[key]--
		if g.writing[key] == 0 {
			delete(g.writing, key)
		}
	}
}

// Delete calls del, which must delete the key's row, commit, and report whether
// there was one. A counting filter then forgets the key; any other filter keeps
// it until the next rebuild. The only error is del's.
func (g *Guard[K, V]) Delete(ctx context.Context, key K, del func(context.Context) (deleted bool, err error)) error {
	defer g.loads.outdate(key)
	before := g.current.Load()
	deleted, err := del(ctx)
	if err != nil || !deleted {
		return err
	}
	// Removing a key that was never added can make others vanish, and only a
	// filter that was complete throughout is sure to have had this one.
	complete := before.trusted && g.current.Load() == before
	if filter, ok := before.filter.(local[K]); ok && filter.remove != nil && complete {
		filter.remove(key)
	}
	return nil
}
