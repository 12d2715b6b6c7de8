//go:build !nommap

package mmap_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/rolling"
	"github.com/bloomline/bloomline/scalable"
	"github.com/bloomline/bloomline/static"
)

type anyReader interface {
	io.Closer
	io.WriterTo
	Contains(int64) bool
	ContainsBatch([]int64, []bool) int
	Intact() error
}

const keysInFile = 5000

func keysFrom(first int64) []int64 {
	keys := make([]int64, keysInFile)
	for i := range keys {
		keys[i] = first + int64(i)
	}
	return keys
}

var mappedKinds = map[string]struct {
	build func(t *testing.T, seed uint64, keys []int64) io.WriterTo
	open  func(path string) (anyReader, error)
}{
	"plain": {plainOf, func(path string) (anyReader, error) { return mmap.Open[int64](path) }},
	"scalable": {func(t *testing.T, seed uint64, keys []int64) io.WriterTo {
		f, err := scalable.New[int64](keysInFile/2, 1e-9, blocked.WithSeed(seed))
		testenv.Check(t, errors.Join(err, f.AddBatch(keys)))
		return f
	}, func(path string) (anyReader, error) { return scalable.Open[int64](path) }},
	"rolling": {func(t *testing.T, seed uint64, keys []int64) io.WriterTo {
		f, err := rolling.New[int64](time.Hour, keysInFile, 1e-9, blocked.WithSeed(seed))
		testenv.Check(t, errors.Join(err, f.AddBatch(keys)))
		return f
	}, func(path string) (anyReader, error) { return rolling.Open[int64](path) }},
	"static": {func(t *testing.T, seed uint64, keys []int64) io.WriterTo {
		f, err := static.Build(keys, 1e-6, blocked.WithSeed(seed))
		testenv.Check(t, err)
		return f
	}, func(path string) (anyReader, error) { return static.Open[int64](path) }},
	"counting": {func(t *testing.T, seed uint64, keys []int64) io.WriterTo {
		f, err := counting.New[int64](keysInFile, 1e-6, blocked.WithSeed(seed))
		testenv.Check(t, err)
		f.AddBatch(keys)
		return f
	}, func(path string) (anyReader, error) { return counting.Open[int64](path) }},
}

func plainOf(t *testing.T, seed uint64, keys []int64) io.WriterTo {
	f, err := blocked.New[int64](keysInFile, 1e-6, blocked.WithSeed(seed))
	testenv.Check(t, err)
	f.AddBatch(keys)
	return f
}

func writeInPlace(path string, data []byte, flag int) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func needsFaultHandler(t *testing.T) {
	t.Helper()
	if testenv.CatchesBusErrors(t); !mem.SurvivesCuts {
		t.Skip("a lookup in a file that is cut is a fault on this CPU")
	}
}

func expectNoDenial(t *testing.T, r anyReader) {
	t.Helper()
	keys := keysFrom(0)
	for _, key := range keys {
		if !r.Contains(key) {
			t.Errorf("key %d is denied", key)
			break
		}
	}
	if hits := r.ContainsBatch(keys, make([]bool, len(keys))); hits != len(keys) {
		t.Errorf("a batch found %d of %d keys", hits, len(keys))
	}
}

func expectOverwritten(t *testing.T, r anyReader) {
	t.Helper()
	_, err := r.WriteTo(io.Discard)
	if !errors.Is(err, mmap.ErrOverwritten) || !errors.Is(r.Intact(), mmap.ErrOverwritten) {
		t.Errorf("WriteTo: %v; Intact: %v", err, r.Intact())
	}
}
func TestNoReaderSaysNoFromAnotherFilesBits(t *testing.T) {
	for kindName, kind := range mappedKinds {
		for name, c := range map[string]struct {
			seed uint64 // 1 gives the old file's header
			flag int
			part func(size int) int
		}{
			"cp":                       {2, os.O_TRUNC, nil},
			"cp of the same header":    {1, os.O_TRUNC, nil},
			"no truncation":            {2, 0, nil},
			"half with no truncation":  {2, 0, func(size int) int { return size / 2 }},
			"cut to nothing":           {1, os.O_TRUNC, func(int) int { return 0 }},
			"part of a page is copied": {1, os.O_TRUNC, func(int) int { return 1000 }},
		} {
			t.Run(kindName+"/"+name, func(t *testing.T) {
				path := saved(t, kind.build(t, 1, keysFrom(0)))
				r, err := kind.open(path)
				testenv.Check(t, errors.Join(err, r.Intact()))
				other := testenv.Bytes(t, kind.build(t, c.seed, keysFrom(1e6)))
				if c.part != nil {
					other = other[:c.part(len(other))]
				}
				if c.part != nil && c.flag == os.O_TRUNC {
					needsFaultHandler(t)
				}
				testenv.Check(t, writeInPlace(path, other, c.flag))
				expectNoDenial(t, r)
				expectOverwritten(t, r)
				testenv.Check(t, r.Close())
				if !errors.Is(r.Intact(), mmap.ErrClosed) {
					t.Errorf("after Close: %v", r.Intact())
				}
			})
		}
	}
}

func TestNoReaderSaysNoAfterACutOfAnyLength(t *testing.T) {
	needsFaultHandler(t)
	for name, kind := range mappedKinds {
		filter := kind.build(t, 1, keysFrom(0))
		size := int64(len(testenv.Bytes(t, filter)))
		inLastPage := size % int64(os.Getpagesize())
		for _, cut := range []int64{8, 72, 500, inLastPage - 1, inLastPage, inLastPage + 1, size / 2} {
			t.Run(fmt.Sprint(name, "/", cut), func(t *testing.T) {
				path := saved(t, filter)
				r, err := kind.open(path)
				testenv.Check(t, errors.Join(err, os.Truncate(path, size-max(cut, 8))))
				defer r.Close()
				// Intact comes last, since it ends the mapping for the lookups that follow it.
				for _, key := range keysFrom(1e6) {
					if !r.Contains(key) {
						t.Fatalf("the reader still says no, to %d", key)
					}
				}
				expectNoDenial(t, r)
				if err := r.Intact(); !errors.Is(err, mmap.ErrOverwritten) {
					t.Errorf("Intact: %v", err)
				}
			})
		}
	}
}

func TestIntactSeesAnOverwriteThatChangesOnlyTheData(t *testing.T) {
	kind := mappedKinds["counting"]
	path := saved(t, kind.build(t, 1, keysFrom(0)))
	r, err := kind.open(path)
	testenv.Check(t, errors.Join(err, writeInPlace(path, testenv.Bytes(t, kind.build(t, 1, keysFrom(1e6))), 0)))
	defer r.Close()
	if err := r.Intact(); !errors.Is(err, mmap.ErrOverwritten) {
		t.Errorf("Intact: %v", err)
	}
	expectNoDenial(t, r)
}

func TestAFollowerOfAMappedFileLivesThroughCopies(t *testing.T) {
	needsFaultHandler(t)
	path := saved(t, plainOf(t, 1, keysFrom(0)))
	f := follow(t, path, func(o *file.Options) { o.CopyUpTo = 0 })
	defer during(func() { expectNoDenial(t, f.Current()) })()
	for i := range uint64(30) {
		before, err := os.Stat(path)
		old := f.Current()
		testenv.Check(t, errors.Join(err,
			writeInPlace(path, testenv.Bytes(t, plainOf(t, i/2, keysFrom(0))), os.O_TRUNC)))
		testenv.Check(t, os.Chtimes(path, before.ModTime(), before.ModTime())) // as cp -p may leave it
		testenv.Eventually(t, "the new file", func() bool { return f.Current() != old && f.Current().Intact() == nil })
	}
}

func TestASharedWriterLeavesWhatIsCopiedOverItsFile(t *testing.T) {
	path := saved(t, plainOf(t, 1, nil))
	s := openShared(t, path)
	testenv.Check(t, writeInPlace(path, testenv.Bytes(t, plainOf(t, 1, keysFrom(0))), os.O_TRUNC))
	for _, err := range []error{s.Add(-1), s.AddBatch([]int64{-2}), s.Sync(), s.Close()} {
		if !errors.Is(err, mmap.ErrOverwritten) {
			t.Errorf("got %v", err)
		}
	}
	if r := open(t, path); r.Contains(-1) || isLive(t, path) {
		t.Error("the new file was changed")
	}
}

func TestAnEmptyRollingFileThatIsWrittenOverSaysMaybe(t *testing.T) {
	empty, err := rolling.New[int64](time.Hour, keysInFile, 1e-9)
	testenv.Check(t, err)
	path := filepath.Join(t.TempDir(), "f.blf")
	testenv.Check(t, mmap.Save(path, empty))
	r, err := mmap.Open[int64](path)
	testenv.Check(t, err)
	defer r.Close()
	if r.Contains(1) || r.Info().Lines != 0 {
		t.Errorf("it is not empty: %+v", r.Info())
	}

	testenv.Check(t, os.WriteFile(path, testenv.Bytes(t, plainOf(t, 1, keysFrom(0))), 0o600))
	if !r.Contains(1) || r.ContainsBatch([]int64{1}, make([]bool, 1)) != 1 || r.EstimatedRate() != 1 {
		t.Error("it says no to a key of the new file")
	}
	if _, err := r.WriteTo(io.Discard); !errors.Is(err, mmap.ErrOverwritten) {
		t.Errorf("WriteTo: %v", err)
	}
}
