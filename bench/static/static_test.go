// Package static_test times the static filter beside xorfilter's binary fuse
// filter and the blocked filter. KEYS, such as KEYS=1e8, sets the size.
package static_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/FastFilter/xorfilter"
	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/static"
)

const (
	// probes is how many keys are looked up. They touch far more blocks than the cache holds.
	probes = 1 << 21
	// mostForFuse is the largest fuse filter that is timed. Building it takes 3 GB.
	mostForFuse = 100_000_000
)

func sizes(b *testing.B) []int {
	if os.Getenv("KEYS") == "" {
		return []int{200_000, 10_000_000}
	}
	n, err := strconv.ParseFloat(os.Getenv("KEYS"), 64)
	testenv.Check(b, err)
	return []int{int(n)}
}

func integer(i int) uint64 { return uint64(i) * 0x2545f4914f6cdd1d }
func email(i int) string   { return "user" + strconv.Itoa(i) + "@example.com" }

func keys[K any](key func(int) K, n int, nth func(int) int) []K {
	all := make([]K, n)
	for i := range all {
		all[i] = key(nth(i))
	}
	return all
}

func itself(i int) int { return i }

// entrant is one way to do the work.
type entrant struct {
	name  string
	bytes uint64
	run   func() (hits int)
}

// race gives each entrant a turn in every round, and reports its best.
func race(b *testing.B, work int, entrants []entrant, report func(e entrant, hits int)) {
	best, hits := slices.Repeat([]time.Duration{time.Hour}, len(entrants)), make([]int, len(entrants))
	for b.Loop() {
		for i, e := range entrants {
			start := time.Now()
			hits[i] = e.run()
			best[i] = min(best[i], time.Since(start))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, e := range entrants {
		b.ReportMetric(float64(best[i])/float64(work), e.name+"-ns")
		report(e, hits[i])
	}
}

func BenchmarkBuild(b *testing.B) {
	for _, n := range sizes(b) {
		b.Run(fmt.Sprint("keys=", n), func(b *testing.B) {
			members := keys(integer, n, itself)
			ours := func(rate float64) func() int {
				return func() int {
					f, err := static.Build(members, rate)
					testenv.Check(b, err)
					testenv.Check(b, f.Close())
					return 0
				}
			}
			race(b, n, []entrant{
				{name: "static", run: ours(0.004)},
				{name: "static1e-6", run: ours(1e-6)},
				{name: "fuse", run: func() int {
					_, err := xorfilter.NewBinaryFuse[uint8](members)
					testenv.Check(b, err)
					return 0
				}},
			}, func(entrant, int) {})
		})
	}
}

// A contender is a full filter. It returns its ways to look up the given keys.
type contender[K any] func(keys []K) []entrant

// fuse builds a fuse filter and moves it to huge pages, which ours also have. It hashes integers by itself.
func fuse[Print uint8 | uint16 | uint32](b *testing.B, members []uint64) (*xorfilter.BinaryFuse[Print], uint64) {
	f, err := xorfilter.NewBinaryFuse[Print](members)
	testenv.Check(b, err)
	region, err := mem.Alloc(uint64(len(mem.Bytes(f.Fingerprints))))
	testenv.Check(b, err)
	b.Cleanup(func() { region.Close() })
	copy(region.Bytes(), mem.Bytes(f.Fingerprints))
	f.Fingerprints = mem.View[Print](region.Bytes())
	return f, uint64(len(region.Bytes()))
}

func count(hit bool) int {
	if hit {
		return 1
	}
	return 0
}

func fuseOfIntegers[Print uint8 | uint16 | uint32](b *testing.B, n int) contender[uint64] {
	f, bytes := fuse[Print](b, keys(integer, n, itself))
	return func(keys []uint64) []entrant {
		return []entrant{{"fuse", bytes, func() (hits int) {
			for _, key := range keys {
				hits += count(f.Contains(key))
			}
			return hits
		}}}
	}
}

func fuseOfEmails[Print uint8 | uint16 | uint32](b *testing.B, n int) contender[string] {
	f, bytes := fuse[Print](b, keys(func(i int) uint64 { return xxh3.HashString(email(i)) }, n, itself))
	return func(keys []string) []entrant {
		return []entrant{{"fuse", bytes, func() (hits int) {
			for _, key := range keys {
				hits += count(f.Contains(xxh3.HashString(key)))
			}
			return hits
		}}}
	}
}

func ours[K blocked.Key](b *testing.B, key func(int) K, n int, rate float64) contender[K] {
	plain, err := blocked.New[K](uint64(n), rate)
	testenv.Check(b, err)
	solved, err := static.BuildSeq(func(yield func(K) bool) {
		for at := 0; at < n; at += 4096 {
			some := keys(key, min(4096, n-at), func(i int) int { return at + i })
			plain.AddBatch(some)
			for _, key := range some {
				if !yield(key) {
					return
				}
			}
		}
	}, rate)
	testenv.Check(b, err)
	b.Cleanup(func() { plain.Close(); solved.Close() })
	found := make([]bool, probes)
	return func(keys []K) []entrant {
		return []entrant{
			{"static-batch", solved.Info().Bytes, func() int { return solved.ContainsBatch(keys, found) }},
			{"blocked-batch", plain.Info().Bytes, func() int { return plain.ContainsBatch(keys, found) }},
			{"static", 0, func() (hits int) {
				for _, key := range keys {
					hits += count(solved.Contains(key))
				}
				return hits
			}},
		}
	}
}

// fusesByRate has, for each rate, the fuse filter with the narrowest fingerprints that reach it.
type fusesByRate[K any] map[float64]func(b *testing.B, n int) contender[K]

// lookUp times one form of key at each size and rate.
func lookUp[K blocked.Key](b *testing.B, name string, key func(int) K, fuses fusesByRate[K]) {
	for _, n := range sizes(b) {
		for _, rate := range []float64{0.004, 0.001, 1e-6} {
			b.Run(fmt.Sprintf("%s/keys=%d/rate=%g", name, n, rate), func(b *testing.B) {
				contenders := []contender[K]{ours(b, key, n, rate)}
				if n <= mostForFuse {
					contenders = append(contenders, fuses[rate](b, n))
				}
				absent := func(i int) int { return n + i }
				raceAbsent(b, n, entrantsFor(contenders, keys(key, probes, absent)))
				present := func(i int) int { return int(integer(i) >> 8 % uint64(n)) }
				racePresent(b, entrantsFor(contenders, keys(key, probes, present)))
			})
		}
	}
}

func entrantsFor[K any](contenders []contender[K], asked []K) (entrants []entrant) {
	for _, c := range contenders {
		entrants = append(entrants, c(asked)...)
	}
	return entrants
}

// raceAbsent also reports the size and the false-positive rate of each filter of n keys.
func raceAbsent(b *testing.B, n int, entrants []entrant) {
	b.Run("absent", func(b *testing.B) {
		race(b, probes, entrants, func(e entrant, hits int) {
			if e.bytes > 0 {
				b.ReportMetric(100*float64(hits)/probes, e.name+"-fp%")
				b.ReportMetric(8*float64(e.bytes)/float64(n), e.name+"-bits")
			}
		})
	})
}

// racePresent fails on a false negative.
func racePresent(b *testing.B, entrants []entrant) {
	b.Run("present", func(b *testing.B) {
		race(b, probes, entrants, func(e entrant, hits int) {
			if hits != probes {
				b.Errorf("%s found %d of %d", e.name, hits, probes)
			}
		})
	})
}

func BenchmarkLookup(b *testing.B) {
	lookUp(b, "integers", integer, fusesByRate[uint64]{
		0.004: fuseOfIntegers[uint8], 0.001: fuseOfIntegers[uint16], 1e-6: fuseOfIntegers[uint32],
	})
	lookUp(b, "emails", email, fusesByRate[string]{
		0.004: fuseOfEmails[uint8], 0.001: fuseOfEmails[uint16], 1e-6: fuseOfEmails[uint32],
	})
}
