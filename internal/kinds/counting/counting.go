// Package counting is the counting filter, addressed by hash: a plain filter
// with a counter from 0 to 15 behind each of its bits.
//
// Most counters hold 0 or 1, so each block keeps all of its counters in one more
// cache line, in the unary code of code.go. The few blocks whose counters do not
// fit keep them in a side table, at four bits each. Which form a block has
// depends only on its counters, and never changes an answer.
package counting

import (
	"math"
	"sync"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
)

// Table is safe for concurrent use. A bit is set exactly while its counter is
// above zero, so lookups read only the bits and take no lock.
type Table struct {
	bits *core.Table
	// stored holds the file's sections in a table from View, which has no codes or side table.
	stored [][]byte

	// mu guards the contents of the fields below. Lookups read the blocks without it.
	mu     sync.Mutex
	blocks []asm.Block // the bits again, to change them
	codes  []asm.Block // for each block, the codes of its words or a link to the side table
	side   sideTable
	closed bool // to changes, as a table from View is from the start
}

// New returns an empty table. It reserves the memory that a full one is expected to need.
func New(shape core.Shape) (*Table, error) {
	size := shape.Blocks * core.BlockSize
	region, err := mem.Alloc(2 * size)
	if err != nil {
		return nil, err
	}
	bits, err := core.TableOver(shape, region.Bytes()[:size], region)
	if err != nil {
		return nil, err
	}
	t := newTable(bits, region.Bytes()[size:])
	if err := t.reserve(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func newTable(bits *core.Table, codes []byte) *Table {
	return &Table{
		bits:   bits,
		blocks: mem.View[asm.Block](bits.Bytes()),
		codes:  mem.View[asm.Block](codes),
		side:   sideTable{limit: bits.Blocks},
	}
}

// reserve gives the side table a little more room than it is expected to need,
// so that a memory limit is met now, when there is a caller to tell.
func (t *Table) reserve() error {
	expected := expectedEntries(t.bits.Shape)
	return t.side.growTo(expected + expected/16)
}

// expectedEntries returns how many blocks of a full filter are in the side table
// on average. The number of keys in a block follows a Poisson distribution.
func expectedEntries(shape core.Shape) uint64 {
	mean := float64(shape.Capacity) * float64(shape.Lines) / float64(shape.Blocks)
	probability := math.Exp(-mean)
	fitting := probability
	for keys := 1; keys <= codeBits; keys++ {
		probability *= mean / float64(keys)
		fitting += probability
	}
	return uint64(math.Round(max(0, 1-fitting) * float64(shape.Blocks)))
}

// PlannedSize returns the expected Size of a table that is full of distinct keys.
func PlannedSize(shape core.Shape) uint64 { return sizeWith(shape, expectedEntries(shape)) }

func sizeWith(shape core.Shape, entries uint64) uint64 {
	return 2*shape.Blocks*core.BlockSize + entries*countersSize
}

// Size returns the bytes that the bits and counters take now. It takes no lock.
func (t *Table) Size() uint64 {
	if t.stored == nil {
		return sizeWith(t.bits.Shape, t.side.used.Load())
	}
	var size uint64
	for _, section := range t.stored {
		size += uint64(len(section))
	}
	return size
}

// Bits returns the plain filter, which is only to be read.
func (t *Table) Bits() *core.Table { return t.bits }

// Close gives the memory back. Every key may then be present, and none can be
// removed. Like a change, it waits for a save to end.
func (t *Table) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.side.close()
	return t.bits.Close()
}
