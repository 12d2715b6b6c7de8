package scalable_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/scalable"
)

func newFilter(t *testing.T, capacity uint64, rate float64) *scalable.Filter[int] {
	f, err := scalable.New[int](capacity, rate, blocked.WithSeed(1))
	testenv.Check(t, err)
	return f
}

func sequence(from, n int) []int {
	keys := make([]int, n)
	for i := range keys {
		keys[i] = from + i
	}
	return keys
}

func TestRateAfterGrowingTenThousandFold(t *testing.T) {
	capacity, probes := 30, 1_000_000
	if testing.Short() {
		capacity, probes = 2, 50_000
	}
	for _, rate := range []float64{0.1, 0.01, 0.001} {
		f := newFilter(t, uint64(capacity), rate)
		// The worst moment: 14 layers, all full.
		keys := sequence(0, capacity*(1<<14-1))
		testenv.Check(t, f.AddBatch(keys))
		found := make([]bool, max(len(keys), probes))
		if hits := f.ContainsBatch(keys, found); hits != len(keys) {
			t.Fatalf("%d of %d keys are lost", len(keys)-hits, len(keys))
		}
		measured := float64(f.ContainsBatch(sequence(-probes, probes), found)) / float64(probes)
		estimated := f.EstimatedRate()
		t.Logf("asked %g, measured %.3g, estimated %.3g: %+v", rate, measured, estimated, f.Info())
		if measured > rate || estimated > rate || estimated < measured/2 {
			t.Errorf("asked for %g, measured %g, estimated %g", rate, measured, estimated)
		}
	}
}

func TestAgainstASet(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		m := &setModel{f: newFilter(t, rapid.Uint64Range(1, 50).Draw(r, "capacity"), 1e-12), set: map[int]bool{}}
		r.Repeat(map[string]func(*rapid.T){
			"add":       m.add,
			"add batch": m.addBatch,
			"look up":   m.lookUp,
			"reload": func(r *rapid.T) {
				var err error
				if m.f, err = scalable.Read[int](bytes.NewReader(testenv.Bytes(t, m.f))); err != nil {
					r.Fatal(err)
				}
			},
		})
	})
}

// setModel is a filter, and the exact set that it must agree with.
type setModel struct {
	f   *scalable.Filter[int]
	set map[int]bool
}

// drawBatch returns keys with a repeat among them, and results that a call must overwrite.
func drawBatch(r *rapid.T) ([]int, []bool) {
	keys := append(sequence(rapid.IntRange(0, 2000).Draw(r, "from"), rapid.IntRange(0, 300).Draw(r, "n")), 7, 7)
	return keys, slices.Repeat([]bool{true}, len(keys))
}

func (m *setModel) add(r *rapid.T) {
	key := rapid.IntRange(0, 2300).Draw(r, "key")
	isNew, err := m.f.AddIfAbsent(key)
	if err != nil || isNew == m.set[key] || !m.f.Contains(key) {
		r.Fatalf("key %d: %v, %v", key, isNew, err)
	}
	m.set[key] = true
}

func (m *setModel) addBatch(r *rapid.T) {
	keys, added := drawBatch(r)
	before := len(m.set)
	n, err := m.f.AddIfAbsentBatch(keys, added)
	for i, key := range keys {
		if added[i] == m.set[key] {
			r.Fatalf("key %d: added is %v", key, added[i])
		}
		m.set[key] = true
	}
	if err != nil || n != len(m.set)-before || m.f.Info().Count != uint64(len(m.set)) {
		r.Fatalf("%d added, %v, %+v", n, err, m.f.Info())
	}
}

func (m *setModel) lookUp(r *rapid.T) {
	keys, found := drawBatch(r)
	m.f.ContainsBatch(keys, found)
	for i, key := range keys {
		if found[i] != m.set[key] {
			r.Fatalf("key %d: found is %v", key, found[i])
		}
	}
}

func TestOneWinnerWhileGrowing(t *testing.T) {
	rounds := 300
	if testing.Short() {
		rounds = 20
	}
	keys := sequence(0, 500)
	for range rounds {
		f := newFilter(t, 1, 1e-12)
		wins := make([]atomic.Int32, len(keys))
		var racers sync.WaitGroup
		for racer := range 4 {
			racers.Go(func() { addAndCountWins(t, f, keys, 1+racer*racer, wins) })
		}
		racers.Wait()
		for key := range wins {
			if n := wins[key].Load(); n != 1 {
				t.Fatalf("key %d had %d winners", key, n)
			}
		}
		if info := f.Info(); info.Count != 500 || info.Layers != 9 {
			t.Fatalf("%+v", info)
		}
	}
}

// addAndCountWins adds keys in batches, or singly if batch is 1, and counts those that were new.
func addAndCountWins(t *testing.T, f *scalable.Filter[int], keys []int, batch int, wins []atomic.Int32) {
	added := make([]bool, batch)
	for part := range slices.Chunk(keys, batch) {
		var err error
		if batch == 1 {
			added[0], err = f.AddIfAbsent(part[0])
		} else {
			_, err = f.AddIfAbsentBatch(part, added)
		}
		for i, key := range part {
			if err != nil || !f.Contains(key) {
				t.Errorf("key %d is absent after its add: %v", key, err)
			}
			if added[i] {
				wins[key].Add(1)
			}
		}
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestKeysAddedDuringASaveTakeUpRoom(t *testing.T) {
	f := newFilter(t, 4_000_000, 0.01) // several pieces of a file
	var saved bytes.Buffer
	_, err := f.WriteTo(writerFunc(func(p []byte) (int, error) {
		if saved.Len() == 0 {
			testenv.Check(t, f.AddBatch(sequence(0, 20_000)))
		}
		return saved.Write(p)
	}))
	testenv.Check(t, err)
	loaded, err := scalable.Read[int](&saved)
	testenv.Check(t, err)
	if count := loaded.Info().Count; count < 10_000 || count > 20_000 {
		t.Errorf("the copy counts %d keys", count)
	}
}

func TestFullWhenHashesWouldCollideTooOften(t *testing.T) {
	f := newFilter(t, 10, 1e-16)
	keys, added := sequence(0, 1000), make([]bool, 1000)
	n, err := f.AddIfAbsentBatch(keys, added)
	if !errors.Is(err, scalable.ErrFull) || n != 922 ||
		slices.Index(added, false) != n || slices.Contains(added[n:], true) {
		t.Fatalf("added %d: %v", n, err)
	}
	if hits := f.ContainsBatch(keys, added); hits != n || f.Add(5) != nil {
		t.Errorf("a full filter finds %d of its %d keys", hits, n)
	}
}

func TestClosed(t *testing.T) {
	f := newFilter(t, 1, 0.01)
	testenv.Check(t, errors.Join(f.AddBatch(sequence(0, 10)), f.Close()))
	_, writeErr := f.WriteTo(io.Discard)
	for _, err := range []error{f.Add(99), f.AddBatch([]int{99}), writeErr} {
		if !errors.Is(err, mmap.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
	if !f.Contains(99) || f.ContainsBatch([]int{99}, make([]bool, 1)) != 1 {
		t.Error("a closed filter said no")
	}
}

const golden = "testdata/growing-v1.blf"

func TestGoldenFile(t *testing.T) {
	f, err := scalable.New[string](10, 1e-6, blocked.WithSeed(7), blocked.IgnoreCase())
	testenv.Check(t, err)
	for i := range 100 {
		testenv.Check(t, f.Add(fmt.Sprint("key", i)))
	}
	grown, err := scalable.Read[string](bytes.NewReader(testenv.Golden(t, golden, f)))
	testenv.Check(t, err)
	mapped, err := scalable.Open[[]byte](golden)
	testenv.Check(t, err)
	defer mapped.Close()
	for i := range 200 {
		key := fmt.Sprint("KEY", i)
		isNew, err := grown.AddIfAbsent(key)
		if err != nil || isNew != (i >= 100) || mapped.Contains([]byte(key)) == isNew {
			t.Errorf("%s: %v, %v", key, isNew, err)
		}
	}
	info := mapped.Info()
	if info.Count != 100 || info.Capacity != 150 || info.Layers != 4 || grown.Info().Layers != 5 {
		t.Errorf("%+v, then %+v", info, grown.Info())
	}
}

func TestWrongFiles(t *testing.T) {
	if _, err := scalable.Open[int](golden); !errors.Is(err, mmap.ErrKeyKind) {
		t.Errorf("another kind of key: %v", err)
	}
	plain, err := blocked.New[int](10, 0.01)
	testenv.Check(t, err)
	path := filepath.Join(t.TempDir(), "plain.blf")
	testenv.Check(t, mmap.Save(path, plain))
	if _, err := scalable.Open[int](path); !errors.Is(err, mmap.ErrKind) {
		t.Errorf("a plain filter: %v", err)
	}
}
