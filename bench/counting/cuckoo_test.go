package counting_test

import (
	"encoding/binary"
	"testing"

	panmari "github.com/panmari/cuckoofilter"
	seiflotfy "github.com/seiflotfy/cuckoofilter"
)

// Both cuckoo filters have a power of two of slots. These sizes fill 90% of them.
// Fuller filters are smaller, but their adds slow down and begin to fail.
var cuckooSizes = []int{9 << 18 / 10, 9 << 23 / 10}

// BenchmarkCuckoo sets each cuckoo filter beside a counting filter of its rate.
func BenchmarkCuckoo(b *testing.B) {
	for _, n := range cuckooSizes {
		race(b, randomKeys(1, n),
			eightBitCuckoo(n), countingSingly(b, n, 0.028), countingBatches(b, n, 0.028),
			sixteenBitCuckoo(n), countingSingly(b, n, 1.1e-4), countingBatches(b, n, 1.1e-4))
	}
}

// keyBuffer gives a key's bytes without an allocation.
type keyBuffer [8]byte

func (k *keyBuffer) of(key uint64) []byte {
	binary.LittleEndian.PutUint64(k[:], key)
	return k[:]
}

// Each peer has loops of its own, so that its calls are direct.
//
//go:noinline
func eightBitCuckoo(n int) contender {
	f, buffer := seiflotfy.NewFilter(uint(n)), new(keyBuffer)
	return contender{
		name: "filter=seiflotfy",
		add: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Insert(buffer.of(key)))
			}
			return count
		},
		remove: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Delete(buffer.of(key)))
			}
			return count
		},
		lookUp: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Lookup(buffer.of(key)))
			}
			return count
		},
		bytes: func() int { return len(f.Encode()) },
	}
}

//go:noinline
func sixteenBitCuckoo(n int) contender {
	f, buffer := panmari.NewFilter(uint(n)), new(keyBuffer)
	return contender{
		name: "filter=panmari",
		add: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Insert(buffer.of(key)))
			}
			return count
		},
		remove: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Delete(buffer.of(key)))
			}
			return count
		},
		lookUp: func(keys []uint64) (count int) {
			for _, key := range keys {
				count += oneIf(f.Lookup(buffer.of(key)))
			}
			return count
		},
		bytes: func() int { return len(f.Encode()) },
	}
}
