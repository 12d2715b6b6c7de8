package core

import (
	"math/rand/v2"
	"testing"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestNextLinesAgreesWithSingleCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 7, 8, 9, 100, fusedKeysPerCall, 2*fusedKeysPerCall + 11} {
		hashes, next := testenv.Guarded[uint64](t, n, true), testenv.Guarded[uint64](t, n, true)
		for i := range hashes {
			hashes[i] = random.Uint64()
		}
		NextLines(next, hashes)
		for i, hash := range hashes {
			if next[i] != asm.NextLine(hash) {
				t.Fatalf("hash %d of %d is wrong", i, n)
			}
		}
	}
}
