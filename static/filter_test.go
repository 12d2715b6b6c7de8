package static_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/static"
)

func integer(i int) int { return i }
func url(i int) string {
	return "https://downloads.example.com/releases/stable/2027/linux/amd64/packages/" + strconv.Itoa(i)
}

func address(i int) netip.Addr {
	if i%2 == 0 {
		return netip.AddrFrom4([4]byte{10, byte(i >> 17), byte(i >> 9), byte(i >> 1)})
	}
	return netip.AddrFrom16([16]byte{0x20, 1, 13: byte(i >> 17), byte(i >> 9), byte(i >> 1)})
}

func keys[K any](key func(int) K, from, n int) []K {
	all := make([]K, n)
	for i := range all {
		all[i] = key(from + i)
	}
	return all
}

func build[K blocked.Key](t *testing.T, members []K, rate float64, seed int) *static.Filter[K] {
	t.Helper()
	f, err := static.Build(members, rate, blocked.WithSeed(uint64(seed)))
	testenv.Check(t, err)
	return f
}

// hits checks that single lookups and batches agree.
func hits[K blocked.Key](t *testing.T, f *static.Filter[K], asked []K) int {
	t.Helper()
	found := make([]bool, len(asked))
	n := f.ContainsBatch(asked, found)
	for i, key := range asked {
		if f.Contains(key) != found[i] {
			t.Fatalf("a batch says %v of %v", found[i], key)
		}
	}
	return n
}

// edges has the sizes at which a level gains a block, a second level appears, a
// level is split into units, and the keys are no longer counted exactly.
func edges() (sizes []int) {
	for n := range 145 {
		sizes = append(sizes, n)
	}
	for _, edge := range []int{8 * 69, 255 * 69, 511 * 69, 1 << 16, 1 << 17} {
		if edge < 20_000 || !testing.Short() {
			sizes = append(sizes, edge-1, edge, edge+1)
		}
	}
	return sizes
}

func checkEdges[K blocked.Key](t *testing.T, key func(int) K) {
	const rate = 0.0039
	sizes := edges()
	members, absent := keys(key, 0, slices.Max(sizes)), keys(key, 1<<20, 1000)
	passed, asked := 0, float64(len(sizes)*len(absent))
	for _, n := range sizes {
		f := build(t, members[:n], rate, n)
		if found := hits(t, f, members[:n]); found != n || f.Info().Capacity != uint64(n) {
			t.Errorf("found %d of %d, and counted %d", found, n, f.Info().Capacity)
		}
		passed += hits(t, f, absent)
	}
	checkRate(t, passed, asked, rate)
}

// checkRate allows for three standard deviations of chance. A filter of one block
// rounds its words up, so its rate may be as low as half.
func checkRate(t *testing.T, passed int, asked, rate float64) {
	t.Helper()
	most, slack := asked*rate, 3*math.Sqrt(asked*rate)
	if float64(passed) > most+slack || float64(passed) < most/2-slack {
		t.Errorf("%d of %v absent keys passed at a rate of %g", passed, asked, rate)
	}
}

func TestSizesAroundEveryEdge(t *testing.T) {
	t.Run("integers", func(t *testing.T) { checkEdges(t, integer) })
	t.Run("addresses", func(t *testing.T) { checkEdges(t, address) })
	t.Run("urls", func(t *testing.T) { checkEdges(t, url) })
}

func TestTheRateHolds(t *testing.T) {
	testenv.SkipIfShort(t)
	members, absent := keys(integer, 0, 100_000), keys(integer, 1<<20, 1<<20)
	found := make([]bool, len(absent))
	for _, rate := range []float64{0.0039, 0.003, 0.001, 0.0001, 1e-6, 1e-13} {
		passed := 0
		for seed := range 8 {
			f := build(t, members[:len(members)>>(2*seed)], rate, seed)
			passed += f.ContainsBatch(absent, found)
		}
		checkRate(t, passed, 8*float64(len(absent)), rate)
	}
}

func TestRepeatsTakeNoSpace(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, n := range []int{1, 5000} {
		members := keys(integer, 0, n)
		repeated := append(make([]int, 1_000_000), members...)
		if !bytes.Equal(testenv.Bytes(t, build(t, repeated, 0.001, 1)), testenv.Bytes(t, build(t, members, 0.001, 1))) {
			t.Errorf("%d keys: repeats change the file", n)
		}
	}
}

func TestNoKeys(t *testing.T) {
	for _, f := range testenv.RoundTrips(t, build[int](t, nil, 0.01, 1)) {
		if n := hits(t, f, keys(integer, 0, 1000)); n != 0 {
			t.Errorf("found %d", n)
		}
	}
}

func TestASequenceMayReuseItsBuffer(t *testing.T) {
	members := keys(url, 0, 70_000)
	f, err := static.BuildSeq(func(yield func([]byte) bool) {
		var buffer []byte
		for _, key := range members {
			if buffer = append(buffer[:0], key...); !yield(buffer) {
				return
			}
		}
	}, 0.001, blocked.WithSeed(7))
	testenv.Check(t, err)
	if !bytes.Equal(testenv.Bytes(t, f), testenv.Bytes(t, build(t, members, 0.001, 7))) {
		t.Error("the file differs from that of a slice")
	}
}

func TestBadArguments(t *testing.T) {
	for _, rate := range []float64{0, 1, -1, math.NaN(), 1e-17} {
		if _, err := static.Build([]int{1}, rate); !errors.Is(err, blocked.ErrInvalid) {
			t.Errorf("rate %g: %v", rate, err)
		}
	}
	if _, err := static.Build(keys(integer, 0, 10_000), 1e-16); !errors.Is(err, blocked.ErrInvalid) {
		t.Errorf("a rate below that of collisions: %v", err)
	}
	if _, err := static.Build([]int{1}, 0.01, blocked.IgnoreCase()); !errors.Is(err, blocked.ErrInvalid) {
		t.Errorf("integers without case: %v", err)
	}
}

func TestGoldenFile(t *testing.T) {
	members := keys(func(i int) string { return fmt.Sprintf("User%d@example.com", i) }, 0, 5000)
	built, err := static.Build(members, 0.0003, blocked.WithSeed(1), blocked.IgnoreCase())
	testenv.Check(t, err)
	stored := testenv.Golden(t, "testdata/static-v1.blf", built)
	if !bytes.Equal(stored, testenv.Bytes(t, built)) {
		t.Error("the same keys give other bits")
	}
	f, err := static.Open[string]("testdata/static-v1.blf")
	testenv.Check(t, err)
	if hits(t, f, members) != len(members) || !f.Contains("USER1@EXAMPLE.COM") || f.Info() != built.Info() {
		t.Errorf("keys are missing from %+v", f.Info())
	}
}

func TestEveryWayToStoreIt(t *testing.T) {
	members, absent := keys(url, 0, 1000), keys(url, 1000, 2000)
	built := build(t, members, 0.002, 1)
	data, path := testenv.Bytes(t, built), filepath.Join(t.TempDir(), "f.blf")
	testenv.Check(t, mmap.Save(path, built))
	follower, err := mmap.Follow(path, static.Open[string])
	testenv.Check(t, err)
	defer follower.Close()
	read, err := static.Read[string](bytes.NewReader(data))
	testenv.Check(t, err)
	unaligned, err := static.FromBytes[string](append([]byte{0}, data...)[1:])
	testenv.Check(t, err)
	for i, f := range append(testenv.RoundTrips(t, built), follower.Current(), read, unaligned) {
		if hits(t, f, members) != len(members) || hits(t, f, absent) != hits(t, built, absent) ||
			!bytes.Equal(testenv.Bytes(t, f), data) {
			t.Errorf("copy %d differs", i)
		}
	}
	testenv.Check(t, mmap.Save(path, build(t, absent, 0.002, 2)))
	testenv.Check(t, follower.Reload())
	if hits(t, follower.Current(), absent) != len(absent) {
		t.Error("the new file is not followed")
	}
	if _, err := static.Open[int](path); !errors.Is(err, mmap.ErrKeyKind) {
		t.Errorf("opened for integers: %v", err)
	}
	if _, err := mmap.OpenShared[string](path); mem.CanMap && !errors.Is(err, mmap.ErrKind) {
		t.Errorf("opened as a plain filter: %v", err)
	}
}

func TestClosedAndZeroFiltersSayMaybe(t *testing.T) {
	testenv.CallZero[static.Filter[string]](t)
	path := filepath.Join(t.TempDir(), "f.blf")
	testenv.Check(t, mmap.Save(path, build(t, keys(integer, 0, 1000), 0.001, 1)))
	mapped, err := static.Open[int](path)
	testenv.Check(t, err)
	for i, f := range []*static.Filter[int]{mapped, build[int](t, nil, 0.01, 1), {}} {
		testenv.Check(t, f.Close())
		if _, err := f.MarshalBinary(); hits(t, f, keys(integer, 0, 2000)) != 2000 || !errors.Is(err, mmap.ErrClosed) {
			t.Errorf("filter %d says no, or saves: %v", i, err)
		}
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	if mem.RaceEnabled {
		t.Skip("the race detector empties pools")
	}
	members, found := keys(url, 0, 1000), make([]bool, 1000)
	f := build(t, members, 0.001, 1)
	if n := testing.AllocsPerRun(100, func() { f.Contains(members[0]); f.ContainsBatch(members, found) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
