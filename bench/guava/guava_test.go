// Package guava_test times Guava's 10-million run: add the ints from 0 to a
// filter sized for them at 0.1%, look them up, and look up as many others.
package guava_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/guava"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testjava"
)

const (
	keys  = 10_000_000
	rate  = 0.001
	batch = 4000
)

type result struct {
	add, hit, miss       time.Duration
	hits, falsePositives int
	bytes                uint64
}

func report(b *testing.B, run func() result) {
	var sum result
	for b.Loop() {
		r := run()
		if r.hits != keys {
			b.Fatalf("found %d of %d keys", r.hits, keys)
		}
		sum.add += r.add
		sum.hit += r.hit
		sum.miss += r.miss
		sum.falsePositives, sum.bytes = r.falsePositives, r.bytes // These are the same in every run.
	}
	total := float64(b.N) * keys
	b.ReportMetric(0, "ns/op") // it would count the JVM's start
	b.ReportMetric(float64(sum.add)/total, "ns/add")
	b.ReportMetric(float64(sum.hit)/total, "ns/hit")
	b.ReportMetric(float64(sum.miss)/total, "ns/miss")
	b.ReportMetric(float64(sum.falsePositives), "false-positives")
	b.ReportMetric(8*float64(sum.bytes)/keys, "bits/key")
}

// pass gives visit the keys from first on, and adds up what it returns.
func pass(first int32, visit func([]int32) int) (_ time.Duration, sum int) {
	part := make([]int32, batch)
	start := time.Now()
	for next := first; next < first+keys; {
		for i := range part {
			part[i] = next
			next++
		}
		sum += visit(part)
	}
	return time.Since(start), sum
}

func measure(bytes uint64, add func([]int32), count func([]int32) int) result {
	r := result{bytes: bytes}
	r.add, _ = pass(0, func(part []int32) int { add(part); return 0 })
	r.hit, r.hits = pass(0, count)
	r.miss, r.falsePositives = pass(2*keys, count)
	return r
}

type filter interface {
	Contains(int32) bool
	ContainsBatch([]int32, []bool) int
}

func counter(f filter, batches bool) func([]int32) int {
	if batches {
		found := make([]bool, batch)
		return func(part []int32) int { return f.ContainsBatch(part, found) }
	}
	return func(part []int32) (n int) {
		for _, key := range part {
			if f.Contains(key) {
				n++
			}
		}
		return n
	}
}

func BenchmarkTenMillion(b *testing.B) {
	b.Run("java", func(b *testing.B) {
		java, jar := testjava.Guava(b)
		report(b, func() (r result) {
			cmd := exec.Command(java, "-XX:+UseSerialGC", "-XX:+UseTransparentHugePages", "-Xms256m", "-Xmn16m",
				"-cp", jar, "testdata/Run.java", fmt.Sprint(keys), fmt.Sprint(rate))
			cmd.Stderr = os.Stderr
			out, err := cmd.Output()
			testenv.Check(b, err)
			_, err = fmt.Sscan(string(out), &r.add, &r.hit, &r.miss, &r.hits, &r.falsePositives, &r.bytes)
			testenv.Check(b, err)
			return r
		})
	})
	for _, calls := range []string{"single", "batch"} {
		b.Run("guava/"+calls, func(b *testing.B) {
			report(b, func() result {
				f, err := guava.New(guava.Int(), keys, rate)
				testenv.Check(b, err)
				add := func(part []int32) {
					for _, key := range part {
						f.Add(key)
					}
				}
				return measure(f.Info().Bits/8, add, counter(f, calls == "batch"))
			})
		})
		b.Run("blocked/"+calls, func(b *testing.B) {
			report(b, func() result {
				f, err := blocked.New[int32](keys, rate, blocked.WithSeed(1))
				testenv.Check(b, err)
				defer f.Close()
				add := f.AddBatch
				if calls == "single" {
					add = func(part []int32) {
						for _, key := range part {
							f.Add(key)
						}
					}
				}
				return measure(f.Info().Bytes, add, counter(f, calls == "batch"))
			})
		})
	}
}
