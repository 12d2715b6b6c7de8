package core

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// Two goroutines share one block, in which their keys have no bit in common. Each adds its
// key and takes it out again, over and over. An add that is not atomic soon writes back a
// word from before the other's add.
func TestRacingAtomicAddsLoseNoBit(t *testing.T) {
	f, err := New[uint64](1, 0.01, []Option{WithSeed(testSeed)})
	testenv.Check(t, err)
	f.Table, err = NewTable(Shape{1, 1, 1, 0.01})
	testenv.Check(t, err)
	for name, add := range map[string]func(keys, hashes []uint64){
		"one key":           func(keys, _ []uint64) { f.AddAtomic(keys[0]) },
		"one hash":          func(_, hashes []uint64) { f.Table.AddAtomic(hashes[0]) },
		"a batch of one":    func(keys, _ []uint64) { f.AddBatchAtomic(keys[:1]) },
		"a batch of keys":   func(keys, _ []uint64) { f.AddBatchAtomic(keys) },
		"a batch of hashes": func(_, hashes []uint64) { f.Table.AddBatchAtomic(hashes) },
	} {
		f.Table.Clear()
		var racers sync.WaitGroup
		r := &race{filter: f, add: add}
		timer := time.AfterFunc(longestRace, func() { r.over.Store(true) })
		for _, key := range keysWithNoCommonBit(f) {
			racers.Go(func() {
				if !r.survives(key) {
					t.Errorf("%s: an add was lost", name)
				}
			})
		}
		racers.Wait()
		timer.Stop()
	}
}

// A race ends once enough adds have overlapped. A busy machine may never run both racers at once.
const enoughOverlaps, longestRace = 5000, 300 * time.Millisecond

type race struct {
	filter Filter[uint64]
	add    func(keys, hashes []uint64)
	adds   atomic.Int64
	over   atomic.Bool
}

func (r *race) survives(key uint64) bool {
	defer r.over.Store(true)
	const batch = 8
	keys, hashes := slices.Repeat([]uint64{key}, batch), slices.Repeat([]uint64{r.filter.Hash(key)}, batch)
	words, bits := mem.View[uint64](r.filter.Table.Bytes()), bitsOf(r.filter, key)
	for overlaps := 0; overlaps < enoughOverlaps && !r.over.Load(); {
		before := r.adds.Add(1)
		r.add(keys, hashes)
		if r.adds.Load() != before {
			overlaps++
		}
		for i, bit := range bits {
			if atomic.AndUint64(&words[i], ^bit)&bit == 0 {
				return false
			}
		}
	}
	return true
}

// bitsOf returns a block that holds only one key.
func bitsOf(f Filter[uint64], key uint64) asm.Block {
	var blocks [1]asm.Block
	asm.Add(blocks[:], 1, f.Hash(key))
	return blocks[0]
}

func keysWithNoCommonBit(f Filter[uint64]) [2]uint64 {
	for other := uint64(1); ; other++ {
		first, second := bitsOf(f, 0), bitsOf(f, other)
		var common uint64
		for i := range first {
			common |= first[i] & second[i]
		}
		if common == 0 {
			return [2]uint64{0, other}
		}
	}
}

// A call into a kernel takes only so many atomic adds, and these batches span several.
func TestLongAtomicBatchesOfAddressesSetEveryBit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{511, 512, 513, 1300} {
		keys := keysOf(n, func() netip.Addr {
			addr, _ := netip.AddrFromSlice(randomText(random, 4+12*random.IntN(2)))
			return addr
		})
		got, err := New[netip.Addr](10_000, 0.01, []Option{WithSeed(testSeed)})
		testenv.Check(t, err)
		want, err := got.Empty()
		testenv.Check(t, err)
		for _, key := range keys {
			want.Add(key)
		}
		if got.AddBatchAtomic(keys); !bytes.Equal(got.Table.Bytes(), want.Table.Bytes()) {
			t.Errorf("%d addresses: AddBatchAtomic differs from Add", n)
		}
	}
}
