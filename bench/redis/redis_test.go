// Package redis_test times batches on one redis-server over loopback: ours, and
// a classic filter's.
package redis_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
	"github.com/bloomline/bloomline/redisfilter"
)

const (
	capacity = 10_000_000

	// A large batch gives each shard of ours enough keys for a mask. A small one
	// goes as BITFIELDs, as a large one does in a filter of many more shards.
	largeBatch, smallBatch = 16_384, 1024
)

type filter interface {
	AddBatch(ctx context.Context, keys []int) error
	ContainsBatch(ctx context.Context, keys []int, found []bool) (int, error)
}

// A contender's load gives Redis a full filter, and returns it and its size there.
type contender struct {
	name string
	load func(*testing.B) (f filter, bytes int64)
}

func contenders(b *testing.B, server *testredis.Node, rate float64) []contender {
	local, err := blocked.New[int](capacity, rate, blocked.WithSeed(1))
	testenv.Check(b, err)
	for key := range capacity {
		local.Add(key)
	}
	bitmap := newClassic(server.Client, rate).bitmap(capacity)
	loadClassic := func(bitfield bool) func(*testing.B) (filter, int64) {
		return func(b *testing.B) (filter, int64) {
			server.Must(b, "set", classicKey, bitmap)
			c := newClassic(server.Client, rate)
			c.bitfield = bitfield
			return c, int64(len(bitmap))
		}
	}
	loadOurs := func(b *testing.B) (_ filter, bytes int64) {
		testenv.Check(b, redisfilter.Push(b.Context(), server.Client, "ours", local))
		for _, shard := range server.Keys(b.Context(), "ours:*").Val() {
			bytes += server.StrLen(b.Context(), shard).Val()
		}
		f, err := redisfilter.Open[int](b.Context(), server.Client, "ours")
		testenv.Check(b, err)
		return f, bytes
	}
	return []contender{
		{"redisfilter", loadOurs},
		{"classic-bit", loadClassic(false)},
		{"classic-bitfield", loadClassic(true)},
	}
}

// timeBatches gives call one batch after another of keys that were never added.
func timeBatches(b *testing.B, batch int, call func(keys []int) error) (last []int) {
	keys, next := make([]int, batch), capacity
	for b.Loop() {
		for i := range keys {
			keys[i] = next
			next++
		}
		testenv.Check(b, call(keys))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch), "ns/key")
	return keys
}

func lookUp(b *testing.B, c contender, batch int) {
	f, bytes := c.load(b)
	falsePositives, found := 0, make([]bool, batch)
	timeBatches(b, batch, func(keys []int) error {
		n, err := f.ContainsBatch(b.Context(), keys, found)
		falsePositives += n
		return err
	})
	b.ReportMetric(100*float64(falsePositives)/float64(b.N*batch), "%false")
	b.ReportMetric(8*float64(bytes)/capacity, "bits/key")
}

func add(b *testing.B, c contender, batch int) {
	f, _ := c.load(b)
	last := timeBatches(b, batch, func(keys []int) error { return f.AddBatch(b.Context(), keys) })
	if n, err := f.ContainsBatch(b.Context(), last, make([]bool, batch)); err != nil || n != batch {
		b.Fatalf("found %d of %d added keys: %v", n, batch, err)
	}
}

func BenchmarkBatches(b *testing.B) {
	server := testredis.Start(b)
	for _, rate := range []float64{0.01, 0.001, 1e-6} {
		b.Run(fmt.Sprint("rate=", rate), func(b *testing.B) {
			all := contenders(b, server, rate)
			race := func(name string, job func(*testing.B, contender, int), batch int) {
				for _, c := range all {
					b.Run(fmt.Sprintf("%s-%d/%s", name, batch, c.name), func(b *testing.B) { job(b, c, batch) })
				}
			}
			race("lookup", lookUp, largeBatch)
			race("add", add, largeBatch)
			race("add", add, smallBatch)
		})
	}
}
