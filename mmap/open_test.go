package mmap_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

// holding returns a filter that can be told from others by its keys.
func holding(t testing.TB, capacity uint64, keys ...int64) *blocked.Filter[int64] {
	t.Helper()
	f, err := blocked.New[int64](capacity, 1e-6)
	testenv.Check(t, err)
	f.AddBatch(keys)
	return f
}

func saved(t testing.TB, src io.WriterTo) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keys.blf")
	testenv.Check(t, mmap.Save(path, src))
	return path
}

func open(t testing.TB, path string, opts ...mmap.Option) *mmap.Reader[int64] {
	t.Helper()
	r, err := mmap.Open[int64](path, opts...)
	testenv.Check(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func TestGoldenFileOpens(t *testing.T) {
	r := open(t, "../blocked/testdata/integer-v1.blf")
	for key := int64(-100); key < 1000; key++ {
		if r.Contains(key) != (key < 100) {
			t.Errorf("wrong about %d", key)
		}
	}
}

func TestSaveWritesWhatWriteToDoes(t *testing.T) {
	f := holding(t, 1_000_000, 1, 2, 3)
	path := saved(t, f)
	stored, err := os.ReadFile(path)
	testenv.Check(t, err)
	r := open(t, path)
	if !bytes.Equal(stored, testenv.Bytes(t, f)) || !bytes.Equal(stored, testenv.Bytes(t, r)) ||
		r.Info() != f.Info() || r.EstimatedCount() != 3 {
		t.Error("the file differs from the filter")
	}
}

func TestEachKindOfDamageHasItsOwnError(t *testing.T) {
	good := testenv.Bytes(t, holding(t, 100, 1, 2, 3))
	path, tried := filepath.Join(t.TempDir(), "damaged.blf"), 0
	expect := func(damaged []byte, want error) {
		t.Helper()
		tried++
		testenv.Check(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, damaged, 0o600)))
		_, openErr := mmap.Open[int64](path)
		_, readErr := blocked.Read[int64](bytes.NewReader(damaged))
		for _, kind := range []error{
			mmap.ErrMagic, mmap.ErrVersion, mmap.ErrKind, mmap.ErrKeyKind,
			mmap.ErrTruncated, mmap.ErrChecksum, mmap.ErrMalformed,
		} {
			if errors.Is(openErr, kind) != errors.Is(want, kind) || errors.Is(readErr, kind) != errors.Is(want, kind) {
				t.Fatalf("file %d: got %v and %v, want %v", tried, openErr, readErr, want)
			}
		}
		if !strings.Contains(openErr.Error(), path) {
			t.Fatalf("%q does not name the file", openErr)
		}
	}
	for at := range good {
		expect(good[:at], mmap.ErrTruncated)
		for _, flip := range []byte{0x02, 0x80, 0xff} {
			damaged, want := bytes.Clone(good), mmap.ErrChecksum
			damaged[at] ^= flip
			if at < 8 {
				want = mmap.ErrMagic
			} else if at < 10 {
				want = mmap.ErrVersion
			}
			expect(damaged, want)
		}
	}
	expect([]byte("198.51.100.7\n"), mmap.ErrMagic)
	addresses, err := blocked.New[netip.Addr](1, 0.1)
	testenv.Check(t, err)
	expect(testenv.Bytes(t, addresses), mmap.ErrKeyKind)

	forge := func(kind file.Kind, lines int, sections ...[]byte) []byte {
		var buf bytes.Buffer
		header := file.Header{Kind: kind, Hashing: file.Hashing{Keys: file.Int}, Lines: lines, Capacity: 1, Rate: 0.1}
		_, err := file.Write(&buf, header, sections)
		testenv.Check(t, err)
		return buf.Bytes()
	}
	block := make([]byte, 64)
	expect(forge(file.Blocklist, 1, block), mmap.ErrKind)
	for _, impossible := range [][]byte{
		forge(file.Filter, 0, block), forge(file.Filter, 200, block),
		forge(file.Filter, 1), forge(file.Filter, 1, nil), forge(file.Filter, 1, block[:63]),
	} {
		expect(impossible, mmap.ErrMalformed)
	}
	t.Logf("%d damaged files", tried)

	testenv.Check(t, os.WriteFile(path, append(good, 0), 0o600))
	if _, err := mmap.Open[int64](path); !errors.Is(err, mmap.ErrMalformed) {
		t.Errorf("a byte too many: %v", err)
	}
	if _, err := mmap.Open[int64](path + ".none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file: %v", err)
	}
}

func TestEveryPieceOfALargeFileIsVerifiedUnlessSkipped(t *testing.T) {
	good := testenv.Bytes(t, holding(t, 2_000_000, 1))
	for at := 1 << 20; at < len(good); at += 2 << 20 {
		damaged := bytes.Clone(good)
		damaged[at] ^= 1
		path := saved(t, bytes.NewReader(damaged))
		if _, err := mmap.Open[int64](path); !errors.Is(err, mmap.ErrChecksum) {
			t.Errorf("byte %d: %v", at, err)
		}
		if !open(t, path, mmap.SkipVerify()).Contains(1) {
			t.Error("the unverified file lacks its key")
		}
	}
}

func TestFailedSaveLeavesOnlyTheOldFile(t *testing.T) {
	path := saved(t, holding(t, 10, 1))
	closed := holding(t, 10, 2)
	closed.Close()
	if err := mmap.Save(path, closed); !errors.Is(err, mmap.ErrClosed) {
		t.Errorf("Save of a closed filter: %v", err)
	}
	if err := mmap.Save(filepath.Dir(path), holding(t, 10)); err == nil {
		t.Error("Save replaced a folder")
	}
	aloneWith(t, path, 1)
}

// aloneWith checks that a file has a key, and its folder nothing else.
func aloneWith(t *testing.T, path string, key int64) {
	t.Helper()
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || !open(t, path).Contains(key) {
		t.Errorf("the folder has %v, or the file lacks %d", entries, key)
	}
}
