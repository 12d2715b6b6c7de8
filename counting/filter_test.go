package counting_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func newFilter[K blocked.Key](t *testing.T, capacity uint64, rate float64) *counting.Filter[K] {
	t.Helper()
	f, err := counting.New[K](capacity, rate, blocked.WithSeed(7))
	testenv.Check(t, err)
	return f
}

func span(first, end int) (keys []int) {
	for key := first; key < end; key++ {
		keys = append(keys, key)
	}
	return keys
}

// plainOf returns the file of a plain filter that was given only these keys.
func plainOf(t *testing.T, like blocked.Info, keys []int) []byte {
	t.Helper()
	f, err := blocked.New[int](like.Capacity, like.Rate, blocked.WithSeed(like.Seed))
	testenv.Check(t, err)
	f.AddBatch(keys)
	return testenv.Bytes(t, f)
}

// history adds and removes at random beside a multiset, whose size drifts
// between nothing and limit.
func history(t *testing.T, f *counting.Filter[int], steps, universe, limit int) (bag []int) {
	random := rand.New(rand.NewPCG(uint64(universe), uint64(limit)))
	found, growing := make([]bool, limit), true
	for step := range steps {
		growing = len(bag) == 0 || growing && len(bag) < limit
		key := random.IntN(universe)
		switch roll := random.IntN(10); {
		case roll == 0:
			if !f.Contains(key) && f.Remove(key) {
				t.Fatalf("step %d: removed %d, which tested absent", step, key)
			}
		case len(bag) == 0 || len(bag) < limit && (roll < 7) == growing:
			f.Add(key)
			bag = append(bag, key)
		default:
			i, last := random.IntN(len(bag)), len(bag)-1
			if !f.Remove(bag[i]) {
				t.Fatalf("step %d: could not remove %d", step, bag[i])
			}
			bag[i], bag = bag[last], bag[:last]
		}
		if step%64 == 0 && f.ContainsBatch(bag, found) != len(bag) {
			t.Fatalf("step %d: key %d vanished", step, bag[slices.Index(found, false)])
		}
	}
	return bag
}

func histories(t *testing.T, steps int) {
	for _, rate := range []float64{0.01, 1e-4, 1e-9} {
		// Within capacity, removals leave no trace at all.
		f := newFilter[int](t, 1000, rate)
		bag := history(t, f, steps, 5000, 1000)
		if !bytes.Equal(testenv.Bytes(t, f.Plain()), plainOf(t, f.Info(), bag)) {
			t.Errorf("rate %g: the bits are not those of the keys that remain", rate)
		}
		history(t, newFilter[int](t, 50, rate), steps, 5000, 1000) // overfull
		history(t, newFilter[int](t, 50, rate), steps, 50, 600)    // repeated keys
	}
}

func TestAgainstAMultiset(t *testing.T) {
	if testing.Short() {
		histories(t, 5000)
	} else {
		histories(t, 300_000)
	}
}

func TestFullCounterSticks(t *testing.T) {
	for copies, wantStays := range map[int]bool{1: false, 2: false, 14: false, 15: true, 16: true, 300: true} {
		f := newFilter[string](t, 100, 0.01)
		keys := slices.Repeat([]string{"key"}, copies)
		f.AddBatch(keys)
		if n := f.RemoveBatch(keys, make([]bool, copies)); n != copies || f.Contains("key") != wantStays {
			t.Errorf("%d copies: %d removed, still present: %v", copies, n, f.Contains("key"))
		}
	}
}

func TestRemovingAnAbsentKeyChangesNothing(t *testing.T) {
	f := newFilter[int](t, 1000, 1e-4)
	f.AddBatch(span(0, 1000))
	before := testenv.Bytes(t, f)
	absent := slices.DeleteFunc(span(1000, 3000), f.Contains)
	removed := slices.Repeat([]bool{true}, len(absent))
	if n := f.RemoveBatch(absent, removed); n != 0 || slices.Contains(removed, true) || len(absent) < 1900 {
		t.Errorf("removed %d of %d absent keys", n, len(absent))
	}
	if !bytes.Equal(before, testenv.Bytes(t, f)) {
		t.Error("the filter changed")
	}
}

func TestRateAndSizeAfterTurnover(t *testing.T) {
	capacity, probes := 50_000, 2_000_000
	if testing.Short() {
		capacity, probes = 10_000, 50_000
	}
	absent := span(-probes, 0)
	for _, rate := range []float64{0.03, 0.01, 0.001, 1e-4} {
		f, keys := newFilter[int](t, uint64(capacity), rate), span(0, capacity)
		f.AddBatch(keys)
		for round := 1; round < 3; round++ {
			f.RemoveBatch(keys, make([]bool, capacity))
			keys = span(round*capacity, (round+1)*capacity)
			f.AddBatch(keys)
		}
		got, want := float64(f.ContainsBatch(absent, make([]bool, probes))), rate*float64(probes)
		if math.Abs(got-want) > 4*math.Sqrt(want)+0.05*want {
			t.Errorf("rate %g: %.0f false positives, want about %.0f", rate, got, want)
		}
		if ratio := f.EstimatedRate() / rate; math.Abs(ratio-1) > 0.1 ||
			math.Abs(float64(f.EstimatedCount())/float64(capacity)-1) > 0.02 {
			t.Errorf("rate %g: estimated %d keys at %g", rate, f.EstimatedCount(), f.EstimatedRate())
		}
		size, plainSize := len(testenv.Bytes(t, f)), len(plainOf(t, f.Info(), nil))
		if size > 9*plainSize/2 || size-int(f.Info().Bytes) > 256 {
			t.Errorf("rate %g: %d bytes (Info says %d) against a plain filter's %d",
				rate, size, f.Info().Bytes, plainSize)
		}
	}
}

func TestChangesFromManyGoroutines(t *testing.T) {
	f, stable := newFilter[int](t, 1000, 1e-4), span(-300, 0)
	f.AddBatch(stable)
	var writers, readers sync.WaitGroup
	var done atomic.Bool
	for w := range 4 {
		writers.Go(func() {
			keys := span(100*w, 100*w+200) // overlapping its neighbours'
			for range 50 {
				f.AddBatch(keys)
				f.Add(keys[0])
				if !f.Remove(keys[0]) || f.RemoveBatch(keys, make([]bool, len(keys))) != len(keys) {
					t.Error("an added key could not be removed")
				}
			}
		})
	}
	readers.Go(func() {
		for found := make([]bool, len(stable)); !done.Load(); {
			var saved bytes.Buffer
			_, writeErr := f.WriteTo(&saved)
			snapshot, err := counting.Read[int](&saved)
			if err := errors.Join(writeErr, err); err != nil {
				t.Error(err)
				return
			}
			if f.ContainsBatch(stable, found) != len(stable) || snapshot.RemoveBatch(stable, found) != len(stable) {
				t.Error("a key vanished while others came and went")
			}
		}
	})
	writers.Wait()
	done.Store(true)
	readers.Wait()
	if !bytes.Equal(testenv.Bytes(t, f.Plain()), plainOf(t, f.Info(), stable)) {
		t.Error("the bits are not those of the keys that remain")
	}
}

func TestOneOfRacingRemovalsWins(t *testing.T) {
	f, keys := newFilter[int](t, 100_000, 1e-9), span(0, 5000)
	f.AddBatch(keys)
	var wins atomic.Int64
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() { wins.Add(int64(f.RemoveBatch(keys, make([]bool, len(keys))))) })
	}
	if racers.Wait(); wins.Load() != int64(len(keys)) {
		t.Errorf("%d removals of %d keys", wins.Load(), len(keys))
	}
}

func TestFiles(t *testing.T) {
	f := newFilter[string](t, 100, 1e-4)
	for i := range 100 {
		f.Add(fmt.Sprint("key ", i%60)) // the first 40 twice
	}
	golden := testenv.Golden(t, "testdata/counting-v1.blf", f)
	stored, err := counting.Read[string](bytes.NewReader(golden))
	testenv.Check(t, err)
	mapped, err := counting.Open[string]("testdata/counting-v1.blf")
	testenv.Check(t, err)
	plainPath := filepath.Join(t.TempDir(), "plain.blf")
	testenv.Check(t, mmap.Save(plainPath, mapped.Plain()))
	plain, err := mmap.Open[string](plainPath)
	testenv.Check(t, err)
	for i := range 100 {
		key := fmt.Sprint("key ", i)
		if want := i < 60; mapped.Contains(key) != want || plain.Contains(key) != want || stored.Remove(key) != want {
			t.Errorf("%q: want present = %v", key, want)
		}
		if want := i < 40; stored.Contains(key) != want {
			t.Errorf("%q after one removal: want present = %v", key, want)
		}
	}

	_, err = counting.Open[string](plainPath)
	wantError(t, err, mmap.ErrKind)
	_, err = counting.Read[int](bytes.NewReader(golden))
	wantError(t, err, mmap.ErrKeyKind)
	golden[len(golden)-100]++
	_, err = counting.Read[string](bytes.NewReader(golden))
	wantError(t, err, mmap.ErrChecksum)
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func TestClosedFilterSaysMaybe(t *testing.T) {
	for _, capacity := range []uint64{100, 1_000_000} { // on the heap and off it
		f := newFilter[int](t, capacity, 0.01)
		f.Add(1)
		testenv.Check(t, f.Close())
		f.Add(2)
		if f.Remove(1) || !f.Contains(1) || !f.Contains(3) {
			t.Errorf("capacity %d: a closed filter gave a definite answer", capacity)
		}
		_, err := f.WriteTo(io.Discard)
		wantError(t, err, mmap.ErrClosed)
	}
}

func TestImpossibleSizes(t *testing.T) {
	for capacity, rate := range map[uint64]float64{
		0: 0.01, 1: 0, 2: 1, 3: math.NaN(), 1 << 50: 0.01, math.MaxUint64: 0.01,
	} {
		if _, err := counting.New[int](capacity, rate); err == nil {
			t.Errorf("no error for %d keys at %g", capacity, rate)
		}
	}
}

func TestChangesDoNotAllocate(t *testing.T) {
	f, keys, results := newFilter[int](t, 1000, 0.01), span(0, 300), make([]bool, 300)
	if n := testing.AllocsPerRun(5, func() {
		f.Add(1)
		f.Remove(1)
		f.AddBatch(keys)
		f.ContainsBatch(keys, results)
		f.RemoveBatch(keys, results)
	}); n != 0 {
		t.Errorf("%g allocations", n)
	}
}
