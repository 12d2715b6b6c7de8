package static

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/internal/core/spool"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func hashesOf(n int, shape func(random uint64) uint64) []uint64 {
	random, hashes := rand.New(rand.NewPCG(uint64(n), 1)), make([]uint64, n)
	for i := range hashes {
		hashes[i] = shape(random.Uint64())
	}
	return hashes
}

func unchanged(hash uint64) uint64 { return hash }

// build returns a filter's file, once the filter has found every hash.
func build(t *testing.T, hashes []uint64, rate float64, limit spool.Limit) (*Table, []byte) {
	t.Helper()
	b, err := NewBuilder(file.Hashing{Keys: file.Int}, rate, limit)
	testenv.Check(t, err)
	defer b.Close()
	testenv.Check(t, b.Add(hashes))
	testenv.Check(t, b.Solve(nil))
	data := testenv.Bytes(t, b)
	stored, err := file.Copy(data)
	testenv.Check(t, err)
	table, err := Of(stored)
	testenv.Check(t, err)
	if found := table.ContainsBatch(hashes, make([]bool, len(hashes))); found != len(hashes) {
		t.Fatalf("found %d of %d", found, len(hashes))
	}
	return table, data
}

func TestTheFileDependsOnlyOnTheSet(t *testing.T) {
	hashes := hashesOf(150_000, unchanged)
	table, want := build(t, hashes, 0.0003, spool.Limit{})
	if table.Header.Count != uint64(len(hashes)) {
		t.Errorf("counted %d", table.Header.Count)
	}
	// One of these is kept and another bumped, nearly surely.
	repeated := slices.Repeat(hashes, 2)
	byRank := func(a, b uint64) int { return int(uint8(a)) - int(uint8(b)) }
	for _, hash := range slices.SortedFunc(slices.Values(hashes[:200]), byRank) {
		if uint8(hash) < 3 || uint8(hash) > 252 {
			repeated = append(repeated, slices.Repeat([]uint64{hash}, 40_000)...)
		}
	}
	slices.Reverse(repeated)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for cores, limit := range map[int]spool.Limit{1: {Memory: 1, Dir: t.TempDir()}, 5: {}} {
		runtime.GOMAXPROCS(cores)
		if _, got := build(t, repeated, 0.0003, limit); !bytes.Equal(got, want) {
			t.Errorf("%d cores and a limit of %d give another file", cores, limit.Memory)
		}
	}
}

// Whoever knows the seed can give integer keys any hashes.
func TestChosenHashesBuild(t *testing.T) {
	const rowless = 0xf1de83e19937733d // times the row's mixer, 1
	for name, shape := range map[string]func(uint64) uint64{
		"one block":        func(h uint64) uint64 { return h >> 20 },
		"none sampled":     func(h uint64) uint64 { return h | 1<<63 },
		"the top rank":     func(h uint64) uint64 { return h | 255 },
		"one rank of one":  func(h uint64) uint64 { return h<<8 | 0xfffff<<44 | 255 },
		"without rows":     func(h uint64) uint64 { return h & 1 * rowless },
		"small and repeat": func(h uint64) uint64 { return h%1000 - 500 },
	} {
		t.Run(name, func(t *testing.T) {
			hashes := hashesOf(70_000, shape)
			table, _ := build(t, hashes, 0.001, spool.Limit{})
			slices.Sort(hashes)
			if distinct := len(slices.Compact(hashes)); table.Header.Count != uint64(distinct) {
				t.Errorf("counted %d of %d", table.Header.Count, distinct)
			}
		})
	}
}

func TestSizesMatchThePlan(t *testing.T) {
	testenv.SkipIfShort(t)
	hashes := hashesOf(500_000, unchanged)
	for rate, most := range map[float64]float64{0.0039: 8.55, 0.001: 10.7, 1e-6: 21.4} {
		table, _ := build(t, hashes, rate, spool.Limit{})
		plan, err := Plan(uint64(len(hashes)), rate)
		testenv.Check(t, err)
		size := float64(table.Bytes())
		bits := 8 * size / float64(len(hashes))
		planError := math.Abs(float64(plan.Bytes())/size - 1)
		if bits > most || planError > 0.005 || table.Rate(table.Header.Count) > rate {
			t.Errorf("rate %g: %.3f bits a key, and %v bytes against the plan's %d", rate, bits, size, plan.Bytes())
		}
	}
}

// FuzzOf gives files with right checksums any shape. One that opens must answer without a fault.
func FuzzOf(f *testing.F) {
	for _, shape := range []Shape{
		{}, {0, []uint64{2, 1}}, {300, []uint64{3}}, {0, []uint64{1 << 63, 1<<63 + 3}}, {1 << 60, []uint64{3}},
	} {
		f.Add(shape.encode(), uint16(192), uint16(0))
		f.Add(shape.encode(), uint16(192), uint16(32))
	}
	f.Add(binary.LittleEndian.AppendUint32(nil, 1), uint16(65), uint16(3))
	hashes := hashesOf(100, unchanged)
	f.Fuzz(func(t *testing.T, shape []byte, blocks, extra uint16) {
		var data bytes.Buffer
		sections := [][]byte{shape, bytes.Repeat([]byte{0xf0}, int(blocks)), make([]byte, extra)}
		_, err := file.Write(&data, file.Header{Kind: file.Static, Rate: 0.01}, sections)
		testenv.Check(t, err)
		stored, err := file.Copy(data.Bytes())
		testenv.Check(t, err)
		table, err := Of(stored)
		if err != nil {
			if !errors.Is(err, file.ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		found := make([]bool, len(hashes))
		table.ContainsBatch(hashes, found)
		for i, hash := range hashes {
			if table.Contains(hash) != found[i] {
				t.Fatalf("a batch differs on %#x", hash)
			}
		}
	})
}
