package guard

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/guava"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/scalable"
)

const capacity, rate = 20_000, 1e-9

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newShared(t *testing.T) *mmap.Shared[int] {
	f := must(mmap.CreateShared[int](filepath.Join(t.TempDir(), "keys.blf"), capacity, rate))
	t.Cleanup(func() { f.Close() })
	return f
}

func TestLocalFiltersUnderChurn(t *testing.T) {
	kinds := map[string]func() Filter[int]{
		"blocked":    func() Filter[int] { return Local(must(blocked.New[int](capacity, rate))) },
		"concurrent": func() Filter[int] { return Local(must(concurrent.New[int](capacity, rate))) },
		"scalable":   func() Filter[int] { return Local(must(scalable.New[int](100, rate))) },
		"counting":   func() Filter[int] { return Local(must(counting.New[int](capacity, rate))) },
	}
	if mem.CanMap {
		kinds["shared"] = func() Filter[int] { return Local(newShared(t)) }
	}
	for name, newFilter := range kinds {
		t.Run(name, func(t *testing.T) { churn(t, newFilter) })
	}
}

// churn writes, reads and deletes rows from several goroutines through rebuilds.
func churn(t *testing.T, newFilter func() Filter[int]) {
	ctx, db := t.Context(), newTable()
	g := filled(t, newFilter(), db)
	var lastKey atomic.Int64
	for range 10 {
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for range 25 {
					key := int(lastKey.Add(1))
					wantError(t, g.Write(ctx, key, db.insert(key)), nil)
					wantRow(t, g, key)
					if key%3 == 0 {
						wantError(t, g.Delete(ctx, key, db.remove(key)), nil)
						wantNoRow(t, g, key)
					}
				}
			})
		}
		wantError(t, g.Rebuild(ctx, newFilter(), db.source), nil)
		writers.Wait()
		for key := range db.keys {
			wantRow(t, g, key)
		}
	}
	before := db.queries.Load()
	for key := -100; key < 0; key++ {
		wantNoRow(t, g, key)
	}
	wantQueries(t, db, before)
}

// oneAtATime is a filter that counts the calls that overlap another.
type oneAtATime struct {
	*blocked.Filter[int]
	inside, overlaps atomic.Int64
}

func (f *oneAtATime) visit() {
	if f.inside.Add(1) > 1 {
		f.overlaps.Add(1)
	}
	runtime.Gosched()
	f.inside.Add(-1)
}

func (f *oneAtATime) Contains(key int) bool { f.visit(); return f.Filter.Contains(key) }
func (f *oneAtATime) AddBatch(keys []int)   { f.visit(); f.Filter.AddBatch(keys) }

func TestUnknownFilterGetsALock(t *testing.T) {
	f := &oneAtATime{Filter: must(blocked.New[int](capacity, rate))}
	g := filled(t, Local(f), newTable())
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for key := range 100 {
				wantError(t, g.Write(t.Context(), key, func(context.Context) error { return nil }), nil)
				wantNoRow(t, g, -1)
			}
		})
	}
	if callers.Wait(); f.overlaps.Load() > 0 {
		t.Errorf("%d calls overlapped", f.overlaps.Load())
	}
}

func TestClosedSharedFileRefusesWritesAndPassesLookups(t *testing.T) {
	if !mem.CanMap {
		t.Skip("this system maps no files")
	}
	db, f := newTable(1), newShared(t)
	g := filled(t, Local(f), db)
	testenv.Check(t, f.Close())
	wantError(t, g.Write(t.Context(), 2, db.insert(2)), mmap.ErrClosed)
	wantRow(t, g, 1)
	wantNoRow(t, g, 2)
}

func TestGuavaFilterTakesWrites(t *testing.T) {
	g := New(Local(must(guava.New(guava.UTF8(), capacity, rate))), echo)
	g.SetTrusted(true)
	testenv.Check(t, g.Write(t.Context(), "a", func(context.Context) error { return nil }))
	for key, want := range map[string]error{"a": nil, "b": ErrNotFound} {
		_, err := g.Get(t.Context(), key)
		wantError(t, err, want)
	}
}

// echo finds a row for every key.
func echo(_ context.Context, key string) (string, error) { return key, nil }

func TestReadOnlyFilterGuardsAndRefusesWrites(t *testing.T) {
	db, f := newTable(1), must(blocked.New[int](capacity, rate))
	f.Add(1)
	path := filepath.Join(t.TempDir(), "keys.blf")
	testenv.Check(t, mmap.Save(path, f))
	reader := must(mmap.Open[int](path))
	defer reader.Close()
	g := New(Local(reader), db.load)
	wantError(t, g.Fill(t.Context(), db.source), ErrReadOnly)
	g.SetTrusted(true)
	wantError(t, g.Write(t.Context(), 2, db.insert(2)), ErrReadOnly)
	wantRow(t, g, 1)
	wantNoRow(t, g, 2)
	wantQueries(t, db, 1)
}

func TestDeleteBetweenTwoWritesThatOverlapARebuild(t *testing.T) {
	newFilter := func() Filter[int] { return Local(must(counting.New[int](capacity, rate))) }
	db := newTable()
	g := filled(t, newFilter(), db)
	testenv.Check(t, g.Write(t.Context(), 1, func(ctx context.Context) error {
		testenv.Check(t, g.Write(ctx, 1, func(ctx context.Context) error {
			return errors.Join(g.Rebuild(ctx, newFilter(), db.source), db.insert(1)(ctx))
		}))
		return errors.Join(g.Delete(ctx, 1, db.remove(1)), db.insert(1)(ctx))
	}))
	wantRow(t, g, 1)
}

func TestCountingFilterForgetsDeletedRows(t *testing.T) {
	db := newTable(1, 2)
	g := filled(t, Local(must(counting.New[int](capacity, rate))), db)
	testenv.Check(t, g.Delete(t.Context(), 1, db.remove(1)))
	wantNoRow(t, g, 1)
	wantQueries(t, db, 0)
	wantRow(t, g, 2)
}

// "a" is a false positive that shares every counter with the row "A", so that
// removing it from a filter that was never given it would hide that row.
func TestDeleteRemovesOnlyKeysThatWereAdded(t *testing.T) {
	type scene struct {
		*Guard[string, string]
		fill, rebuild func()
	}
	deleteRow := func(s scene, during func(), deleted bool, err error) {
		del := func(context.Context) (bool, error) {
			during()
			return deleted, err
		}
		wantError(t, s.Delete(t.Context(), "a", del), err)
	}
	for name, play := range map[string]func(scene){
		"there was no row":      func(s scene) { s.fill(); deleteRow(s, func() {}, false, nil) },
		"the delete failed":     func(s scene) { s.fill(); deleteRow(s, func() {}, true, errDown) },
		"a fill overtook it":    func(s scene) { deleteRow(s, s.fill, true, nil) },
		"a rebuild overtook it": func(s scene) { s.fill(); deleteRow(s, s.rebuild, true, nil) },
		"a bulk load and its fill overtook it": func(s scene) {
			s.SetTrusted(true)
			deleteRow(s, func() { s.SetTrusted(false); s.fill(); s.SetTrusted(true) }, true, nil)
		},
	} {
		newFilter := func() Filter[string] { return Local(must(counting.New[string](10, rate, blocked.IgnoreCase()))) }
		source := func(_ context.Context, add func(string) error) error { return add("A") }
		g := New(newFilter(), echo)
		play(scene{
			Guard:   g,
			fill:    func() { testenv.Check(t, g.Fill(t.Context(), source)) },
			rebuild: func() { testenv.Check(t, g.Rebuild(t.Context(), newFilter(), source)) },
		})
		if _, err := g.Get(t.Context(), "A"); errors.Is(err, ErrNotFound) {
			t.Errorf("%s: a row was hidden", name)
		}
	}
}
