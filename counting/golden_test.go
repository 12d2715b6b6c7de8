package counting_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// crowded returns a filter with stuck counters, blocks of over 64 keys, and the
// damage that wrong removals do.
func crowded(t *testing.T) *counting.Filter[int] {
	f := newFilter[int](t, 200, 1e-4)
	f.AddBatch(span(0, 200))
	f.AddBatch(span(0, 20))
	for range 20 {
		f.Add(1)
	}
	for range 12 {
		f.Add(2) // 14 times in all
	}
	for key := range 30_000 {
		f.Remove(-1 - key)
	}
	return f
}

// changeCrowded adds and removes more, and then empties the filter but for a few keys.
func changeCrowded(f *counting.Filter[int]) {
	f.AddBatch(span(200, 260))
	f.Add(2)
	for key := range 2000 {
		f.Remove(-100_000 - key)
	}
	for range 3 {
		f.RemoveBatch(span(0, 230), make([]bool, 230))
	}
}

func readFile(t *testing.T, path string) *counting.Filter[int] {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	f, err := counting.Read[int](bytes.NewReader(data))
	testenv.Check(t, err)
	return f
}

// The last release with version 1 wrote its two files, after crowded and after changeCrowded.
func TestBothVersionsHoldTheSameCounters(t *testing.T) {
	current := testenv.Golden(t, "testdata/crowded-v2.blf", crowded(t))
	changed := testenv.Bytes(t, readFile(t, "testdata/crowded-changed-v1.blf"))
	for name, f := range map[string]*counting.Filter[int]{
		"a new filter": crowded(t),
		"version 1":    readFile(t, "testdata/crowded-v1.blf"),
		"version 2":    readFile(t, "testdata/crowded-v2.blf"),
	} {
		if !bytes.Equal(testenv.Bytes(t, f), current) {
			t.Errorf("%s does not write the golden file", name)
		}
		changeCrowded(f)
		if !bytes.Equal(testenv.Bytes(t, f), changed) || !f.Contains(1) || !f.Contains(2) {
			t.Errorf("%s does not change as version 1 did", name)
		}
	}
	if version := binary.LittleEndian.Uint16(current[8:]); version != 2 {
		t.Errorf("older releases would not refuse a file of version %d as too new", version)
	}
}

func TestOpenLeavesEitherVersionAsItIs(t *testing.T) {
	for _, path := range []string{"testdata/crowded-v1.blf", "testdata/crowded-v2.blf"} {
		data, err := os.ReadFile(path)
		testenv.Check(t, err)
		r, err := counting.Open[int](path)
		testenv.Check(t, err)
		if !bytes.Equal(testenv.Bytes(t, r), data) || len(data)-int(r.Info().Bytes) != 136 {
			t.Errorf("%s of %d bytes is not written back the same, or is not %+v", path, len(data), r.Info())
		}
		if !bytes.Equal(testenv.Bytes(t, r.Plain()), testenv.Bytes(t, crowded(t).Plain())) {
			t.Errorf("%s has other bits", path)
		}
		testenv.Check(t, r.Close())
	}
}
