// Package rolling measures the filter that forgets, beside a scalable filter and a
// map of expiry times.
package rolling

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/rolling"
	"github.com/bloomline/bloomline/scalable"
)

var (
	keys   = flag.Int("keys", 10_000_000, "distinct keys in a window")
	window = flag.Duration("window", 3*time.Second, "length of the window, which must leave time to add all its keys")
)

const (
	rate      = 0.001
	batchSize = 1000
	// fresh is how many keys of a batch are new. Every fifth key repeats one from the last three quarters of a window.
	fresh = batchSize * 4 / 5
)

func url(n int) string {
	mixed := uint64(n) * 0x9e3779b97f4a7c15
	text := strconv.AppendUint(append(make([]byte, 0, 96), "https://www.site"...), mixed>>48, 10)
	text = strconv.AppendUint(append(text, ".example/articles/"...), uint64(uint32(mixed>>8)), 16)
	return string(append(strconv.AppendInt(append(text, "/page-"...), int64(n), 10), ".html"...))
}

// stream is the same traffic for every contender. Only their calls are timed.
type stream[K any] struct {
	key           func(int) K
	next          int
	spent         time.Duration
	given, passed int
}

// quarter gives add a quarter of a window's keys. add returns how many were new.
func (s *stream[K]) quarter(add func(batch []K, added []bool) int) {
	batch, added, random := make([]K, batchSize), make([]bool, batchSize), rand.New(rand.NewPCG(uint64(s.next), 1))
	for range *keys / 4 / fresh {
		for i := range batch {
			if i%5 == 4 {
				batch[i] = s.key(s.next - 1 - random.IntN(min(s.next, *keys*3/4)))
			} else {
				batch[i] = s.key(s.next)
				s.next++
			}
		}
		start := time.Now()
		s.passed += add(batch, added)
		s.spent += time.Since(start)
		s.given += batchSize
	}
}

// run times four quarters after a warm-up, and calls between after each.
func (s *stream[K]) run(b *testing.B, warmUp int, add func([]K, []bool) int, between func()) {
	for i := range warmUp + 4 {
		if i == warmUp {
			s.spent, s.given, s.passed = 0, 0, 0
		}
		s.quarter(add)
		between()
	}
	wanted := s.given / batchSize * fresh
	if s.passed > wanted {
		b.Fatalf("%d repeats passed for new: give a longer -window", s.passed-wanted)
	}
	b.ReportMetric(float64(s.spent.Nanoseconds())/float64(s.given), "ns/key")
	b.ReportMetric(float64(wanted-s.passed)/float64(wanted), "rate")
	b.ReportMetric(0, "ns/op")
}

type adder[K any] interface {
	AddIfAbsent(K) (bool, error)
	AddIfAbsentBatch([]K, []bool) (int, error)
}

func addTo[K any](b *testing.B, f adder[K], batched bool) func([]K, []bool) int {
	return func(batch []K, added []bool) (count int) {
		var err error
		if batched {
			count, err = f.AddIfAbsentBatch(batch, added)
		}
		for i := 0; !batched && err == nil && i < len(batch); i++ {
			if added[i], err = f.AddIfAbsent(batch[i]); added[i] {
				count++
			}
		}
		testenv.Check(b, err)
		return count
	}
}

func reportBytes(b *testing.B, bytes uint64) { b.ReportMetric(float64(bytes)/1e6, "MB") }

func filters[K blocked.Key](b *testing.B, key func(int) K, batched bool) {
	b.Run("rolling", func(b *testing.B) {
		window := *window
		if !batched {
			window *= 4
		}
		f, err := rolling.New[K](window, uint64(*keys), rate)
		testenv.Check(b, err)
		defer f.Close()
		var peak uint64
		began := time.Now()
		// From the fifth quarter on, every generation is there.
		(&stream[K]{key: key}).run(b, 4, addTo(b, f, batched), func() {
			peak = max(peak, f.Info().Bytes)
			if time.Since(began) > window/4 {
				b.Fatal("a quarter was too short for its keys: give a longer -window")
			}
			time.Sleep(window/4 + 10*time.Millisecond - time.Since(began))
			began = time.Now()
		})
		reportBytes(b, peak)
	})
	// The scalable filter gets its best case: it is told the size, takes one window's keys, and never grows.
	b.Run("scalable", func(b *testing.B) {
		f, err := scalable.New[K](uint64(*keys), rate)
		testenv.Check(b, err)
		defer f.Close()
		(&stream[K]{key: key}).run(b, 0, addTo(b, f, batched), func() {})
		reportBytes(b, f.Info().Bytes)
	})
}

func heap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// expiringMap times a map of expiry times in its best case. It is made at full size, keeps the
// caller's strings, reads no clock, and is swept four times a window. The sweeps are timed too.
func expiringMap(b *testing.B) {
	before, quarter := heap(), int64(0)
	expiries, s := make(map[string]int64, *keys*5/4), &stream[string]{key: url}
	s.run(b, 4, func(batch []string, added []bool) (count int) {
		for i, key := range batch {
			if added[i] = expiries[key] <= quarter; added[i] {
				expiries[key] = quarter + 5
				count++
			}
		}
		return count
	}, func() {
		start := time.Now()
		quarter++
		for key, expiry := range expiries {
			if expiry <= quarter {
				delete(expiries, key)
			}
		}
		s.spent += time.Since(start)
	})
	reportBytes(b, heap()-before) // just after a sweep, when it is least
	runtime.KeepAlive(expiries)
}

// BenchmarkWindow runs each contender once. Run it with -benchtime 1x.
func BenchmarkWindow(b *testing.B) {
	b.Run("integers", func(b *testing.B) { filters(b, func(n int) int { return n }, true) })
	b.Run("URLs", func(b *testing.B) {
		filters(b, url, true)
		b.Run("map", expiringMap)
	})
	b.Run("singly", func(b *testing.B) { filters(b, url, false) })
}
