package blocked_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func newFilter[K blocked.Key](t *testing.T, capacity uint64, rate float64, opts ...blocked.Option) *blocked.Filter[K] {
	t.Helper()
	f, err := blocked.New[K](capacity, rate, opts...)
	testenv.Check(t, err)
	return f
}

func TestImpossibleFiltersAreErrors(t *testing.T) {
	for _, c := range []struct {
		capacity uint64
		rate     float64
		want     string
	}{
		{0, 0.01, "capacity"},
		{1, 0, "between 0 and 1"}, {1, 1, "between 0 and 1"}, {1, -1, "between 0 and 1"},
		{1, math.NaN(), "between 0 and 1"}, {1, math.Inf(1), "between 0 and 1"},
		{1e12, 1e-9, "collide"}, {math.MaxUint64, 0.5, "collide"},
		{1 << 62, 0.9, "more than a filter can have"},
		{1e15, 0.01, "not enough memory"},
	} {
		if _, err := blocked.New[int](c.capacity, c.rate); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("New(%d, %g): %v, want %q", c.capacity, c.rate, err, c.want)
		}
	}
	if _, err := blocked.New[int](1, 0.01, blocked.IgnoreCase()); err == nil {
		t.Error("integers had a letter case")
	}
}

func TestSeedsAreRandomUnlessGiven(t *testing.T) {
	if a, b := newFilter[int](t, 1, 0.1), newFilter[int](t, 1, 0.1); a.Info().Seed == b.Info().Seed {
		t.Error("two filters have one seed")
	}
}

// sample returns up to 600 of the sequence's first 5,000 keys, with repeats.
func (s sequence[K]) sample(random *rand.Rand) []K {
	keys := make([]K, random.IntN(600))
	for i := range keys {
		s(&keys[i], random.IntN(5000))
	}
	return keys
}

// batchesMatchSingles runs one history through both kinds of call.
func batchesMatchSingles[K blocked.Key](t *testing.T, s sequence[K], opts ...blocked.Option) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, rate := range []float64{0.1, 1e-4, 1e-9} {
		batched := newFilter[K](t, 1000, rate, opts...)
		single, err := batched.Empty()
		testenv.Check(t, err)
		for round := range 15 {
			keys := s.sample(random)
			results, one, count := make([]bool, len(keys)), single.Contains, 0
			switch round % 3 {
			case 0:
				count = batched.ContainsBatch(keys, results)
			case 1:
				count, one = batched.AddIfAbsentBatch(keys, results), single.AddIfAbsent
			case 2:
				batched.AddBatch(keys)
				one = func(key K) bool { single.Add(key); return !single.Contains(key) }
			}
			for i, key := range keys {
				if one(key) != results[i] {
					t.Fatalf("rate %g, round %d: key %d differs", rate, round, i)
				} else if results[i] {
					count--
				}
			}
			if count != 0 || !bytes.Equal(testenv.Bytes(t, batched), testenv.Bytes(t, single)) {
				t.Fatalf("rate %g, round %d: the count or the bits differ", rate, round)
			}
		}
		allocatesNothing(t, batched, s)
	}
}

func allocatesNothing[K blocked.Key](t *testing.T, batched *blocked.Filter[K], s sequence[K]) {
	keys, results := make([]K, 300), make([]bool, 300)
	for i := range keys {
		s(&keys[i], i)
	}
	if allocs := testing.AllocsPerRun(3, func() {
		batched.Add(keys[0])
		batched.Contains(keys[0])
		batched.AddBatch(keys)
		batched.ContainsBatch(keys, results)
		batched.AddIfAbsentBatch(keys, results)
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestBatchesMatchSingleCallsWithoutAllocating(t *testing.T) {
	batchesMatchSingles(t, integer)
	batchesMatchSingles(t, address)
	batchesMatchSingles(t, url)
	batchesMatchSingles(t, url, blocked.IgnoreCase())
	batchesMatchSingles(t, func(key *int32, i int) { *key = int32(-i) })
	batchesMatchSingles(t, func(key *string, i int) { *key = strings.Repeat(string(rune(i)), i%70) })
}

func TestSetOperations(t *testing.T) {
	empty := newFilter[int](t, 3000, 1e-6, blocked.WithSeed(1))
	holding := func(from, to int) *blocked.Filter[int] {
		f, err := empty.Clone()
		testenv.Check(t, err)
		sequence[int](integer).batches(from, to, f.AddBatch)
		return f
	}
	union, both := holding(0, 2000), holding(0, 2000)
	testenv.Check(t, errors.Join(union.Union(holding(1000, 3000)), both.Intersect(holding(1000, 3000))))
	if !bytes.Equal(testenv.Bytes(t, union), testenv.Bytes(t, holding(0, 3000))) {
		t.Error("a union differs from a filter of all the keys")
	}
	for key := range 3000 {
		if both.Contains(key) != (key >= 1000 && key < 2000) {
			t.Errorf("the intersection is wrong about %d", key)
		}
	}
	if union.Clear(); !bytes.Equal(testenv.Bytes(t, union), testenv.Bytes(t, empty)) || empty.EstimatedCount() != 0 {
		t.Error("a cleared filter, or the one that was cloned, is not empty")
	}
}

func TestMismatchSaysWhatDiffers(t *testing.T) {
	seed := blocked.WithSeed(1)
	f := newFilter[string](t, 100, 0.01, seed)
	for want, other := range map[string]*blocked.Filter[string]{
		"in seed":        newFilter[string](t, 100, 0.01),
		"in shape":       newFilter[string](t, 1000, 0.01, seed),
		"in letter case": newFilter[string](t, 100, 0.01, seed, blocked.IgnoreCase()),
	} {
		err := f.Union(other)
		if !errors.Is(err, blocked.ErrMismatch) {
			t.Fatalf("%v, want ErrMismatch", err)
		}
		if !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "Empty") {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestClosedFilterSaysMaybeAndSpreadsNoZeros(t *testing.T) {
	for _, capacity := range []uint64{10, 2_000_000} {
		closed := newFilter[int](t, capacity, 0.01)
		open, err := closed.Empty()
		testenv.Check(t, errors.Join(err, closed.Close(), closed.Close()))
		open.Add(1)
		if !closed.Contains(1) || closed.ContainsBatch([]int{2, 3}, make([]bool, 2)) != 2 || closed.AddIfAbsent(4) {
			t.Error("a closed filter said no")
		}
		_, cloneErr := closed.Clone()
		_, writeErr := closed.WriteTo(new(bytes.Buffer))
		if cloneErr == nil || writeErr == nil || open.Intersect(closed) == nil || !open.Contains(1) {
			t.Error("a closed filter was copied")
		}
	}
}

// golden checks that a stored file holds its keys, and is what we write today.
func golden[K blocked.Key](t *testing.T, name string, s sequence[K], rate float64, opts ...blocked.Option) {
	f := newFilter[K](t, 200, rate, append(opts, blocked.WithSeed(0x0123456789abcdef))...)
	s.batches(0, 200, f.AddBatch)
	stored := testenv.Golden(t, "testdata/"+name+"-v1.blf", f)
	stream := bytes.NewBuffer(append(bytes.Clone(stored), "next"...))
	read, err := blocked.Read[K](stream)
	testenv.Check(t, err)
	s.batches(0, 200, func(keys []K) {
		if n := read.ContainsBatch(keys, make([]bool, 200)); n != 200 {
			t.Errorf("%s holds %d of 200 keys", name, n)
		}
	})
	if !bytes.Equal(stored, testenv.Bytes(t, f)) || read.Info() != f.Info() || stream.String() != "next" {
		t.Errorf("%s differs from a new filter, or Read went past its end", name)
	}
}

func TestGoldenFiles(t *testing.T) {
	t.Run("text", func(t *testing.T) {
		golden(t, "text", func(key *string, i int) { *key = strings.Repeat("Kü", i) }, 0.01)
	})
	t.Run("folded", func(t *testing.T) {
		golden(t, "folded", func(key *string, i int) { *key = "Key-" + string(rune(i*7)) }, 0.001, blocked.IgnoreCase())
	})
	t.Run("integer", func(t *testing.T) { golden(t, "integer", func(key *int, i int) { *key = i - 100 }, 1e-6) })
	t.Run("address", func(t *testing.T) {
		golden(t, "address", func(key *netip.Addr, i int) {
			if address(key, i); i%2 == 0 {
				*key = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 15: byte(i)})
			}
		}, 1e-9)
	})
}
