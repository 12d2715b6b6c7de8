package linear

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// arbitraryFilter has so few bits set that keys often pass, and every threshold.
func arbitraryFilter(t *testing.T, random *rand.Rand, width Width, atEnd bool) *Filter {
	levels, total := []uint64{300, 7, 1}, uint64(308)
	blocks := testenv.Guarded[asm.Block](t, int(total), atEnd)
	for i := range blocks {
		for j := range blocks[i] {
			blocks[i][j] = littleEndian(uint64(255-i)>>j<<63 | uint64(random.IntN(12)/11)<<random.IntN(63))
		}
	}
	extra := testenv.Guarded[uint64](t, int(width.Before(total)), atEnd)
	for i := range extra {
		extra[i] = littleEndian(uint64(random.IntN(30)/29) << random.IntN(63))
	}
	s, ok := New(levels, width, blocks, extra)
	if !ok {
		t.Fatal("the shape was refused")
	}
	return &s
}

// likelyToPass returns a hash whose fingerprint has at most one of 56 bits set, or any hash.
func likelyToPass(random *rand.Rand) uint64 {
	const unmix = 0xcfee444d8b59a89b // the inverse of fingerprintMixer
	if random.IntN(4) == 0 {
		return random.Uint64()
	}
	return (random.Uint64N(256) | uint64(1)<<random.IntN(128)) * unmix
}

func TestBatchesAgreeWithSingleLookups(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, width := range []Width{0, 0, 1, 12, 256, 257, 512, 3065, MaxWidth} {
		s, passes := arbitraryFilter(t, random, width, i%2 == 0), 0
		for _, n := range []int{0, 1, 7, 8, 9, 63, 64, 65, 97, 200, BatchSize - 1, BatchSize, BatchSize + 9} {
			hashes, found := testenv.Guarded[uint64](t, n, true), testenv.Guarded[bool](t, n, true)
			want, hits := make([]bool, n), 0
			for i := range hashes {
				hashes[i], found[i] = likelyToPass(random), i%2 == 0
				if want[i] = s.Contains(hashes[i]); want[i] {
					hits++
				}
			}
			if got := s.ContainsBatch(hashes, found); got != hits || !slices.Equal(found, want) {
				t.Fatalf("width %d: a batch of %d has %d hits, want %d, or other ones", width, n, got, hits)
			}
			passes += hits
		}
		if passes < 50 {
			t.Errorf("width %d: only %d keys passed, which tests little", width, passes)
		}
	}
}

func TestSolutionsSatisfyTheirEquations(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, width := range []Width{0, 1, 512, 8 * 256, 8*256 + 1, MaxWidth} {
		var given Systems
		for block, keys := range []int{0, 1, 30, 40, 62, 63, 64, 64} {
			for i := range keys {
				key := Key(random.Uint64())
				given.Rows[i][block], given.Fingerprints[i][block] = key.Row(), key.Fingerprint()
			}
		}
		given.Rows[20][3] = given.Rows[2][3] ^ given.Rows[11][3]
		words := 8 + int(width.Before(1))
		solved, want := &testenv.Guarded[Systems](t, 1, true)[0], given
		*solved = given
		solved.Solve(width)
		solveGo(&want, words)
		if solved.pivots != want.pivots || !slices.Equal(solved.words[:words], want.words[:words]) {
			t.Errorf("width %d: the kernel and its fallback differ", width)
		}
		for block, least := range []int{0, 1, 30, 20, 50, 50, 50, 50} {
			rows := solved.Solved(block)
			if rows < least || block < 4 && rows > least {
				t.Errorf("block %d: %d rows solved", block, rows)
			}
			checkEquations(t, &given, solved, block, words)
		}
	}
}

// checkEquations checks that a block's stored words give each solved row its fingerprint.
func checkEquations(t *testing.T, given, solved *Systems, block, words int) {
	var b asm.Block
	extra := make([]uint64, words-8)
	solved.Store(block, 0xa5, &b, extra)
	for i := range solved.Solved(block) {
		row, fingerprint := given.Rows[i][block], given.Fingerprints[i][block]
		if parities, threshold := examine(&b, row); parities != uint8(fingerprint) || threshold != 0xa5 {
			t.Fatalf("block %d, row %d: parities %#x, threshold %#x", block, i, parities, threshold)
		}
		for j, word := range extra {
			if parity, _ := examineGo(&asm.Block{word}, row); uint64(parity) != fingerprint>>(8+j)&1 {
				t.Fatalf("block %d, row %d: extra word %d is wrong", block, i, j)
			}
		}
	}
}

func TestNewRefusesWhatDoesNotAddUp(t *testing.T) {
	blocks := make([]asm.Block, 3)
	for _, levels := range [][]uint64{nil, {2}, {4}, {3, 0}, {^uint64(0), 4}} {
		if _, ok := New(levels, 0, blocks, nil); ok {
			t.Errorf("took %v", levels)
		}
	}
	for width, words := range map[Width]int{0: 1, 1: 0, 256: 4, MaxWidth + 256: 147} {
		if _, ok := New([]uint64{3}, width, blocks, make([]uint64, words)); ok {
			t.Errorf("took %d words at a width of %d", words, width)
		}
	}
	var zero Filter
	if zero.Contains(1) || zero.ContainsBatch([]uint64{1}, []bool{true}) != 0 {
		t.Error("the zero value holds a key")
	}
}
