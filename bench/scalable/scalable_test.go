// Package scalable_test measures what growth costs, beside a filter that was given its size.
package scalable_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/scalable"
)

const (
	keys = 16_000_000
	// probes is how many absent keys are looked up.
	probes = 2_000_000
	rate   = 0.001
)

type lookups interface {
	Contains(int) bool
	ContainsBatch([]int, []bool) int
}

// perKey reports the time that work takes over count keys, a batch at a time.
func perKey(b *testing.B, unit string, from, count int, work func(batch []int, answers []bool)) {
	batch, answers, start := make([]int, 1000), make([]bool, 1000), time.Now()
	for n := 0; n < count; n += len(batch) {
		for i := range batch {
			batch[i] = from + n + i
		}
		work(batch, answers)
	}
	b.ReportMetric(float64(time.Since(start).Nanoseconds())/float64(count), unit)
}

func report(b *testing.B, f lookups, bytes uint64) {
	hits := 0
	perKey(b, "ns/absent-batched", keys, probes, func(batch []int, found []bool) {
		hits += f.ContainsBatch(batch, found)
	})
	b.ReportMetric(float64(hits)/probes, "rate")
	perKey(b, "ns/absent", keys, probes, func(batch []int, found []bool) {
		for i, key := range batch {
			found[i] = f.Contains(key)
		}
	})
	b.ReportMetric(float64(bytes)*8/keys, "bits/key")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkGrowth fills each filter once. Run it with -benchtime 1x.
func BenchmarkGrowth(b *testing.B) {
	b.Run("concurrent", func(b *testing.B) {
		f, err := concurrent.New[int](keys, rate)
		testenv.Check(b, err)
		defer f.Close()
		perKey(b, "ns/add", 0, keys, func(batch []int, added []bool) { f.AddIfAbsentBatch(batch, added) })
		report(b, f, f.Info().Bytes)
	})
	for _, growth := range []uint64{1, 10, 100, 10_000} {
		b.Run(fmt.Sprint("growth=", growth), func(b *testing.B) {
			f, err := scalable.New[int](keys/growth, rate)
			testenv.Check(b, err)
			defer f.Close()
			perKey(b, "ns/add", 0, keys, func(batch []int, added []bool) {
				_, err := f.AddIfAbsentBatch(batch, added)
				testenv.Check(b, err)
			})
			report(b, f, f.Info().Bytes)
			b.ReportMetric(float64(f.Info().Layers), "layers")
		})
	}
}
