package mmap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

const (
	defaultInterval = 250 * time.Millisecond
	// retryInterval is for failures that pass by themselves, such as a lack of memory.
	retryInterval = 10 * time.Second
	// followCopyLimit is the size up to which a followed file is copied, so
	// that it goes on answering during a cp or a download over it.
	followCopyLimit = 256 << 20
)

// PollEvery sets how often Follow looks at the path. The default is 250 ms.
func PollEvery(interval time.Duration) Option {
	return func(o *file.Options) { o.Interval = interval }
}

// OnReload has Follow call report after each change that it finds: with nil when
// the new file is answering, and with the cause when it is not. By
// default failures go to log/slog. report must not call the Follower's Close.
func OnReload(report func(error)) Option {
	return func(o *file.Options) { o.OnReload = report }
}

// Follower holds the latest good file at a path.
type Follower[T io.Closer] struct {
	current atomic.Pointer[T]
	path    string
	open    func(string, ...Option) (T, error)
	opts    []Option

	stop    chan struct{} // closed by Close
	polling sync.WaitGroup

	mu      sync.Mutex   // guards the rest, and makes reloads take turns
	seen    file.Stamp   // of the last file tried, good or bad
	retryAt time.Time    // when to try a bad one again; zero if it was good
	size    uint64       // of the current file
	hashing file.Hashing // of the current file
	closed  bool
}

// Follow opens path with an Open, such as Open[string] for a filter of any kind
// or blocklist.Open, and opens it again whenever it changes. A damaged, empty or
// missing replacement leaves the old file answering. So does one that would miss
// members, with ErrKeyKind: it has another kind of key, or no longer ignores case.
//
// Sealed files up to 256 MiB are held in private memory, so writing over them in
// place does no harm. Larger and live ones are mapped, unless open always copies:
// written over, they say "maybe" until the new file is whole.
// If T has a method Inherit(previous T), each new value gets that call before it answers.
//
// Its errors are those of the first call of open. Later ones go to [OnReload].
func Follow[T io.Closer](path string, open func(string, ...Option) (T, error), opts ...Option) (*Follower[T], error) {
	f := &Follower[T]{path: path, open: open, opts: slices.Clone(opts), stop: make(chan struct{})}
	if err := f.load(file.StampOf(path)); err != nil {
		return nil, err
	}
	f.seen.Orphan = false // so that an orphaned file is a change, which the first poll reports
	o := file.Collect(opts)
	if o.Interval <= 0 {
		o.Interval = defaultInterval
	}
	if o.OnReload == nil {
		o.OnReload = logFailure
	}
	f.polling.Go(func() { f.poll(o.Interval, o.OnReload) })
	return f, nil
}

func logFailure(err error) {
	if err != nil {
		slog.Warn("bloomline: a reload failed", "error", err)
	}
}

// Current returns the latest good file, with no lock. Call it for each lookup or
// batch. The result goes on answering after it is replaced, and is freed once
// nobody holds it, so do not close it.
func (f *Follower[T]) Current() T { return *f.current.Load() }

// Reload opens the path again now, without waiting for the next poll.
//
// It returns an error of the open function, ErrKeyKind as described at [Follow], or ErrClosed.
// It returns [fs.ErrNotExist] if the path is a bind mount of a file that has been replaced.
// The error also matches ErrOverwritten if the old file can no longer answer.
func (f *Follower[T]) Reload() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return ErrClosed
	}
	return f.reload(file.StampOf(f.path))
}

// reload is load, with an error that says what is answering now.
func (f *Follower[T]) reload(stamp file.Stamp) error {
	err := f.load(stamp)
	if err == nil && stamp.Orphan {
		err = fmt.Errorf("%s: %w: it was replaced outside a mount of that one file; mount its folder",
			f.path, fs.ErrNotExist)
	}
	if err == nil {
		return nil
	}
	if f.overwritten() {
		return fmt.Errorf("no file is answering: %w; and the old one: %w", err, ErrOverwritten)
	}
	return fmt.Errorf("still answering from the old file: %w", err)
}

func (f *Follower[T]) overwritten() bool {
	current, ok := io.Closer(f.Current()).(interface{ Intact() error })
	return ok && errors.Is(current.Intact(), ErrOverwritten)
}

// load opens the path, and makes the result current. The stamp must be from before the
// call, so that a change during the open is seen by the next poll.
func (f *Follower[T]) load(stamp file.Stamp) error {
	copySmall := func(o *file.Options) {
		// A live file may be sealed before the open and live again before the next
		// look, which would see no change. A copy would then miss every new key.
		if !stamp.Live() {
			o.CopyUpTo = followCopyLimit
		}
	}
	var hashing file.Hashing
	sameKeys := func(o *file.Options) {
		o.Accept = func(h file.Header) error {
			hashing = h.Hashing
			if f.current.Load() == nil {
				return nil
			}
			return h.Replaces(f.hashing)
		}
	}
	opts := append([]Option{copySmall, sameKeys}, f.opts...)
	next, err := f.open(f.path, opts...)
	if errors.Is(err, ErrTooLarge) {
		next, err = f.open(f.path, opts[1:]...) // a mapping may fit where a copy does not
	}
	f.seen, f.retryAt = stamp, time.Time{}
	if err != nil {
		f.retryAt = time.Now().Add(retryInterval)
		return err
	}
	if heir, ok := io.Closer(next).(interface{ Inherit(previous T) }); ok && f.current.Load() != nil {
		heir.Inherit(f.Current())
	}
	// Closing the old one would change the answers of lookups that are under way.
	f.current.Store(&next)
	mem.Dropped(f.size)
	f.size, f.hashing = stamp.Size(), hashing
	return nil
}

func (f *Follower[T]) poll(interval time.Duration, report func(error)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-f.stop:
			return
		case <-ticker.C:
			if news, err := f.reloadIfNeeded(); news {
				report(err)
			}
		}
	}
}

// reloadIfNeeded reloads if the path has changed, or a retry is due. It says whether there
// is news to report, which there is not when a retry fails again.
func (f *Follower[T]) reloadIfNeeded() (news bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	stamp := file.StampOf(f.path)
	lastFailed := !f.retryAt.IsZero()
	// `cp -p` of the same bytes leaves the stamp as it was, but still ends the mapping.
	changed := !stamp.Same(f.seen) || !lastFailed && f.overwritten()
	retryIsDue := lastFailed && !time.Now().Before(f.retryAt)
	if !changed && !retryIsDue {
		return false, nil
	}
	err = f.reload(stamp)
	return changed || err == nil, err
}

// Close stops following, and closes the current file. It returns the error of that file's Close.
func (f *Follower[T]) Close() error {
	f.mu.Lock()
	wasClosed := f.closed
	f.closed = true
	f.mu.Unlock()
	if wasClosed {
		return nil
	}
	close(f.stop)
	f.polling.Wait()
	return f.Current().Close()
}
