package mmap_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func TestFromBytesAnswersAtAnyAlignment(t *testing.T) {
	keys := make([]uint64, 1000)
	for i := range keys {
		keys[i] = uint64(i)
	}
	for _, rate := range []float64{0.01, 1e-6} {
		f, err := blocked.New[uint64](1000, rate)
		testenv.Check(t, err)
		f.AddBatch(keys)
		file := testenv.Bytes(t, f)
		for shift := range 17 {
			data := append(make([]byte, shift, shift+len(file)), file...)[shift:]
			r, err := mmap.FromBytes[uint64](data)
			testenv.Check(t, err)
			if r.ContainsBatch(keys, make([]bool, len(keys))) != len(keys) || !r.Contains(7) ||
				r.EstimatedCount() != f.EstimatedCount() || string(testenv.Bytes(t, r)) != string(file) {
				t.Fatalf("shifted by %d, the filter differs", shift)
			}
			clear(data)
			if copied := r.Contains(7); copied && (shift%8 == 0 || runtime.GOARCH == "amd64") {
				t.Errorf("shifted by %d, the bytes were copied", shift)
			}
		}
	}
}

func TestFromBytesRefusesDamage(t *testing.T) {
	f, err := blocked.New[uint64](1000, 0.01)
	testenv.Check(t, err)
	file := string(testenv.Bytes(t, f))
	flipped := file[:200] + "\x01" + file[201:]
	for data, want := range map[string]error{
		"": mmap.ErrTruncated, "text": mmap.ErrMagic,
		file[:68]: mmap.ErrTruncated, file[:len(file)-1]: mmap.ErrTruncated,
		file + file: mmap.ErrMalformed, flipped: mmap.ErrChecksum,
	} {
		if _, err := mmap.FromBytes[uint64]([]byte(data)); !errors.Is(err, want) {
			t.Errorf("%d bytes: %v, want %v", len(data), err, want)
		}
	}
	if _, err := mmap.FromBytes[string]([]byte(file)); !errors.Is(err, mmap.ErrKeyKind) {
		t.Errorf("integers as text: %v", err)
	}
	_, err = mmap.FromBytes[uint64]([]byte(flipped), mmap.SkipVerify())
	testenv.Check(t, err)
}
