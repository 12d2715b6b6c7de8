package counting_test

import (
	"fmt"
	"testing"
	"time"
)

// probes is how many absent keys a pass looks up.
const probes = 1 << 20

// race times each contender in passes. A pass fills the filter, looks up absent
// keys, whose hits are the false-positive rate, and empties the filter again.
func race(b *testing.B, keys []uint64, contenders ...contender) {
	absent := randomKeys(2, probes)
	for _, c := range contenders {
		b.Run(fmt.Sprintf("keys=%d/%s", len(keys), c.name), func(b *testing.B) {
			bytes := c.warmUp(keys)
			var adding, lookingUp, removing time.Duration
			var refused, hits int
			for b.Loop() {
				refused += len(keys) - timed(&adding, c.add, keys)
				c.lookUp(absent) // the adds may have pushed what lookups read out of the cache
				hits = timed(&lookingUp, c.lookUp, absent)
				if c.remove == nil {
					c.empty()
				} else {
					timed(&removing, c.remove, keys)
				}
			}
			report(b, "ns/add", adding, len(keys))
			report(b, "ns/lookup", lookingUp, probes)
			report(b, "ns/remove", removing, len(keys))
			b.ReportMetric(100*float64(hits)/probes, "fp%")
			b.ReportMetric(8*float64(bytes)/float64(len(keys)), "bits/key")
			b.ReportMetric(float64(refused)/float64(b.N), "refused")
		})
	}
}

// warmUp touches the filter's memory, and returns its size when full.
func (c contender) warmUp(keys []uint64) (bytes int) {
	c.add(keys)
	bytes = c.bytes()
	if c.remove == nil {
		c.empty()
	} else {
		c.remove(keys)
	}
	return bytes
}

func timed(total *time.Duration, loop func([]uint64) int, keys []uint64) int {
	start := time.Now()
	count := loop(keys)
	*total += time.Since(start)
	return count
}

func report(b *testing.B, unit string, total time.Duration, keys int) {
	b.ReportMetric(0, "ns/op")
	if total > 0 {
		b.ReportMetric(float64(total.Nanoseconds())/float64(b.N)/float64(keys), unit)
	}
}
