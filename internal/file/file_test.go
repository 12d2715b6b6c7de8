package file

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

var testHeader = Header{Scalable, Hashing{Keys: Text, IgnoreCase: true, Seed: 7}, 2, 1000, 0.01, 5, 0}

type contents [][]byte

func (c contents) WriteTo(w io.Writer) (int64, error) { return Write(w, testHeader, c) }

// forged returns a file's start with one section of any size, and good checksums.
func forged(t testing.TB, size uint64) []byte {
	raw := testenv.Bytes(t, contents{nil})
	le.PutUint64(raw[64:], size)
	return reseal(raw)
}

func reseal(raw []byte) []byte {
	if len(raw) >= 64 {
		le.PutUint64(raw[48:], xxh3.Hash(raw[64:min(len(raw), 64+8*int(le.Uint16(raw[14:])))]))
		le.PutUint64(raw[56:], xxh3.Hash(raw[:56]))
	}
	return raw
}

type writeSizes []int

func (s *writeSizes) Write(b []byte) (int, error) {
	*s = append(*s, len(b))
	return len(b), nil
}

func TestSectionsRoundTripAligned(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for _, last := range []int{0, 1, pieceSize - 257, pieceSize - 256, pieceSize - 255, 2*pieceSize + 3} {
		want := contents{[]byte("abc"), nil, bytes.Repeat([]byte{1}, 64), bytes.Repeat([]byte{2}, last)}
		testenv.Check(t, disk.Replace(path, want))
		opened, err := Open(path)
		testenv.Check(t, err)
		read, err := Read(iotest.HalfReader(bytes.NewReader(testenv.Bytes(t, want))))
		testenv.Check(t, err)
		for _, f := range []*File{opened, read} {
			if f.Header != testHeader || f.Live || !slices.EqualFunc(f.Sections, want, bytes.Equal) {
				t.Errorf("a last section of %d bytes did not come back", last)
			}
			testenv.Check(t, f.Region.Close())
		}
	}
}

func TestWritesAreWholeHugePages(t *testing.T) {
	var sizes writeSizes
	n, err := contents{make([]byte, 2*pieceSize)}.WriteTo(&sizes)
	want := writeSizes{pieceSize, pieceSize, 128, 8}
	if err != nil || !slices.Equal(sizes, want) || n != 2*pieceSize+136 {
		t.Errorf("wrote %d bytes as %v, %v", n, sizes, err)
	}
}

func TestLyingSizeIsRefusedBeforeAllocating(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for size, want := range map[uint64]error{
		1 << 20: ErrTruncated, 1 << 33: ErrTruncated, 1 << 55: ErrTruncated,
		1 << 56: ErrMalformed, 1<<64 - 1: ErrMalformed,
	} {
		raw := forged(t, size)
		testenv.Check(t, os.WriteFile(path, raw, 0o600))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, readErr := Read(bytes.NewReader(raw))
		_, openErr := Open(path)
		runtime.ReadMemStats(&after)
		// Trying to take 2^55 bytes outside the heap would give another error.
		taken := after.TotalAlloc - before.TotalAlloc
		if !errors.Is(readErr, want) || !errors.Is(openErr, want) || taken > 64<<10 {
			t.Errorf("size %d: %v; %v; after taking %d bytes", size, readErr, openErr, taken)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(testenv.Bytes(f, contents{[]byte("abc"), make([]byte, 64)}))
	f.Add(forged(f, 1<<40))
	f.Add(le.AppendUint64(forged(f, 0)[:128], liveMark))
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, raw := range [][]byte{raw, reseal(bytes.Clone(raw))} {
			got, err := Read(bytes.NewReader(raw))
			if err != nil {
				known := []error{ErrMagic, ErrVersion, ErrTruncated, ErrChecksum, ErrMalformed}
				if !slices.ContainsFunc(known, func(k error) bool { return errors.Is(err, k) }) {
					t.Fatal(err)
				}
				continue
			}
			var again bytes.Buffer
			_, err = Write(&again, got.Header, got.Sections)
			if err != nil || again.Len() > len(raw) || !bytes.Equal(again.Bytes()[:48], raw[:48]) {
				t.Fatalf("an accepted file is written differently: %v", err)
			}
		}
	})
}
