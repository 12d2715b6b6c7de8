package blocklist_test

import (
	"slices"
	"testing"
	"time"
)

// A course is the keys that the contenders look up, and how many of those are listed.
type course[K any] struct {
	probes []K
	listed int
}

// A contender is one way to look up a course. Its sweep goes over all the probes, and counts the listed ones.
type contender struct {
	name  string
	sweep func() int
}

// race lets the contenders take turns, so that a busy host slows all alike. It
// reports each one's median time for a probe, and its median speedup over the first.
func (p course[K]) race(b *testing.B, contenders ...contender) {
	times, speedups := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for b.Loop() {
		for i, c := range contenders {
			c.sweep() // This warm-up brings the contender's data back into the cache.
			start := time.Now()
			if got := c.sweep(); got != p.listed {
				b.Fatalf("%s finds %d probes listed; want %d", c.name, got, p.listed)
			}
			ns := float64(time.Since(start).Nanoseconds()) / float64(len(p.probes))
			times[i] = append(times[i], ns)
			speedups[i] = append(speedups[i], times[0][len(times[0])-1]/ns)
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		b.ReportMetric(median(times[i]), c.name+"-ns")
		if i > 0 {
			b.ReportMetric(median(speedups[i]), c.name+"-speedup")
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// inBursts is the sweep of a call that takes size probes at once.
func (p course[K]) inBursts(size int, lookup func([]K, []bool) int) func() int {
	found := make([]bool, size)
	return func() (n int) {
		for burst := range slices.Chunk(p.probes, size) {
			n += lookup(burst, found[:len(burst)])
		}
		return n
	}
}

func reportSize(b *testing.B, name string, bytes uint64) {
	b.ReportMetric(float64(bytes)/1e6, name+"-MB")
}

// oneByOne is the sweep of a lookup so slow that an indirect call does not count.
func (p course[K]) oneByOne(contains func(K) bool) func() int {
	return func() (n int) {
		for _, probe := range p.probes {
			if contains(probe) {
				n++
			}
		}
		return n
	}
}
