// Package counting_test times the counting filter beside a plain one, and beside cuckoo filters.
package counting_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

var sizes = []int{200_000, 10_000_000}

// contender is a filter as the loops that are timed. A loop that it lacks is nil.
// Each returns how many of its keys succeeded.
type contender struct {
	name                string
	add, remove, lookUp func(keys []uint64) int
	empty               func() // nil if it is to be emptied by remove
	bytes               func() int
}

func randomKeys(seed uint64, n int) []uint64 {
	random, keys := rand.New(rand.NewPCG(seed, 0)), make([]uint64, n)
	for i := range keys {
		keys[i] = random.Uint64()
	}
	return keys
}

func newCounting(b *testing.B, n int, rate float64) *counting.Filter[uint64] {
	f, err := counting.New[uint64](uint64(n), rate, blocked.WithSeed(1))
	testenv.Check(b, err)
	return f
}

func countingBatches(b *testing.B, n int, rate float64) contender {
	f, results := newCounting(b, n, rate), make([]bool, max(n, probes))
	return contender{
		name:   fmt.Sprintf("filter=counting/rate=%g/call=batch", rate),
		add:    func(keys []uint64) int { f.AddBatch(keys); return len(keys) },
		remove: func(keys []uint64) int { return f.RemoveBatch(keys, results) },
		lookUp: func(keys []uint64) int { return f.ContainsBatch(keys, results) },
		bytes:  func() int { return int(f.Info().Bytes) },
	}
}

// Inlining a function like this one would copy its loops, and the copies inline nothing.
//
//go:noinline
func countingSingly(b *testing.B, n int, rate float64) contender {
	f := newCounting(b, n, rate)
	return contender{
		name: fmt.Sprintf("filter=counting/rate=%g/call=single", rate),
		add: func(keys []uint64) int {
			for _, key := range keys {
				f.Add(key)
			}
			return len(keys)
		},
		remove: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Remove(key))
			}
			return count
		},
		lookUp: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Contains(key))
			}
			return count
		},
		bytes: func() int { return int(f.Info().Bytes) },
	}
}

//go:noinline
func plain(b *testing.B, n int, rate float64) (batches, singly contender) {
	f, err := blocked.New[uint64](uint64(n), rate, blocked.WithSeed(1))
	testenv.Check(b, err)
	results := make([]bool, probes)
	batches = contender{
		name:   fmt.Sprintf("filter=plain/rate=%g/call=batch", rate),
		add:    func(keys []uint64) int { f.AddBatch(keys); return len(keys) },
		lookUp: func(keys []uint64) int { return f.ContainsBatch(keys, results) },
		empty:  f.Clear,
		bytes:  func() int { return int(f.Info().Bytes) },
	}
	singly = batches
	singly.name = fmt.Sprintf("filter=plain/rate=%g/call=single", rate)
	singly.add = func(keys []uint64) int {
		for _, key := range keys {
			f.Add(key)
		}
		return len(keys)
	}
	singly.lookUp = func(keys []uint64) (count int) {
		for _, key := range keys {
			count += oneIf(f.Contains(key))
		}
		return count
	}
	return batches, singly
}

func oneIf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// BenchmarkPlain sets the counting filter beside a plain one.
func BenchmarkPlain(b *testing.B) {
	for _, n := range sizes {
		plainBatches, plainSingly := plain(b, n, 0.01)
		race(b, randomKeys(1, n), plainBatches, plainSingly, countingBatches(b, n, 0.01), countingSingly(b, n, 0.01))
	}
}

// BenchmarkRates takes rates at which half the blocks are in the side table, at
// which none is, and at which a key has two blocks.
func BenchmarkRates(b *testing.B) {
	for _, n := range sizes {
		for _, rate := range []float64{0.03, 0.001, 1e-6} {
			race(b, randomKeys(1, n), countingBatches(b, n, rate))
		}
	}
}

// BenchmarkRepeats adds every key twice, which takes all blocks to the side table.
func BenchmarkRepeats(b *testing.B) {
	for _, n := range sizes {
		c, keys := countingBatches(b, n, 0.01), randomKeys(1, n)
		b.Run(fmt.Sprintf("keys=%d", n), func(b *testing.B) {
			for b.Loop() {
				for _, change := range []func([]uint64) int{c.add, c.add, c.remove, c.remove} {
					change(keys)
				}
			}
			report(b, "ns/pair", b.Elapsed(), 2*n)
		})
	}
}

// BenchmarkTurnover replaces the keys of a full filter, a thousand at a time, so
// blocks keep moving into and out of the side table.
func BenchmarkTurnover(b *testing.B) {
	const batch = 1000
	for _, n := range sizes {
		c, old, next := countingBatches(b, n, 0.01), randomKeys(1, n), randomKeys(3, n)
		b.Run(fmt.Sprintf("keys=%d", n), func(b *testing.B) {
			c.add(old)
			for b.Loop() {
				for i := 0; i < n; i += batch {
					c.remove(old[i : i+batch])
					c.add(next[i : i+batch])
				}
				old, next = next, old
			}
			report(b, "ns/pair", b.Elapsed(), n)
			b.ReportMetric(8*float64(c.bytes())/float64(n), "bits/key")
		})
	}
}

// BenchmarkRead reads a full filter for a change, which checks every counter.
func BenchmarkRead(b *testing.B) {
	n := slices.Max(sizes)
	f := newCounting(b, n, 0.01)
	f.AddBatch(randomKeys(1, n))
	saved := testenv.Bytes(b, f)
	for b.Loop() {
		read, err := counting.Read[uint64](bytes.NewReader(saved))
		testenv.Check(b, err)
		read.Close()
	}
	report(b, "ns/key", b.Elapsed(), n)
}
