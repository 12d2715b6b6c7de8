package bloomline_test

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/guava"
	"github.com/bloomline/bloomline/static"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/rolling"
	"github.com/bloomline/bloomline/scalable"
)

// lookups is what every filter and reader has, with the same signatures.
type lookups interface {
	Contains(key int) bool
	ContainsBatch(keys []int, found []bool) int
	EstimatedCount() uint64
	EstimatedRate() float64
	WriteTo(w io.Writer) (int64, error)
	Close() error
}

var _ = []lookups{
	new(blocked.Filter[int]), new(concurrent.Filter[int]), new(static.Filter[int]), new(guava.Filter[int]),
	new(mmap.Reader[int]), new(mmap.Shared[int]),
	new(scalable.Filter[int]), new(scalable.Reader[int]),
	new(counting.Filter[int]), new(counting.Reader[int]),
	new(rolling.Filter[int]), new(rolling.Reader[int]),
}

const keysInEach = 3000

func numbers(first, n int) (keys []int) {
	for key := range n {
		keys = append(keys, first+key)
	}
	return keys
}

// everyKind returns a filter of each kind. Each holds keysInEach numbers, from its place in the list times that.
func everyKind(t *testing.T) []lookups {
	const rate = 1e-9
	keys := func(place int) []int { return numbers(place*keysInEach, keysInEach) }
	plain, errPlain := blocked.New[int](keysInEach, rate)
	grown, errGrown := scalable.New[int](keysInEach/10, rate)
	roomy, errRoomy := scalable.New[int](2*keysInEach, rate)
	counted, errCounted := counting.New[int](keysInEach, rate)
	recent, errRecent := rolling.New[int](time.Hour, keysInEach, rate)
	fixed, errFixed := static.Build(keys(5), rate)
	testenv.Check(t, errors.Join(errPlain, errGrown, errRoomy, errCounted, errRecent, errFixed))
	plain.AddBatch(keys(0))
	counted.AddBatch(keys(3))
	testenv.Check(t, errors.Join(grown.AddBatch(keys(1)), roomy.AddBatch(keys(2)), recent.AddBatch(keys(4))))
	return []lookups{plain, grown, roomy, counted, recent, fixed}
}

// expectKeys demands the keys of one place in everyKind's list, and no others.
func expectKeys(t *testing.T, f lookups, place int) {
	t.Helper()
	keys := numbers(0, 7*keysInEach)
	found := make([]bool, len(keys))
	hits := f.ContainsBatch(keys, found)
	for _, key := range keys {
		if want := key/keysInEach == place; found[key] != want || f.Contains(key) != want || hits != keysInEach {
			t.Fatalf("%T of kind %d is wrong about %d, or its %d hits", f, place, key, hits)
		}
	}
	count, rate := f.EstimatedCount(), f.EstimatedRate()
	if count < keysInEach*9/10 || count > keysInEach*11/10 || rate <= 0 || rate > 2e-9 {
		t.Errorf("%T of kind %d estimates %d keys and a rate of %g", f, place, count, rate)
	}
}

func TestOneReaderTakesEveryKind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.blf")
	filters := everyKind(t)
	testenv.Check(t, mmap.Save(path, filters[0]))
	follower, err := mmap.Follow(path, mmap.Open[int], mmap.PollEvery(time.Hour))
	testenv.Check(t, err)
	defer follower.Close()
	for place, f := range filters {
		testenv.Check(t, errors.Join(mmap.Save(path, f), follower.Reload()))
		opened, err := mmap.Open[int](path)
		testenv.Check(t, err)
		copied, err := mmap.FromBytes[int](testenv.Bytes(t, opened))
		testenv.Check(t, err)
		for _, r := range []lookups{f, opened, copied, follower.Current()} {
			expectKeys(t, r, place)
		}
		if _, err := mmap.Open[string](path); !errors.Is(err, mmap.ErrKeyKind) {
			t.Errorf("kind %d opens with other keys: %v", place, err)
		}
		for _, r := range []*mmap.Reader[int]{opened, copied} {
			testenv.Check(t, errors.Join(r.Intact(), r.Close()))
			if !r.Contains(-1) || r.EstimatedRate() != 1 || !errors.Is(r.Intact(), mmap.ErrClosed) {
				t.Errorf("kind %d does not act as closed: %v", place, r.Intact())
			}
		}
	}
}

func TestALookupAllocatesNothingInAnyKind(t *testing.T) {
	for place, f := range everyKind(t) {
		r, err := mmap.FromBytes[int](testenv.Bytes(t, f))
		testenv.Check(t, err)
		if allocs := testing.AllocsPerRun(100, func() { r.Contains(place - 1000) }); allocs > 0 {
			t.Errorf("kind %d: %v allocations", place, allocs)
		}
	}
}

func TestReadersMarshalAsTheirFilters(t *testing.T) {
	const capacity, rate = 10, 1e-9
	plain, err := blocked.New[int](capacity, rate)
	testenv.Check(t, err)
	plain.Add(1)
	throughJSON(t, plain, mmap.Open[int])

	counted, err := counting.New[int](capacity, rate)
	testenv.Check(t, err)
	counted.Add(1)
	throughJSON(t, counted, counting.Open[int])

	scaled, err := scalable.New[int](capacity, rate)
	testenv.Check(t, err)
	testenv.Check(t, scaled.Add(1))
	throughJSON(t, scaled, scalable.Open[int])

	rolled, err := rolling.New[int](time.Hour, capacity, rate)
	testenv.Check(t, err)
	testenv.Check(t, rolled.Add(1))
	throughJSON(t, rolled, rolling.Open[int])
}

// throughJSON takes a filter that holds only 1 by way of its reader and JSON.
func throughJSON[F lookups, R any](t *testing.T, f F, open func(string, ...mmap.Option) (*R, error)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.blf")
	testenv.Check(t, mmap.Save(path, f))
	reader, err := open(path)
	testenv.Check(t, err)
	text, err := json.Marshal(*reader)
	testenv.Check(t, err)
	var back F
	testenv.Check(t, json.Unmarshal(text, &back))
	if !back.Contains(1) || back.Contains(2) {
		t.Errorf("%T comes back as another filter", reader)
	}
}
