package blocked_test

import (
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// A sequence overwrites key with its ith member.
type sequence[K blocked.Key] func(key *K, i int)

func integer(key *int, i int) { *key = i }

func address(key *netip.Addr, i int) {
	*key = netip.AddrFrom4([4]byte{byte(i >> 24), byte(i >> 16), byte(i >> 8), byte(i)})
}

func url(key *[]byte, i int) {
	const prefix = "https://shop.example/catalogue/garden/tools/item?session=0000&id="
	*key = strconv.AppendInt(append((*key)[:0], prefix...), int64(i), 10)
}

func (s sequence[K]) batches(from, to int, visit func([]K)) {
	keys := make([]K, 1000)
	for ; from < to; from += len(keys) {
		for i := range keys {
			s(&keys[i], from+i)
		}
		visit(keys[:min(len(keys), to-from)])
	}
}

// measure adds the first keys of a sequence, and probes with a later run.
func measure[K blocked.Key](t *testing.T, s sequence[K], keys int, rate float64, firstProbe, probes int) {
	f, err := blocked.New[K](uint64(keys), rate, blocked.WithSeed(1))
	testenv.Check(t, err)
	s.batches(0, keys, f.AddBatch)
	found := make([]bool, 1000)
	count := func(from, to int) (hits int) {
		s.batches(from, to, func(batch []K) { hits += f.ContainsBatch(batch, found) })
		return hits
	}
	if lost := keys - count(0, keys); lost != 0 {
		t.Errorf("%d false negatives", lost)
	}
	got, want := float64(count(firstProbe, firstProbe+probes)), rate*float64(probes)
	size := float64(8*f.Info().Bytes) / float64(keys) / (-math.Log(rate) / (math.Ln2 * math.Ln2))
	t.Logf("%.0f false positives in %d probes (%.4g), at %.3f times a classic filter's size",
		got, probes, got/float64(probes), size)
	if math.Abs(got-want) > 4*math.Sqrt(want)+1 || size > 1.10 {
		t.Errorf("want about %.0f, and at most 1.10", want)
	}
	n, r := float64(f.EstimatedCount()), f.EstimatedRate()
	if math.Abs(n/float64(keys)-1) > 0.01 || math.Abs(r/rate-1) > 0.1 {
		t.Errorf("estimated %.0f keys and a rate of %g", n, r)
	}
}

func TestMeasuredRate(t *testing.T) {
	keys, mostProbes := 1_000_000, 60_000_000.0
	if testing.Short() {
		keys, mostProbes = 50_000, 50_000
	}
	for _, rate := range []float64{0.03, 0.01, 0.001, 1e-4, 1e-6} {
		probes := int(min(3000/rate, mostProbes))
		t.Run(fmt.Sprint("integers/", rate), func(t *testing.T) { measure(t, integer, keys, rate, keys, probes) })
		t.Run(fmt.Sprint("addresses/", rate), func(t *testing.T) { measure(t, address, keys, rate, keys, probes) })
		t.Run(fmt.Sprint("URLs/", rate), func(t *testing.T) { measure(t, url, keys, rate, keys, probes) })
	}
}

// Guava has 947 and 10,060 false positives in these runs.
func TestWellKnownRuns(t *testing.T) {
	measure(t, integer, 1_000_000, 0.01, 1_000_000, 100_000)
	if !testing.Short() {
		measure(t, integer, 10_000_000, 0.001, 20_000_000, 10_000_000)
	}
}
