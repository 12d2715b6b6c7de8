package core

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// batchLengths are the edges of a group, of the kernels' ring, and of a call.
var batchLengths = []int{1, 7, 8, 9, 15, 16, 17, 32, 112, 119, 120, 121, 127, 128, 129, 137, 300, 4096, 4097, 4200}

func TestFusedKernelsAgreeWithSingleCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(ipv6OfEight int) func() netip.Addr {
		return func() netip.Addr {
			raw := [16]byte(randomText(random, 16))
			if random.IntN(8) < ipv6OfEight {
				return netip.AddrFrom16(raw)
			}
			return netip.AddrFrom4([4]byte(raw[:4]))
		}
	}
	shortText := func() []byte { return randomText(random, 4+random.IntN(61)) }

	for _, n := range batchLengths {
		batchAgrees(t, keysOf(n, random.Uint64))
		batchAgrees(t, keysOf(n, random.Uint32))
		batchAgrees(t, keysOf(n, func() int32 { return int32(random.Uint32()) }))
		for _, ipv6OfEight := range []int{0, 4, 8} {
			batchAgrees(t, keysOf(n, address(ipv6OfEight)))
		}
		batchAgrees(t, keysOf(n, shortText))

		// A kernel gives up at each of these keys, wherever in the batch it stands.
		for _, odd := range []string{"", "abc", "GRÜSSE", string(randomText(random, 260))} {
			keys := keysOf(n, func() string { return string(shortText()) })
			keys[[]int{0, n - 1, random.IntN(n), random.IntN(n)}[random.IntN(4)]] = odd
			batchAgrees(t, keys)
			batchAgrees(t, keys, IgnoreCase())
		}
	}
}

func randomText(random *rand.Rand, length int) []byte {
	text := make([]byte, length)
	for i := range text {
		text[i] = byte(random.IntN(128))
	}
	return text
}

// keysOf returns n keys in the heap, where the collector sees what they point to.
func keysOf[K Key](n int, newKey func() K) []K {
	keys := make([]K, n)
	for i := range keys {
		keys[i] = newKey()
	}
	return keys
}

// batchAgrees checks the batches of a filter in the cache, and of one that is prefetched.
func batchAgrees[K Key](t *testing.T, heapKeys []K, opts ...Option) {
	t.Helper()
	keys := testenv.Guarded[K](t, len(heapKeys), true)
	copy(keys, heapKeys)
	defer runtime.KeepAlive(heapKeys)

	for _, capacity := range []uint64{uint64(len(keys)), 60 * mem.CachedBlocks} {
		got, err := New[K](capacity, 0.01, opts)
		testenv.Check(t, err)
		want, err := got.Empty()
		testenv.Check(t, err)

		for i := 0; i < len(keys); i += 2 {
			want.Insert(keys[i])
		}
		answers, hits := make([]bool, len(keys)), 0
		found := testenv.Guarded[bool](t, len(keys), true)
		for i, key := range keys {
			if answers[i] = want.Contains(key); answers[i] {
				hits++
			}
			found[i] = !answers[i]
		}
		if want.ContainsBatch(keys, found) != hits || !slices.Equal(found, answers) {
			t.Fatalf("%d of %T, capacity %d: ContainsBatch differs from Contains", len(keys), keys, capacity)
		}

		for _, key := range keys {
			want.Add(key)
		}
		if got.AddBatch(keys); !bytes.Equal(got.Table.Bytes(), want.Table.Bytes()) {
			t.Fatalf("%d of %T, capacity %d: AddBatch differs from Add", len(keys), keys, capacity)
		}
	}
}
