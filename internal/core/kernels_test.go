package core

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// trial checks keys of one seed against XXH3, with every slice against a guard page.
type trial struct {
	*testing.T
	*rand.Rand
	seed          uint64
	atEnd, folded bool
}

const trialKeys = 300

func TestKernelsHashAsXXH3(t *testing.T) {
	seeds := []uint64{testSeed, 0x0123456789abcdef, 0, 1}
	if testing.Short() {
		seeds = seeds[:2]
	}
	for i, seed := range seeds {
		r := trial{t, rand.New(rand.NewPCG(seed, 4)), seed, i%2 == 0, false}
		integersAgree[uint64](r)
		integersAgree[int32](r)
		integersAgree[uint32](r)
		addressesAgree(r)
		for _, r.folded = range []bool{false, true} {
			textsAgree(r)
			arraysAgree[[16]byte](r)
			arraysAgree[[20]byte](r)
			arraysAgree[[32]byte](r)
		}
	}
}

func integersAgree[K uint64 | int32 | uint32](r trial) {
	agree(r, func(int) (K, []byte) {
		key := K(r.Uint64())
		return key, binary.LittleEndian.AppendUint64(nil, uint64(key))
	})
}

func addressesAgree(r trial) {
	if !addrIsWords {
		r.Error("netip.Addr has another layout, so addresses take the slow way")
	}
	agree(r, func(i int) (netip.Addr, []byte) {
		var raw [16]byte
		r.fill(raw[:])
		// IPv4 alone at first, then both families, with IPv6 that is nearly mapped.
		switch kind := r.IntN(6); {
		case i < 40 || kind == 0:
			return netip.AddrFrom4([4]byte(raw[:4])), raw[:4]
		case kind == 1:
			return netip.Addr{}, make([]byte, 16)
		case kind < 5:
			raw = netip.AddrFrom4([4]byte(raw[:4])).As16()
			raw[r.IntN(16)] ^= 1 << r.IntN(8)
		}
		return netip.AddrFrom16(raw), netip.AddrFrom16(raw).Unmap().AsSlice()
	})
}

// fill makes text to fold mostly ASCII, with a letter that is not at any place.
func (r trial) fill(key []byte) {
	for i := range key {
		if key[i] = byte(r.Uint32()); r.folded {
			key[i] &= 0x7f
		}
	}
	if r.folded && len(key) > 1 && r.IntN(4) == 0 {
		copy(key[r.IntN(len(key)-1):], "Ü")
	}
}

func (r trial) hashed(key []byte) []byte {
	if r.folded {
		return bytes.ToLower(key)
	}
	return key
}

func textsAgree(r trial) {
	lengths := r.Perm(trialKeys)
	for _, longest := range []int{trialKeys, 67} {
		text := func(i int) ([]byte, []byte) {
			key := testenv.Guarded[byte](r, lengths[i]%longest, r.atEnd)
			r.fill(key)
			return key, r.hashed(key)
		}
		agree(r, text)
		agree(r, func(i int) (string, []byte) {
			key, hashed := text(i)
			return unsafe.String(unsafe.SliceData(key), len(key)), hashed
		})
	}
}

func arraysAgree[K [16]byte | [20]byte | [32]byte](r trial) {
	agree(r, func(int) (K, []byte) {
		var key K
		raw := make([]byte, len(key))
		r.fill(raw)
		return K(raw), r.hashed(raw)
	})
}

// agree checks every path from key to bits. keyAt also gives the bytes to be hashed.
func agree[K Key](r trial, keyAt func(i int) (K, []byte)) {
	keys, hashes := testenv.Guarded[K](r, trialKeys, r.atEnd), make([]uint64, trialKeys)
	for i := range keys {
		key, hashed := keyAt(i)
		keys[i], hashes[i] = key, xxh3.HashSeed(hashed, r.seed)
	}
	opts := []Option{WithSeed(r.seed)}
	if r.folded {
		opts = append(opts, IgnoreCase())
	}
	for _, rate := range []float64{0.1, 1e-5, 1e-9} {
		// Overfull filters make absent keys fail on later blocks too.
		f, err := New[K](20, rate, opts)
		testenv.Check(r, err)
		want, err := NewTable(f.Table.Shape)
		testenv.Check(r, err)
		if rate == 0.1 {
			hashesAgree(r, f.Hasher, keys, hashes)
		}
		singlesAgree(r, f, want, keys, hashes)
		batchesAgree(r, f, want, keys, hashes)

		testenv.Check(r, f.Table.Close())
		results := make([]bool, len(keys))
		if !f.Contains(keys[0]) || f.Add(keys[1]) || f.AddAtomic(keys[2]) ||
			f.ContainsBatch(keys, results) != len(keys) || f.AddIfAbsentBatch(keys, results, nil) != 0 {
			r.Fatalf("%T: a closed filter rules a key out, or finds one new", keys)
		}
	}
}

var largeBlocks = make([]asm.Block, mem.CachedBlocks+1)

func hashesAgree[K Key](r trial, h Hasher[K], keys []K, hashes []uint64) {
	space := testenv.Guarded[uint64](r, len(keys), true)
	for n := range len(keys) + 1 {
		if n > 18 && n%32 > 1 && n < len(keys) {
			continue
		}
		from, blocks := 0, largeBlocks[:len(largeBlocks)*r.IntN(2)]
		if r.atEnd {
			from = len(keys) - n
		}
		if got := h.HashInto(space[len(space)-n:], keys[from:], blocks); !slices.Equal(got, hashes[from:from+n]) {
			r.Fatalf("%T, folded %t: the hashes of %d keys differ from XXH3's", keys, r.folded, n)
		}
	}
}

func singlesAgree[K Key](r trial, f Filter[K], want *Table, keys []K, hashes []uint64) {
	for i, key := range keys {
		insert := func(key K) bool {
			isNew := !f.Contains(key)
			f.Insert(key)
			return isNew
		}
		add := []func(K) bool{f.Add, f.AddAtomic, insert}[i%3]
		if f.Hash(key) != hashes[i] || f.Contains(key) != want.Contains(hashes[i]) || add(key) != want.Add(hashes[i]) ||
			!f.Contains(key) || !bytes.Equal(f.Table.Bytes(), want.Bytes()) {
			r.Fatalf("%T, folded %t: %v differs from its hash", keys, r.folded, key)
		}
		if i%100 == 99 {
			f.Table.Clear()
			want.Clear()
		}
	}
}

func batchesAgree[K Key](r trial, f Filter[K], want *Table, keys []K, hashes []uint64) {
	const some = 50
	isNew, got := make([]bool, some), make([]bool, len(keys))
	for i := range isNew {
		isNew[i] = want.Add(hashes[i])
	}
	for name, add := range map[string]func([]K){
		"AddBatch":         f.AddBatch,
		"AddBatchAtomic":   f.AddBatchAtomic,
		"AddIfAbsentBatch": func(keys []K) { f.AddIfAbsentBatch(keys, got, nil) },
		"with stripes":     func(keys []K) { f.AddIfAbsentBatch(keys, got, new(Stripes)) },
		"Locked":           func([]K) { f.Table.AddIfAbsentBatchLocked(hashes[:some], got) },
	} {
		f.Table.Clear()
		copy(got, isNew)
		if add(keys[:some]); !slices.Equal(got[:some], isNew) || !bytes.Equal(f.Table.Bytes(), want.Bytes()) {
			r.Fatalf("%T: %s differs from Add", keys, name)
		}
	}
	f.ContainsBatch(keys, got)
	for i, hash := range hashes {
		if got[i] != want.Contains(hash) {
			r.Fatalf("%T: ContainsBatch differs from Contains at %d", keys, i)
		}
	}
	f.Table.Clear()
}
