package core

import (
	"math/rand/v2"
	"testing"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core/linear"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The bits are arbitrary, with every threshold, as those of a file may become.
func TestTheStaticKernelAgreesWithItsFallback(t *testing.T) {
	hasher, err := NewHasher[uint64](file.Hashing{Keys: file.Int})
	testenv.Check(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for i, width := range []linear.Width{0, 1, 100, 256, 600, linear.MaxWidth} {
		blocks := testenv.Guarded[asm.Block](t, 7, i%2 == 0)
		extra := testenv.Guarded[uint64](t, int(width.Before(7)), i%2 == 0)
		for _, bytes := range [][]byte{mem.Bytes(blocks), mem.Bytes(extra)} {
			for i := range bytes {
				bytes[i] = byte(random.Uint32())
			}
		}
		for j := range blocks[1] {
			mem.Bytes(blocks[1:])[8*j+7] |= 0x80
		}
		bits, _ := linear.New([]uint64{2, 4, 1}, width, blocks, extra)
		table := StaticOver(bits, mem.Borrow(nil))
		f, passed := StaticFilter[uint64]{hasher, &table}, 0
		for key := range uint64(60_000) {
			want := bits.Contains(hasher.Hash(key))
			if f.Contains(key) != want {
				t.Fatalf("width %d: Contains(%d) is not %v", width, key, want)
			} else if want {
				passed++
			}
		}
		if passed == 0 && width < linear.MaxWidth {
			t.Errorf("width %d: no key passed", width)
		}
	}
}
