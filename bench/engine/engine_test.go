// Package engine times what surrounds the lookups: making a filter, opening its
// file, and the delay that a long batch causes a garbage collection.
package engine

import (
	"bufio"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

const billion = 1_000_000_000

func BenchmarkNewSmallFilter(b *testing.B) {
	for name, rate := range map[string]float64{"1%": 0.01, "1e-9": 1e-9} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := blocked.New[string](100, rate)
				testenv.Check(b, err)
			}
		})
	}
}

func randomKeys(n int) []uint64 {
	keys := make([]uint64, n)
	for i := range keys {
		keys[i] = rand.Uint64()
	}
	return keys
}

// BenchmarkOpenBillionKeys opens files that are in the page cache. Their bits do not affect the time.
func BenchmarkOpenBillionKeys(b *testing.B) {
	ours, theirs := filepath.Join(b.TempDir(), "ours"), filepath.Join(b.TempDir(), "theirs")
	f, err := blocked.New[uint64](billion, 0.01)
	testenv.Check(b, err)
	f.AddBatch(randomKeys(1 << 24))
	testenv.Check(b, mmap.Save(ours, f))
	testenv.Check(b, f.Close())
	testenv.Check(b, mmap.Save(theirs, bloom.NewWithEstimates(billion, 0.01)))

	for name, opts := range map[string][]mmap.Option{"verified": nil, "unverified": {mmap.SkipVerify()}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				r, err := mmap.Open[uint64](ours, opts...)
				testenv.Check(b, err)
				testenv.Check(b, r.Close())
			}
		})
	}
	b.Run("bits-and-blooms", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			in, err := os.Open(theirs)
			testenv.Check(b, err)
			_, err = new(bloom.BloomFilter).ReadFrom(bufio.NewReaderSize(in, 1<<18))
			testenv.Check(b, err)
			testenv.Check(b, in.Close())
		}
	})
}

// BenchmarkCollectionDelay reports how long garbage collections wait for the world to stop, while
// one goroutine does batches of 16 million keys. A plain Go loop is the baseline.
func BenchmarkCollectionDelay(b *testing.B) {
	keys := randomKeys(1 << 24)
	found := make([]bool, len(keys))
	f, err := concurrent.New[uint64](billion, 0.01)
	testenv.Check(b, err)
	defer f.Close()
	f.AddBatch(keys)
	renew := func() {
		for i, key := range keys {
			keys[i] = key*0x9e3779b97f4a7c15 + 1
		}
	}
	for name, work := range map[string]func(){
		"go-loop":     renew,
		"lookups":     func() { f.ContainsBatch(keys, found) },
		"atomic-adds": func() { renew(); f.AddBatch(keys) },
	} {
		b.Run(name, func(b *testing.B) {
			var stop atomic.Bool
			var worker sync.WaitGroup
			worker.Go(func() {
				for !stop.Load() {
					work()
				}
			})
			before := stoppingTimes()
			for b.Loop() {
				runtime.GC()
			}
			after := stoppingTimes()
			stop.Store(true)
			worker.Wait()
			for unit, share := range map[string]float64{"median-µs": 0.5, "p99-µs": 0.99, "max-µs": 1} {
				b.ReportMetric(1e6*quantile(before, after, share), unit)
			}
		})
	}
}

func stoppingTimes() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/stopping/gc:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}

// quantile returns the top of the bucket that a share of the new counts reach.
func quantile(before, after *metrics.Float64Histogram, share float64) float64 {
	var total, seen uint64
	for i, count := range after.Counts {
		total += count - before.Counts[i]
	}
	for i, count := range after.Counts {
		seen += count - before.Counts[i]
		if float64(seen) >= share*float64(total) {
			return after.Buckets[i+1]
		}
	}
	return math.NaN()
}
