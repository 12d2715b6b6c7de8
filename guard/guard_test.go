package guard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

var errDown = errors.New("down")

// table is a set of keys. It plays the database, and also a filter with no
// false positives, behind which no missing add can hide.
type table struct {
	mu      sync.Mutex
	keys    map[int]bool
	down    atomic.Bool
	queries atomic.Int64
}

func newTable(keys ...int) *table {
	t := &table{keys: map[int]bool{}}
	for _, key := range keys {
		t.keys[key] = true
	}
	return t
}

func (t *table) Contains(_ context.Context, key int) (bool, error) {
	if t.down.Load() {
		return false, errDown
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.keys[key], nil
}

func (t *table) AddBatch(_ context.Context, keys []int) error {
	if t.down.Load() {
		return errDown
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range keys {
		t.keys[key] = true
	}
	return nil
}

func (t *table) load(ctx context.Context, key int) (int, error) {
	t.queries.Add(1)
	found, err := t.Contains(ctx, key)
	if err == nil && !found {
		err = ErrNotFound
	}
	return -key, err
}

// source lists a snapshot, as a database's query does.
func (t *table) source(_ context.Context, add func(int) error) error {
	t.mu.Lock()
	keys := slices.Collect(maps.Keys(t.keys))
	t.mu.Unlock()
	for _, key := range keys {
		if err := add(key); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) insert(keys ...int) func(context.Context) error {
	return func(ctx context.Context) error { return t.AddBatch(ctx, keys) }
}

func (t *table) remove(key int) func(context.Context) (bool, error) {
	return func(context.Context) (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		had := t.keys[key]
		delete(t.keys, key)
		return had, nil
	}
}

func filled(t *testing.T, filter Filter[int], db *table) *Guard[int, int] {
	t.Helper()
	g := New(filter, db.load)
	testenv.Check(t, g.Fill(t.Context(), db.source))
	return g
}

func wantRow(t *testing.T, g *Guard[int, int], key int) {
	t.Helper()
	if value, err := g.Get(t.Context(), key); err != nil || value != -key {
		t.Errorf("Get(%d) = %d, %v; want its row", key, value, err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func wantNoRow(t *testing.T, g *Guard[int, int], key int) {
	t.Helper()
	_, err := g.Get(t.Context(), key)
	wantError(t, err, ErrNotFound)
}

func wantQueries(t *testing.T, db *table, want int64) {
	t.Helper()
	if got := db.queries.Load(); got != want {
		t.Errorf("%d queries, want %d", got, want)
	}
}

func TestEachRequestIsCountedByItsPath(t *testing.T) {
	const row, falsePositive, absent = 1, 2, 3
	db, filter := newTable(row), newTable(falsePositive)
	g := New(filter, db.load)
	wantRow(t, g, row)
	wantNoRow(t, g, absent)
	wantQueries(t, db, 2)

	testenv.Check(t, g.Fill(t.Context(), db.source))
	for range 4 {
		wantNoRow(t, g, absent)
	}
	wantQueries(t, db, 2)
	wantRow(t, g, row)
	wantRow(t, g, row)
	wantNoRow(t, g, falsePositive)
	wantQueries(t, db, 5)

	filter.down.Store(true)
	wantRow(t, g, row)
	want := Stats{Stopped: 4, Passed: 3, InVain: 1, Unfiltered: 2, FilterErrors: 1}
	if got := g.Stats(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFailedAddKeepsTheRowUnwritten(t *testing.T) {
	db, filter := newTable(), newTable()
	g := filled(t, filter, db)
	filter.down.Store(true)
	wantError(t, g.Write(t.Context(), 1, db.insert(1)), errDown)
	if len(db.keys) != 0 || len(g.writing) != 0 {
		t.Errorf("rows %v, writes in flight %v", db.keys, g.writing)
	}
}

func TestIncompleteFillIsNotTrusted(t *testing.T) {
	db := newTable()
	for key := range 3 * fillBatch {
		db.keys[key] = true
	}
	for name, spoil := range map[string]func(filter *table, cancel func()) error{
		"source fails": func(*table, func()) error { return errDown },
		"cancelled":    func(_ *table, cancel func()) error { cancel(); return nil },
		"add fails":    func(filter *table, _ func()) error { filter.down.Store(true); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			attempt := func(fill func(context.Context, Source[int]) error, filter *table) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				err := fill(ctx, func(_ context.Context, add func(int) error) error {
					if err := spoil(filter, cancel); err != nil {
						return err
					}
					for key := range fillBatch {
						_ = add(key) // a careless source
					}
					filter.down.Store(false)
					return nil
				})
				if err == nil {
					t.Error("no error")
				}
			}
			first, next := newTable(), newTable()
			g := New(first, db.load)
			attempt(g.Fill, first)
			wantRow(t, g, 2*fillBatch)

			testenv.Check(t, g.Fill(t.Context(), db.source))
			attempt(func(ctx context.Context, s Source[int]) error { return g.Rebuild(ctx, next, s) }, next)
			wantRow(t, g, 2*fillBatch)
			next.down.Store(true) // no longer written to
			testenv.Check(t, g.Write(t.Context(), -1, db.insert(-1)))
		})
	}
}

func TestWritesThatOverlapARebuild(t *testing.T) {
	ctx, db := t.Context(), newTable()
	g := filled(t, newTable(), db)

	// The whole rebuild falls between the add and the commit.
	testenv.Check(t, g.WriteBatch(ctx, []int{1, 2}, func(ctx context.Context) error {
		testenv.Check(t, g.Rebuild(ctx, newTable(), db.source))
		return db.insert(1, 2)(ctx)
	}))
	wantRow(t, g, 1)
	wantRow(t, g, 2)

	// The whole write falls between the source's snapshot and the switch.
	testenv.Check(t, g.Rebuild(ctx, newTable(), func(ctx context.Context, add func(int) error) error {
		testenv.Check(t, db.source(ctx, add))
		testenv.Check(t, g.Write(ctx, 3, db.insert(3)))
		wantRow(t, g, 3)
		return nil
	}))
	wantRow(t, g, 3)
	if len(g.writing) != 0 {
		t.Errorf("writes still in flight: %v", g.writing)
	}
}

// A periodic fill or rebuild takes its snapshot before a bulk load commits.
func TestBulkLoadOverlapsAFill(t *testing.T) {
	for name, fill := range map[string]func(*Guard[int, int], Source[int]) error{
		"fill":    func(g *Guard[int, int], s Source[int]) error { return g.Fill(t.Context(), s) },
		"rebuild": func(g *Guard[int, int], s Source[int]) error { return g.Rebuild(t.Context(), newTable(), s) },
	} {
		for _, beginsFirst := range []string{"load", "fill"} {
			t.Run(name+", "+beginsFirst+" first", func(t *testing.T) {
				db := newTable()
				g := filled(t, newTable(), db)
				if beginsFirst == "load" {
					g.SetTrusted(false)
				}
				testenv.Check(t, fill(g, func(ctx context.Context, add func(int) error) error {
					if beginsFirst == "fill" {
						g.SetTrusted(false)
					}
					return db.source(ctx, add)
				}))
				testenv.Check(t, db.insert(1)(t.Context()))
				wantRow(t, g, 1)

				testenv.Check(t, g.Fill(t.Context(), db.source))
				g.SetTrusted(true)
				testenv.Check(t, fill(g, db.source))
				wantRow(t, g, 1)
				wantNoRow(t, g, 2)
				wantQueries(t, db, 2)
			})
		}
	}
}

// The load's keys go straight to the old filter, so only that one earns the trust.
func TestRebuildThatOutlastsABulkLoad(t *testing.T) {
	db, filter := newTable(), newTable()
	g := filled(t, filter, db)
	err := g.Rebuild(t.Context(), newTable(), func(ctx context.Context, add func(int) error) error {
		err := db.source(ctx, add)
		g.SetTrusted(false)
		defer g.SetTrusted(true)
		return errors.Join(err, db.insert(1)(ctx), filter.insert(1)(ctx))
	})
	if err == nil {
		t.Error("the rebuild passed for complete")
	}
	wantRow(t, g, 1)
	wantNoRow(t, g, 2)
	wantQueries(t, db, 1)
}

func TestWriteThatCommitsAfterItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, db := t.Context(), newTable()
		g := filled(t, newTable(), db)
		wantError(t, g.Write(ctx, 1, func(context.Context) error { return errDown }), errDown)
		testenv.Check(t, g.Rebuild(ctx, newTable(), db.source))
		testenv.Check(t, db.insert(1)(ctx))
		wantRow(t, g, 1)

		time.Sleep(doubtPeriod)
		synctest.Wait()
		if len(g.writing) != 0 {
			t.Errorf("failed writes pile up: %v", g.writing)
		}
	})
}
