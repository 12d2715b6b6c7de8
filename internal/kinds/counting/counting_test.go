package counting

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func emptyTable(t testing.TB, blocks uint64, lines int) *Table {
	t.Helper()
	table, err := New(core.Shape{Blocks: blocks, Lines: lines, Capacity: 1, Rate: 0.5})
	testenv.Check(t, err)
	return table
}

func randomHashes(random *rand.Rand, n int) []uint64 {
	hashes := make([]uint64, n)
	for i := range hashes {
		hashes[i] = random.Uint64()
	}
	return hashes
}

// history changes a table and its model alike.
type history struct {
	*testing.T
	random   *rand.Rand
	table    *Table
	model    *model
	universe []uint64
	bag      []uint64 // what has been added and not removed
}

func (h *history) add(n int) {
	hashes := make([]uint64, n)
	want := 0
	for i := range hashes {
		hashes[i] = h.universe[h.random.IntN(len(h.universe))]
		if !h.model.contains(hashes[i]) {
			want++
		}
		h.model.step(hashes[i], 1)
	}
	h.bag = append(h.bag, hashes...)
	if h.random.IntN(2) == 0 {
		for _, hash := range hashes {
			h.table.Add(hash)
		}
	} else if got := h.table.AddBatch(hashes); got != want {
		h.Fatalf("the batch found %d new keys, want %d", got, want)
	}
}

// remove takes keys from the bag. With wrong set, some are keys that were never added.
func (h *history) remove(n int, wrong bool) {
	var hashes []uint64
	for len(hashes) < n && len(h.bag) > 0 {
		if wrong && h.random.IntN(8) == 0 {
			hashes = append(hashes, h.random.Uint64())
			continue
		}
		i, last := h.random.IntN(len(h.bag)), len(h.bag)-1
		hashes = append(hashes, h.bag[i])
		h.bag[i], h.bag = h.bag[last], h.bag[:last]
	}
	removed := make([]bool, len(hashes))
	unreported := 0
	if h.random.IntN(2) == 0 {
		unreported = -h.table.RemoveBatch(hashes, removed)
	} else {
		for i, hash := range hashes {
			if removed[i] = h.table.Remove(hash); removed[i] {
				unreported--
			}
		}
	}
	for i, hash := range hashes {
		if present := h.model.contains(hash); removed[i] != present || !present && !wrong {
			h.Fatalf("a removal reported %v, and the model says %v", removed[i], present)
		}
		if removed[i] {
			h.model.step(hash, -1)
			unreported++
		}
	}
	if unreported != 0 {
		h.Fatalf("the count of removals is short by %d", unreported)
	}
}

// The histories fill and empty the blocks again and again, which takes them into
// and out of the side table. Small universes make counters stick.
func TestAgreesWithTheTextbookFilter(t *testing.T) {
	rounds, steps := 72, 200
	if testing.Short() {
		rounds, steps = 12, 100
	}
	random := rand.New(rand.NewPCG(1, 2))
	var movesIn, movesOut int
	for round := range rounds {
		table := emptyTable(t, uint64(1+random.IntN(5)), 1+round%3)
		full := codeBits * int(table.bits.Blocks) / table.bits.Lines
		universe := randomHashes(random, []int{full/12 + 1, full/4 + 1, full, 100 * full}[round%4])
		h := &history{T: t, random: random, table: table, model: newModel(table), universe: universe}
		for step := range steps {
			before := h.table.side.used.Load()
			target := []int{full, 2 * full, full, 0}[step/25%4]
			if n := random.IntN(3 * group); len(h.bag) <= target {
				h.add(n)
			} else {
				h.remove(n, round/4%2 == 1)
			}
			if after := h.table.side.used.Load(); after > before {
				movesIn++
			} else if after < before {
				movesOut++
			}
			saved := fileOf(t, h.table)
			if !bytes.Equal(saved, h.model.file(t, h.model.sections())) {
				t.Fatalf("round %d, step %d: the file is not the model's", round, step)
			}
			switch random.IntN(20) {
			case 0:
				h.table = mustRead(t, saved)
			case 1:
				h.table = mustRead(t, h.model.file(t, h.model.version1Sections()))
			}
		}
	}
	if movesIn < 2*rounds || movesOut < 2*rounds {
		t.Errorf("blocks moved into the side table in only %d steps, and out of it in %d", movesIn, movesOut)
	}
}

// The table is large enough to be prefetched, and the batches are longer than a turn.
func TestLargeBatchesAgreeWithTheTextbookFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	table := emptyTable(t, mem.CachedBlocks/2+1, 2)
	h := &history{T: t, random: random, table: table, model: newModel(table), universe: randomHashes(random, 12_000)}
	h.add(2*Turn + group + 1)
	for table.side.used.Load() < table.bits.Blocks/16 && !testing.Short() { // until entries are prefetched too
		h.add(4*Turn + group + 1)
	}
	for range 10 {
		h.remove(2*Turn+1, true)
	}
	if !bytes.Equal(fileOf(t, table), h.model.file(t, h.model.sections())) {
		t.Error("the file is not the model's")
	}
}

func TestKernelsAgreeWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		kernel, plain := emptyTable(t, 2, 1), emptyTable(t, 2, 1)
		universe := randomHashes(random, 1<<random.IntN(9))
		for range 10 {
			hashes := make([]uint64, random.IntN(60))
			for i := range hashes {
				hashes[i] = universe[random.IntN(len(universe))]
			}
			var got, want [2]int
			if random.IntN(3) > 0 {
				got[0], got[1] = raiseCodes(kernel.blocks, kernel.codes, hashes)
				want[0], want[1] = raiseCodesGo(plain.blocks, plain.codes, hashes)
			} else {
				got[0] = lowerCodes(kernel.blocks, kernel.codes, hashes)
				want[0] = lowerCodesGo(plain.blocks, plain.codes, hashes)
			}
			if got != want || !slices.Equal(kernel.blocks, plain.blocks) || !slices.Equal(kernel.codes, plain.codes) {
				t.Fatalf("the kernel gave %v and Go %v, with the codes\n%x\n%x", got, want, kernel.codes, plain.codes)
			}
		}
	}
}

// heldRatio returns all the memory that a table holds, as a multiple of its bits.
func heldRatio(t *Table) float64 {
	return float64(sizeWith(t.bits.Shape, t.side.capacity)) / float64(len(t.bits.Bytes()))
}

func TestSizeOfAFullTable(t *testing.T) {
	keys, limits := 1_000_000, map[float64]float64{0.03: 4.4, 0.01: 2.2, 0.001: 2.05, 1e-4: 2.2, 1e-6: 2.05}
	if testing.Short() {
		keys, limits = 100_000, map[float64]float64{0.001: 2.05}
	}
	for rate, most := range limits {
		random := rand.New(rand.NewPCG(3, 4))
		shape, err := core.Plan(uint64(keys), rate)
		testenv.Check(t, err)
		table, err := New(shape)
		testenv.Check(t, err)
		hashes := randomHashes(random, keys)
		table.AddBatch(hashes)
		for part := range slices.Chunk(hashes, 1000) { // replace every key
			table.RemoveBatch(part, make([]bool, len(part)))
			table.AddBatch(randomHashes(random, len(part)))
		}
		if ratio := heldRatio(table); ratio > most {
			t.Errorf("rate %g: %.3f times the bits, want at most %g", rate, ratio, most)
		}
		if got, planned := table.Size(), PlannedSize(shape); math.Abs(float64(got)/float64(planned)-1) > 0.02 {
			t.Errorf("rate %g: %d bytes, and %d were planned", rate, got, planned)
		}
	}
}

func TestRepeatsTakeAtMostSixTimesTheBits(t *testing.T) {
	table := emptyTable(t, 300, 1)
	hashes := randomHashes(rand.New(rand.NewPCG(9, 10)), 300*50)
	for range 2 { // the second time, the entries are those that were given back
		for range 3 {
			table.AddBatch(hashes)
		}
		if table.Size() != 6*300*core.BlockSize || heldRatio(table) != 6 {
			t.Errorf("the size is %d, and it holds %g times the bits", table.Size(), heldRatio(table))
		}
		for range 3 {
			table.RemoveBatch(hashes[:len(hashes)/2], make([]bool, len(hashes)))
			table.RemoveBatch(hashes[len(hashes)/2:], make([]bool, len(hashes)))
		}
		if table.Size() > 3*300*core.BlockSize {
			t.Errorf("the size is %d after every key was removed", table.Size())
		}
	}
}

func TestNoKeyIsLostWhenTheSideTableCannotGrow(t *testing.T) {
	table := emptyTable(t, 20, 1)
	testenv.Check(t, table.side.growTo(5))
	table.side.refusal = mem.ErrTooLarge
	hashes := randomHashes(rand.New(rand.NewPCG(11, 12)), 20*100)
	if _, err := table.AddAll(hashes, nil); !errors.Is(err, mem.ErrTooLarge) {
		t.Errorf("got the error %v", err)
	}
	gone, kept := hashes[:1900], hashes[1900:]
	results := make([]bool, len(hashes))
	for _, each := range []*Table{mustRead(t, fileOf(t, table)), table} {
		if each.RemoveBatch(gone, results) != len(gone) || each.ContainsBatch(kept, results) != len(kept) {
			t.Error("a key vanished")
		}
		if stuck := each.side.used.Load(); stuck != 15 {
			t.Errorf("%d blocks are stuck, want the 15 that got no entry", stuck)
		}
	}
}

// Four bits are enough because counters are Poisson, with a mean below about 1.
func TestCountersRarelyStick(t *testing.T) {
	const keys = 50_000
	random := rand.New(rand.NewPCG(3, 4))
	for _, rate := range []float64{0.03, 0.01, 0.001, 1e-4, 1e-6, 1e-9} {
		shape, err := core.Plan(keys, rate)
		testenv.Check(t, err)
		m := &model{shape, make([]uint8, 512*shape.Blocks)}
		for range keys {
			m.step(random.Uint64(), 1)
		}
		var seen [Stuck + 1]float64
		for _, count := range m.counts {
			seen[count]++
		}
		mean := keys * float64(shape.Lines) / float64(64*shape.Blocks)
		share := math.Exp(-mean)
		for count, got := range seen {
			if count > 0 {
				share *= mean / float64(count)
			}
			if want := share * float64(512*shape.Blocks); math.Abs(got-want) > 6*math.Sqrt(want)+2 {
				t.Errorf("rate %g: %.0f counters hold %d, the model says %.1f", rate, got, count, want)
			}
		}
		if share > 1e-12 {
			t.Errorf("rate %g: at a mean of %.2f, a counter sticks with probability %.2g", rate, mean, share)
		}
	}
}
