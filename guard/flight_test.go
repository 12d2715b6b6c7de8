package guard

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// slow answers a second after it has read the database.
func slow(db *table) Loader[int, int] {
	return func(ctx context.Context, key int) (int, error) {
		value, err := db.load(ctx, key)
		select {
		case <-time.After(time.Second):
			return value, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func TestConcurrentLoadsBecomeOne(t *testing.T) {
	for filter, queriesForNoRow := range map[*Filter[int]]int64{
		new(Local(must(concurrent.New[int](capacity, rate)))): 1,
		// With a shared filter, those who joined the first load share a second.
		new(Filter[int](newTable())): 2,
	} {
		synctest.Test(t, func(t *testing.T) {
			db := newTable(1)
			g := New(*filter, slow(db))
			var callers sync.WaitGroup
			for range 100 {
				callers.Go(func() { wantRow(t, g, 1) })
			}
			callers.Wait()
			wantQueries(t, db, 1)

			for range 100 {
				callers.Go(func() { wantNoRow(t, g, 2) })
			}
			callers.Wait()
			wantQueries(t, db, 1+queriesForNoRow)
		})
	}
}

func TestCancellationFailsOnlyItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable(1)
		g := New(newTable(), slow(db))
		ctx, cancel := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		callers.Go(func() {
			_, err := g.Get(ctx, 1)
			wantError(t, err, context.Canceled)
		})
		synctest.Wait()
		callers.Go(func() { wantRow(t, g, 1) })
		synctest.Wait()
		cancel()
		callers.Wait()
		wantQueries(t, db, 1)
	})
}

func TestHungLoadIsLeftBehindAndCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung, released atomic.Bool
		g := New(newTable(), func(ctx context.Context, key int) (int, error) {
			if !hung.Swap(true) {
				<-ctx.Done()
				released.Store(true)
			}
			return -key, ctx.Err()
		})
		for _, patience := range []time.Duration{time.Second, 3 * time.Second} {
			go func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_, err := g.Get(ctx, 1)
				wantError(t, err, context.DeadlineExceeded)
			}()
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		wantRow(t, g, 1)
		if released.Load() {
			t.Error("cancelled while a caller waited")
		}
		time.Sleep(2 * time.Second)
		if !released.Load() {
			t.Error("not cancelled after the last caller left")
		}
	})
}

func TestOlderLoadDoesNotHideARow(t *testing.T) {
	for _, writer := range []string{"this instance", "another instance"} {
		t.Run(writer, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, filter := newTable(), newTable(1)
				g := New(filter, slow(db))
				g.SetTrusted(true)
				var early sync.WaitGroup
				early.Go(func() { wantNoRow(t, g, 1) })
				synctest.Wait()
				through := g
				if writer == "another instance" {
					through = New(filter, db.load)
				}
				testenv.Check(t, through.Write(t.Context(), 1, db.insert(1)))
				wantRow(t, g, 1)
				early.Wait()
			})
		})
	}
}

func TestOlderLoadDoesNotHideABulkLoadedRow(t *testing.T) {
	for _, finished := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			db := newTable()
			g := New(Local(must(concurrent.New[int](capacity, rate))), slow(db))
			g.SetTrusted(false)
			var early sync.WaitGroup
			early.Go(func() { wantNoRow(t, g, 1) })
			synctest.Wait()
			testenv.Check(t, db.insert(1)(t.Context()))
			if finished {
				testenv.Check(t, g.Fill(t.Context(), db.source))
				g.SetTrusted(true)
			}
			wantRow(t, g, 1)
			early.Wait()
		})
	}
}

func TestCallerAfterAChangeSeesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTable(1)
		g := New(newTable(), slow(db))
		var early sync.WaitGroup
		early.Go(func() { wantRow(t, g, 1) })
		synctest.Wait()
		testenv.Check(t, g.Write(t.Context(), 1, db.insert(1))) // an update
		early.Go(func() { wantRow(t, g, 1) })
		synctest.Wait()
		wantQueries(t, db, 2)
		testenv.Check(t, g.Delete(t.Context(), 1, db.remove(1)))
		wantNoRow(t, g, 1)
		early.Wait()
	})
}

func TestLoaderThatDoesNotReturn(t *testing.T) {
	for want, die := range map[string]func(){"panicked: boom": func() { panic("boom") }, "goroutine": runtime.Goexit} {
		g := New(newTable(), func(context.Context, int) (int, error) { die(); return 0, nil })
		if _, err := g.Get(t.Context(), 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
