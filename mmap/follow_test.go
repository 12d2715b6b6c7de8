package mmap_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

type follower struct {
	*mmap.Follower[*mmap.Reader[int64]]
	last atomic.Pointer[error]
}

func follow(t *testing.T, path string, opts ...mmap.Option) *follower {
	t.Helper()
	f := new(follower)
	opts = append(opts, mmap.PollEvery(time.Millisecond), mmap.OnReload(func(err error) { f.last.Store(&err) }))
	var err error
	f.Follower, err = mmap.Follow(path, mmap.Open[int64], opts...)
	testenv.Check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *follower) awaitKey(t *testing.T, key int64) {
	t.Helper()
	testenv.Eventually(t, "a key of the new file", func() bool { return f.Current().Contains(key) })
}

// during runs check over and over in another goroutine until stop is called.
func during(check func()) (stop func()) {
	var done atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for !done.Load() {
			check()
			runtime.Gosched()
		}
	})
	return func() {
		done.Store(true)
		running.Wait()
	}
}

// answersRightly checks a file that has key 0 and never has key -1.
func answersRightly(t *testing.T, r *mmap.Reader[int64]) {
	if !r.Contains(0) || r.Contains(-1) {
		t.Error("an answer of neither file")
	}
}

func TestBadReplacementsLeaveTheOldFileAnswering(t *testing.T) {
	path := saved(t, holding(t, 1000, 0, 1))
	f := follow(t, path)
	defer during(func() { answersRightly(t, f.Current()) })()
	damaged := testenv.Bytes(t, holding(t, 1000, 2))
	damaged[200] ^= 1
	for i, c := range []struct {
		replace func() error
		want    error
	}{
		{func() error { return mmap.Save(path, bytes.NewReader(damaged)) }, mmap.ErrChecksum},
		{func() error { return mmap.Save(path, bytes.NewReader(nil)) }, mmap.ErrTruncated},
		{func() error {
			// Windows refuses while the follower has the file open for a look.
			testenv.Eventually(t, "the removal", func() bool { return os.Remove(path) == nil })
			return nil
		}, fs.ErrNotExist},
		{func() error { return os.WriteFile(path, []byte("<html>"), 0o600) }, mmap.ErrMagic},
	} {
		testenv.Check(t, c.replace())
		testenv.Eventually(t, "a report", func() bool {
			err := f.last.Load()
			return err != nil && errors.Is(*err, c.want)
		})
		if !f.Current().Contains(int64(i+1)) || !errors.Is(f.Reload(), c.want) {
			t.Errorf("case %d: the old file is gone, or Reload hides the cause", i)
		}
		testenv.Check(t, mmap.Save(path, holding(t, 1000, 0, int64(i+2))))
		f.awaitKey(t, int64(i+2))
	}
}

func TestWritingOverAFollowedFileDoesNoHarm(t *testing.T) {
	path := saved(t, holding(t, 100_000, 0))
	f := follow(t, path)
	defer during(func() { answersRightly(t, f.Current()) })()
	for key := int64(1); key <= 20; key++ {
		testenv.Check(t, os.WriteFile(path, testenv.Bytes(t, holding(t, 100_000, 0, key)), 0o600))
		f.awaitKey(t, key)
	}
}

func TestFollowNeedsAGoodFileToStartAndEndsOnClose(t *testing.T) {
	if _, err := mmap.Follow(saved(t, bytes.NewReader(nil)), mmap.Open[int64]); !errors.Is(err, mmap.ErrTruncated) {
		t.Errorf("Follow of an empty file: %v", err)
	}
	f := follow(t, saved(t, holding(t, 10)))
	testenv.Check(t, f.Close())
	if !f.Current().Contains(1) || !errors.Is(f.Reload(), mmap.ErrClosed) {
		t.Error("a closed follower said no, or reloaded")
	}
}

func TestOnlyMuchMemoryIsWorthACollection(t *testing.T) {
	forced := func() uint32 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.NumForcedGC
	}
	mem.Collect()
	path := saved(t, holding(t, 100, 0))
	f, before := follow(t, path), forced()
	for key := range int64(10) {
		testenv.Check(t, mmap.Save(path, holding(t, 100, key)))
		f.awaitKey(t, key)
	}
	if n := forced() - before; n > 1 { // an earlier test's may end late
		t.Errorf("10 reloads of a small file forced %d collections", n)
	}
	before = forced()
	mem.Dropped(1 << 30)
	testenv.Eventually(t, "a collection", func() bool { return forced() > before })
}

func TestFollowMapsAFileThatItCannotCopy(t *testing.T) {
	first := saved(t, holding(t, 10, 0))
	f, err := mmap.Follow(first, func(path string, opts ...mmap.Option) (*mmap.Reader[int64], error) {
		if file.Collect(opts).CopyUpTo > 0 {
			return nil, mmap.ErrTooLarge
		}
		return mmap.Open[int64](path, opts...)
	})
	testenv.Check(t, err)
	answersRightly(t, f.Current())
	testenv.Check(t, f.Close())
}

func TestAReplacementThatWouldMissMembersIsRefused(t *testing.T) {
	plain, folded, hex := blocked.WithSeed(1), blocked.IgnoreCase(), blocked.HexKeys()
	for name, c := range map[string]struct {
		old, next blocked.Option
		want      error
	}{
		"text to hex":      {plain, hex, mmap.ErrKeyKind},
		"hex to text":      {hex, plain, mmap.ErrKeyKind},
		"case now kept":    {folded, plain, mmap.ErrKeyKind},
		"case now ignored": {plain, folded, nil},
	} {
		old, errOld := blocked.New[string](10, 1e-9, c.old)
		next, errNext := blocked.New[string](10, 1e-9, c.next)
		testenv.Check(t, errors.Join(errOld, errNext))
		old.Add("member")
		path := saved(t, old)
		f, err := mmap.Follow(path, mmap.Open[string], mmap.PollEvery(time.Hour))
		testenv.Check(t, errors.Join(err, mmap.Save(path, next)))
		for range 2 {
			if err := f.Reload(); !errors.Is(err, c.want) || f.Current().Contains("member") != (c.want != nil) {
				t.Errorf("%s: %v", name, err)
			}
		}
		testenv.Check(t, f.Close())
	}
}
