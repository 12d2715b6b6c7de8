package asm

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The runs under emulators name the kernel that they are there to test.
func TestKernelIsTheExpectedOne(t *testing.T) {
	want := []string{"avx512", "avx2", "neon", "purego"}
	if name := os.Getenv("BLOOMLINE_WANT_KERNEL"); name != "" {
		want = []string{name}
	}
	if !slices.Contains(want, Kernel()) {
		t.Errorf("the kernel is %s, want %v", Kernel(), want)
	}
}

// batchLengths covers every length through the ring and its unrolled loop, and
// the edges of a stage and of a call.
func batchLengths() (lengths []int) {
	for n := range 247 {
		if !testing.Short() || n < 10 || n%32 < 5 || n%32 == 31 {
			lengths = append(lengths, n)
		}
	}
	return append(lengths, 248, 249, 255, 256, 257, 511, 513, 4095, 4096, 4097, 4300)
}

var singleAdds = map[string]func([]Block, int, uint64) bool{
	"Add": Add, "AddAtomic": AddAtomic, "addGo": addGo, "addAtomicGo": addAtomicGo,
}

func oneByOne(each func([]Block, int, uint64) bool) func([]Block, int, []uint64) {
	return func(blocks []Block, lines int, hashes []uint64) {
		for _, hash := range hashes {
			each(blocks, lines, hash)
		}
	}
}

func TestKernelsAgreeWithTheModel(t *testing.T) {
	for _, lines := range []int{1, 2, 3, 4, 5, 6, 7, 16} {
		if testing.Short() && lines > 3 {
			break
		}
		for _, n := range batchLengths() {
			t.Run(fmt.Sprintf("lines=%d/keys=%d", lines, n), func(t *testing.T) { agree(t, lines, n) })
		}
	}
}

func agree(t *testing.T, lines, n int) {
	seed, atEnd := uint64(n*31+lines)*0x1234567, (n+lines)%2 == 0
	hasher := NewIntHasher(seed)
	keys, hashes := testenv.Guarded[uint64](t, n, true), testenv.Guarded[uint64](t, n, atEnd)
	for i, key := range randomWords(seed, n) {
		keys[i], hashes[i] = key, modelIntHash(key, seed)
	}
	// Crowded blocks make absent keys fail on every block, not only the first.
	blocks := testenv.Guarded[Block](t, 1+n*lines/300, atEnd)
	want, added := make(model, 64*len(blocks)), n/2
	for _, hash := range hashes[:added] {
		isNew := want.add(lines, hash)
		for name, add := range singleAdds {
			if got := add(slices.Clone(blocks), lines, hash); got != isNew {
				t.Fatalf("%s = %t", name, got)
			}
		}
		Add(blocks, lines, hash)
	}

	answers, hits := make([]bool, n), 0
	for i, hash := range hashes {
		answers[i] = want.contains(lines, hash)
		if answers[i] {
			hits++
		}
		if Contains(blocks, lines, hash) != answers[i] || containsGo(blocks, lines, hash) != answers[i] {
			t.Fatalf("key %d: want %t", i, answers[i])
		}
	}
	Prefetch(blocks, lines, hashes)
	PrefetchOne(blocks, lines, seed)
	found := testenv.Guarded[bool](t, n, atEnd)
	if got := ContainsBatch(blocks, lines, hashes, found); got != hits || !slices.Equal(found, answers) {
		t.Errorf("ContainsBatch = %d %v, want %d %v", got, found, hits, answers)
	}
	for i := range found {
		found[i] = !found[i]
	}
	if got := ContainsInts(blocks, lines, hasher, keys, found); got != hits || !slices.Equal(found, answers) {
		t.Errorf("ContainsInts = %d %v, want %d %v", got, found, hits, answers)
	}

	agreeOnWhichAreNew(t, lines, hasher, keys, hashes, len(blocks))
	agreeOnBits(t, lines, hasher, keys, hashes, !atEnd)
}

func agreeOnBits(t *testing.T, lines int, hasher IntHasher, keys, hashes []uint64, atEnd bool) {
	n := len(keys)
	// Sparse blocks make each key's bits show.
	blocks := testenv.Guarded[Block](t, size(n, 1+n*lines/8), atEnd)
	want := make(model, 64*len(blocks))
	for _, hash := range hashes {
		want.add(lines, hash)
	}
	for name, add := range map[string]func([]Block, int, []uint64){
		"Add": oneByOne(Add), "AddAtomic": oneByOne(AddAtomic),
		"addGo": oneByOne(addGo), "addAtomicGo": oneByOne(addAtomicGo),
		"AddBatch": AddBatch, "AddBatchAtomic": AddBatchAtomic,
		"AddInts":       func(b []Block, lines int, _ []uint64) { AddInts(b, lines, hasher, keys) },
		"AddIntsAtomic": func(b []Block, lines int, _ []uint64) { AddIntsAtomic(b, lines, hasher, keys) },
	} {
		clear(blocks)
		if add(blocks, lines, hashes); !bytes.Equal(bytesOf(blocks), want) {
			t.Errorf("%s set other bits than the model", name)
		}
	}
}

// size now and then makes a filter large enough to be prefetched.
func size(n, blocks int) int {
	if n%128 < 2 {
		return blocks + mem.CachedBlocks
	}
	return blocks
}

func agreeOnWhichAreNew(t *testing.T, lines int, hasher IntHasher, keys, hashes []uint64, crowded int) {
	n := len(keys)
	keys, hashes = slices.Clone(keys), slices.Clone(hashes)
	for i := 3; i < n; i += 3 { // repeats, near and far
		keys[i], hashes[i] = keys[i-1-i%2*i/2], hashes[i-1-i%2*i/2]
	}
	blocks, added := testenv.Guarded[Block](t, size(n, crowded), n%2 == 0), testenv.Guarded[bool](t, n, true)
	want, answers, fresh := make(model, 64*len(blocks)), make([]bool, n), 0
	for i, hash := range hashes {
		answers[i] = want.add(lines, hash)
		fresh += int(number(answers[i]))
	}
	for name, add := range map[string]func() int{
		"AddIfAbsentBatch": func() int { return AddIfAbsentBatch(blocks, lines, hashes, added) },
		"AddIfAbsentInts":  func() int { return AddIfAbsentInts(blocks, lines, hasher, keys, added) },
	} {
		clear(blocks)
		for i := range added {
			added[i] = !answers[i]
		}
		if got := add(); got != fresh || !slices.Equal(added, answers) || !bytes.Equal(bytesOf(blocks), want) {
			t.Errorf("%s = %d %v, want %d %v, and the model's bits", name, got, added, fresh, answers)
		}
	}
	if ContainsBatch(blocks, lines, hashes, added) != n || ContainsInts(blocks, lines, hasher, keys, added) != n {
		t.Error("a key was lost")
	}
}

func TestMapsOfHashesAgreeWithSingleCalls(t *testing.T) {
	for _, n := range batchLengths() {
		keys, got := testenv.Guarded[uint64](t, n, true), testenv.Guarded[uint64](t, n, true)
		copy(keys, randomWords(5, n))
		NewIntHasher(9).hashBatch(got, keys)
		nextLines(got, got)
		for i, key := range keys {
			if got[i] != NextLine(modelIntHash(key, 9)) {
				t.Fatalf("key %d of %d is wrong", i, n)
			}
		}
	}
}

// Go aligns a Block to 8 bytes only, and the kernels' atomics need 16.
func TestAtomicAddsTakeAnyAlignment(t *testing.T) {
	hashes, want := randomWords(4, 40), make([]Block, 8)
	AddBatch(want, 2, hashes)
	blocks := unsafe.Slice((*Block)(unsafe.Pointer(&make([]uint64, 128)[1])), len(want))
	AddAtomic(blocks, 2, hashes[0])
	AddBatchAtomic(blocks, 2, hashes[1:])
	if !slices.Equal(blocks, want) {
		t.Error("other bits were set")
	}
}

func TestLocateAgreesWithTheModel(t *testing.T) {
	m := make(model, 64*1000)
	for _, hash := range randomWords(3, 100) {
		var got []uint64
		for _, each := range []uint64{hash, NextLine(hash)} {
			block, wordBits := Locate(1000, each)
			for word, bit := range wordBits {
				got = append(got, block*512+uint64(word)*64+uint64(bit))
			}
		}
		if want := m.bits(2, hash); !slices.Equal(got, want) {
			t.Fatalf("%#x: bits %v, want %v", hash, got, want)
		}
	}
}

func TestWholeFilterKernels(t *testing.T) {
	for _, n := range []int{0, 1, 2, 3, 63, blocksPerCall, blocksPerCall + 1} {
		a, b, dst := make([]Block, n), testenv.Guarded[Block](t, n, true), testenv.Guarded[Block](t, n, true)
		or, and, ones := make([]Block, n), make([]Block, n), 0
		for i, word := range randomWords(uint64(n), 8*n) {
			other := NextLine(word)
			if i < 8 {
				other = math.MaxUint64
			}
			a[i/8][i%8], b[i/8][i%8], or[i/8][i%8], and[i/8][i%8] = word, other, word|other, word&other
			ones += bits.OnesCount64(other)
		}
		if Count(b) != uint64(ones) || countGo(b) != uint64(ones) {
			t.Errorf("%d blocks: Count = %d, fallback = %d, want %d", n, Count(b), countGo(b), ones)
		}
		for i, c := range []struct {
			op   func(dst, src []Block)
			want []Block
		}{
			{Union, or}, {UnionAtomic, or}, {func(dst, src []Block) { combineGo(dst, src, false) }, or},
			{Intersect, and}, {IntersectAtomic, and}, {func(dst, src []Block) { combineGo(dst, src, true) }, and},
		} {
			copy(dst, a)
			if c.op(dst, b); !slices.Equal(dst, c.want) {
				t.Errorf("%d blocks: operation %d is wrong", n, i)
			}
		}
	}
}

func TestArgumentsThatDoNotFitPanic(t *testing.T) {
	blocks, keys := make([]Block, 2), make([]uint64, 3)
	for name, call := range map[string]func(){
		"Contains":      func() { Contains(nil, 1, 0) },
		"Add":           func() { Add(nil, 1, 0) },
		"AddAtomic":     func() { AddAtomic(nil, 1, 0) },
		"AddBatch":      func() { AddBatch(nil, 1, keys) },
		"AddIntsAtomic": func() { AddIntsAtomic(nil, 1, IntHasher{}, keys) },
		"ContainsBatch": func() { ContainsBatch(nil, 1, keys, make([]bool, 3)) },
		"short results": func() { ContainsBatch(blocks, 1, keys, make([]bool, 2, 3)) },
		"short added":   func() { AddIfAbsentBatch(blocks, 1, keys, make([]bool, 2, 3)) },
		"AddIfAbsent":   func() { AddIfAbsentBatch(nil, 2, make([]uint64, 9), make([]bool, 9)) },
		"Union":         func() { Union(blocks, blocks[:1]) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s did not panic", name)
				}
			}()
			call()
		}()
	}
}

// Sequential keys must spread evenly over the range, and over its low bits,
// where a 32-bit shortcut would leave gaps.
func TestBlockChoiceIsEven(t *testing.T) {
	const keys, bins = 1 << 18, 256
	hasher := NewIntHasher(7)
	for _, blocks := range []uint64{1e10 / 512, 1<<32 + 12345, 1 << 40} {
		var high, low [bins]float64
		for key := range uint64(keys) {
			block, _ := Locate(blocks, hasher.Hash(key))
			high[block*bins/blocks]++
			low[block%bins]++
		}
		for _, counts := range [][bins]float64{high, low} {
			var chiSquare float64
			for _, count := range counts {
				chiSquare += (count - keys/bins) * (count - keys/bins) / (keys / bins)
			}
			if math.Abs(chiSquare-bins) > 4*math.Sqrt(2*bins) {
				t.Errorf("%d blocks: chi-square is %.0f over %d bins", blocks, chiSquare, bins)
			}
		}
	}
}
