//go:build unix && !nommap

package mmap_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func openShared(t *testing.T, path string) *mmap.Shared[int64] {
	t.Helper()
	s, err := mmap.OpenShared[int64](path)
	testenv.Check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func isLive(t *testing.T, path string) bool {
	t.Helper()
	f, err := file.Open(path)
	testenv.Check(t, err)
	defer f.Region.Close()
	return f.Live
}

func TestAZeroSharedIsClosed(t *testing.T) {
	var s mmap.Shared[int64]
	for _, err := range []error{s.Add(1), s.AddBatch([]int64{1}), s.Sync()} {
		if !errors.Is(err, mmap.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
	testenv.Check(t, s.Close())
}

func TestLastWriterSeals(t *testing.T) {
	path := saved(t, holding(t, 1000, 1))
	reader, first, second := open(t, path), openShared(t, path), openShared(t, path)
	testenv.Check(t, errors.Join(first.Add(2), second.AddBatch([]int64{3}), first.Sync()))
	if !first.Contains(3) || !second.Contains(2) || !reader.Contains(2) {
		t.Error("a key is not shared")
	}
	testenv.Check(t, first.Close())
	if err := mmap.Save(path, holding(t, 10)); !errors.Is(err, mmap.ErrInUse) || !isLive(t, path) {
		t.Errorf("with one writer left, Save gave %v, or the file is sealed", err)
	}
	if !errors.Is(first.Add(4), mmap.ErrClosed) || !errors.Is(first.AddBatch(nil), mmap.ErrClosed) ||
		!errors.Is(first.Sync(), mmap.ErrClosed) || reader.Contains(4) {
		t.Error("a closed writer went on")
	}
	testenv.Check(t, second.Close())
	if _, err := mmap.OpenShared[string](path); !errors.Is(err, mmap.ErrKeyKind) || isLive(t, path) {
		t.Errorf("another key kind gave %v, or the file is still live", err)
	}
	aloneWith(t, path, 3)
}

func TestGoldenLiveFileOpens(t *testing.T) {
	path := saved(t, holding(t, 10))
	testenv.Check(t, openShared(t, path).Add(42))
	live, err := os.Open(path)
	testenv.Check(t, err)
	defer live.Close()
	const golden = "testdata/live-v1.blf"
	testenv.Golden(t, golden, live)
	if r := open(t, golden); !isLive(t, golden) || !r.Contains(42) || r.Contains(43) {
		t.Error("the stored live file reads wrongly")
	}
}

func TestWritersNeverSealDamage(t *testing.T) {
	raw := testenv.Bytes(t, holding(t, 10_000))
	raw[500] ^= 1
	path := filepath.Join(t.TempDir(), "damaged.blf")
	testenv.Check(t, os.WriteFile(path, raw, 0o600))
	if _, err := mmap.OpenShared[int64](path); !errors.Is(err, mmap.ErrChecksum) {
		t.Errorf("OpenShared of a damaged file: %v", err)
	}
	testenv.CatchesBusErrors(t)
	path = saved(t, holding(t, 10_000))
	s := openShared(t, path)
	testenv.Check(t, os.Truncate(path, 100))
	if !errors.Is(s.Sync(), mmap.ErrTruncated) || !errors.Is(s.Close(), mmap.ErrTruncated) {
		t.Error("a file that was cut under its writer went unreported")
	}
}

func TestWritersReportAFileThatIsGone(t *testing.T) {
	path := saved(t, holding(t, 10))
	s := openShared(t, path)
	testenv.Check(t, errors.Join(os.Rename(path, path+".moved"), s.Add(1), s.Sync()))
	testenv.Check(t, os.Rename(saved(t, holding(t, 10)), path+".moved"))
	if !errors.Is(s.Sync(), fs.ErrNotExist) || !errors.Is(s.Close(), fs.ErrNotExist) {
		t.Error("keys went to a deleted file unreported")
	}
}

func TestWritersReportAReplacedFileThatHasAnotherName(t *testing.T) {
	path := saved(t, holding(t, 10))
	t.Chdir(filepath.Dir(path))
	s := openShared(t, filepath.Base(path))
	t.Chdir(t.TempDir())
	testenv.Check(t, errors.Join(os.Link(path, path+".backup"), s.Add(1), s.Sync()))
	testenv.Check(t, os.Rename(saved(t, holding(t, 10)), path))
	if !errors.Is(s.Sync(), fs.ErrNotExist) || !errors.Is(s.Close(), fs.ErrNotExist) {
		t.Error("keys went to a replaced file unreported")
	}
	if isLive(t, path+".backup") {
		t.Error("the file was not sealed")
	}
}

func TestOneOfManyCreates(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.blf")
	var creators sync.WaitGroup
	for key := range int64(8) {
		creators.Go(func() {
			s, err := mmap.CreateShared[int64](path, 1000, 1e-6)
			if err == nil {
				err = errors.Join(s.Add(key), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	creators.Wait()
	_, otherSize := mmap.CreateShared[int64](path, 2000, 1e-6)
	_, otherSeed := mmap.CreateShared[int64](path, 1000, 1e-6, blocked.WithSeed(1))
	if !errors.Is(otherSize, blocked.ErrMismatch) || !errors.Is(otherSeed, blocked.ErrMismatch) || isLive(t, path) {
		t.Errorf("got %v and %v, or the file is live", otherSize, otherSeed)
	}
	for key := range int64(8) {
		aloneWith(t, path, key)
	}
}

func TestOpenWhileWritersComeAndGo(t *testing.T) {
	path := saved(t, holding(t, 200_000, 0))
	var next atomic.Int64
	write := func() {
		s, err := mmap.OpenShared[int64](path)
		if err == nil {
			err = errors.Join(s.Add(next.Add(1)), s.Close())
		}
		if err != nil {
			t.Error(err)
			next.Add(1)
		}
	}
	copied := func(o *file.Options) { o.CopyUpTo = 1 << 30 }
	opens := 0
	for writers := int64(1); writers <= 2; writers++ {
		defer during(write)()
		for ; next.Load() < 40*writers; opens += 2 {
			for _, opts := range [][]mmap.Option{nil, {copied}} {
				// The helper would keep every reader, and its addresses, to the end.
				r, err := mmap.Open[int64](path, opts...)
				testenv.Check(t, err)
				answersRightly(t, r)
				r.Close()
			}
		}
	}
	t.Logf("%d opens beside 80 writers", opens)
}

func TestCloseUnderAddsLosesNoneSilently(t *testing.T) {
	races := 300
	if testing.Short() {
		races = 10
	}
	for range races {
		path := saved(t, holding(t, 50_000, 0))
		s, r := openShared(t, path), open(t, path)
		var acknowledged atomic.Int64
		stop := during(func() {
			for range 100 {
				if next := acknowledged.Load() + 1; s.Add(next) == nil {
					acknowledged.Store(next)
				}
				if !s.Contains(0) || !r.Contains(0) {
					t.Error("a false negative")
				}
			}
		})
		for acknowledged.Load() == 0 {
			runtime.Gosched()
		}
		testenv.Check(t, errors.Join(r.Close(), s.Close()))
		stop()
		expectKeysUpTo(t, open(t, path), acknowledged.Load())
	}
}

func expectKeysUpTo(t *testing.T, r *mmap.Reader[int64], last int64) {
	t.Helper()
	for key := range last + 1 {
		if !r.Contains(key) {
			t.Fatalf("%d was acknowledged and lost", key)
		}
	}
}

func TestFollowerMapsAFileThatTurnsLive(t *testing.T) {
	path := saved(t, holding(t, 1000))
	f, s := follow(t, path), openShared(t, path)
	testenv.Check(t, s.Add(1))
	f.awaitKey(t, 1)
	mapped := f.Current()
	if testenv.Check(t, s.Add(2)); !mapped.Contains(2) {
		t.Error("the follower has a copy of a live file")
	}
	testenv.Check(t, s.Close())
	testenv.Eventually(t, "the sealed file", func() bool { return f.Current() != mapped })
	if testenv.Check(t, os.Truncate(path, 0)); !f.Current().Contains(2) {
		t.Error("the sealed file lacks a key")
	}
}

func TestFollowerKeepsUpWhenWritersChangeDuringItsOpen(t *testing.T) {
	path := saved(t, holding(t, 1000))
	writer := openShared(t, path)
	betweenWriters := func(path string, opts ...mmap.Option) (*mmap.Reader[int64], error) {
		testenv.Check(t, writer.Close())
		defer func() { writer = openShared(t, path) }()
		return mmap.Open[int64](path, opts...)
	}
	f, err := mmap.Follow(path, betweenWriters)
	testenv.Check(t, err)
	defer f.Close()
	testenv.Check(t, writer.Add(1))
	testenv.Eventually(t, "the new writer's key", func() bool { return f.Current().Contains(1) })
}

func TestSaveKeepsPermissionsAndLinks(t *testing.T) {
	for _, mode := range []os.FileMode{0o600, 0o444, 0o666} {
		path, link := saved(t, holding(t, 10)), filepath.Join(t.TempDir(), "link")
		testenv.Check(t, errors.Join(os.Chmod(path, mode), os.Symlink(path, link), mmap.Save(link, holding(t, 10, 1))))
		if info, err := os.Stat(path); err != nil || info.Mode() != mode {
			t.Errorf("mode %v became %v, %v", mode, info, err)
		}
		testenv.Check(t, errors.Join(os.Remove(path), mmap.Save(link, holding(t, 10, 2))))
		aloneWith(t, path, 2)
	}
}
