package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// flights merges concurrent loads of a key. Unlike x/sync/singleflight it takes
// typed keys, and cancels a load that nobody waits for.
type flights[K comparable, V any] struct {
	load Loader[K, V]

	mu   sync.Mutex       // guards open
	open map[K]*flight[V] // the loads that a caller may still join
}

// flight is one load.
type flight[V any] struct {
	cancel  context.CancelFunc
	waiters int // guarded by flights.mu

	done  chan struct{} // closed once value and err are set
	value V
	err   error
}

// get loads a key, or joins a load of it. otherWriters says that rows may be written
// without a call of outdate, as by another process.
func (fs *flights[K, V]) get(ctx context.Context, key K, otherWriters bool) (V, error) {
	value, started, err := fs.await(ctx, key)
	if otherWriters && !started && errors.Is(err, ErrNotFound) {
		// That load is older than this call, and some other process may have
		// written the row between the two. Any load open now began later.
		value, _, err = fs.await(ctx, key)
	}
	return value, err
}

// await waits for the key's open load, which it starts if there is none.
func (fs *flights[K, V]) await(ctx context.Context, key K) (value V, started bool, err error) {
	if err := ctx.Err(); err != nil {
		return value, false, err
	}
	fs.mu.Lock()
	f := fs.open[key]
	started = f == nil
	if started {
		loadCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		f = &flight[V]{cancel: cancel, done: make(chan struct{})}
		fs.open[key] = f
		go fs.run(loadCtx, key, f)
	}
	f.waiters++
	fs.mu.Unlock()

	select {
	case <-f.done:
		return f.value, started, f.err
	case <-ctx.Done():
	}
	if started {
		// Otherwise a stream of new callers could keep a hung load alive forever.
		fs.closeToNewcomers(key, f)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.waiters--
	if f.waiters == 0 {
		f.cancel()
	}
	return value, started, ctx.Err()
}

var errLoaderExited = errors.New("guard: the loader ended its goroutine")

func (fs *flights[K, V]) run(ctx context.Context, key K, f *flight[V]) {
	defer func() {
		// On this goroutine no handler of the caller's could catch a panic.
		if cause := recover(); cause != nil {
			f.err = fmt.Errorf("guard: the loader panicked: %v\n%s", cause, debug.Stack())
		}
		fs.closeToNewcomers(key, f)
		close(f.done)
		f.cancel()
	}()
	f.err = errLoaderExited // stays if the loader calls runtime.Goexit
	f.value, f.err = fs.load(ctx, key)
}

func (fs *flights[K, V]) closeToNewcomers(key K, f *flight[V]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.open[key] == f {
		delete(fs.open, key)
	}
}

// outdate makes later callers load these keys afresh.
func (fs *flights[K, V]) outdate(keys ...K) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, key := range keys {
		delete(fs.open, key)
	}
}

func (fs *flights[K, V]) outdateAll() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	clear(fs.open)
}
