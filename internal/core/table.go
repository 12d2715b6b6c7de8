package core

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

// Table is one filter's bits, addressed by hash. Close may come at any time:
// from then on every key may be present, and none is new.
//
// The garbage collector unmaps the blocks once the region is unreachable. So each method uses
// the region, or calls runtime.KeepAlive, after its last access to them.
type Table struct {
	Shape
	first  *asm.Block // a slice would repeat the length, in each of many small filters
	region *mem.Region
}

func (t *Table) blocks() []asm.Block { return unsafe.Slice(t.first, t.Blocks) }

// NewTable returns an empty table.
func NewTable(s Shape) (*Table, error) {
	region, err := mem.Alloc(s.Blocks * BlockSize)
	if err != nil {
		return nil, err
	}
	return TableOver(s, region.Bytes(), region)
}

// TableOver returns the table whose bits lie in owner. The shape may come from
// a file, so it is checked.
func TableOver(s Shape, bits []byte, owner *mem.Region) (*Table, error) {
	sizeFits := len(bits) > 0 && len(bits)%BlockSize == 0 && s.Blocks == uint64(len(bits)/BlockSize)
	isPossible := s.Lines >= 1 && s.Lines <= MaxLines && s.Capacity > 0 && s.Rate > 0 && s.Rate < 1
	if !sizeFits || !isPossible {
		return nil, fmt.Errorf("%w: no filter has %d bytes and the shape %+v", file.ErrMalformed, len(bits), s)
	}
	return &Table{Shape: s, first: &mem.View[asm.Block](bits)[0], region: owner}, nil
}

// TableOf returns the table of a plain filter's file.
func TableOf(f *file.File) (*Table, error) {
	if err := f.Expect(file.Filter); err != nil {
		return nil, err
	}
	if len(f.Sections) != 1 {
		return nil, fmt.Errorf("%w: a filter has one section, not %d", file.ErrMalformed, len(f.Sections))
	}
	bits := f.Sections[0]
	shape := Shape{Blocks: uint64(len(bits) / BlockSize), Lines: f.Lines, Capacity: f.Capacity, Rate: f.Rate}
	return TableOver(shape, bits, f.Region)
}

// Header returns the header of the table's file as a plain filter.
func (t *Table) Header(h file.Hashing) file.Header {
	return file.Header{Kind: file.Filter, Hashing: h, Lines: t.Lines, Capacity: t.Capacity, Rate: t.Rate}
}

// Bytes returns the bits as a file holds them.
func (t *Table) Bytes() []byte { return mem.Bytes(t.blocks()) }

// Region returns the owner of the bits.
func (t *Table) Region() *mem.Region { return t.region }

// Close closes the region.
func (t *Table) Close() error { return t.region.Close() }

// Contains reports whether a hash may be present.
func (t *Table) Contains(hash uint64) bool {
	return t.orClosed(asm.Contains(t.blocks(), t.Lines, hash))
}

// HasBits is Contains for a caller that goes on to add the hash if the answer is no. It
// may say no for a closed table, which that add then notices.
func (t *Table) HasBits(hash uint64) bool {
	has := asm.Contains(t.blocks(), t.Lines, hash)
	runtime.KeepAlive(t)
	return has
}

// ContainsBatch is Contains for each hash, and returns how many may be present.
func (t *Table) ContainsBatch(hashes []uint64, found []bool) int {
	hits := asm.ContainsBatch(t.blocks(), t.Lines, hashes, found)
	return t.unlessClosed(hits, found[:len(hashes)])
}

// unlessClosed returns hits, unless the table is closed. Then it reports every key as found.
func (t *Table) unlessClosed(hits int, found []bool) int {
	if t.region.Closed() {
		return AllFound(found)
	}
	return hits
}

// Prefetch starts to fetch every block of each hash.
func (t *Table) Prefetch(hashes []uint64) { asm.Prefetch(t.blocks(), t.Lines, hashes) }

// PrefetchOne is Prefetch for one hash, in fewer instructions.
func (t *Table) PrefetchOne(hash uint64) { asm.PrefetchOne(t.blocks(), t.Lines, hash) }

// Add is for a lone writer, and reports whether any bit was new.
func (t *Table) Add(hash uint64) bool {
	isNew := asm.Add(t.blocks(), t.Lines, hash)
	return !t.region.Closed() && isNew
}

// AddAtomic is Add for any goroutine or process.
func (t *Table) AddAtomic(hash uint64) bool {
	isNew := asm.AddAtomic(t.blocks(), t.Lines, hash)
	return !t.region.Closed() && isNew
}

// AddBatch is Add for each hash.
func (t *Table) AddBatch(hashes []uint64) {
	asm.AddBatch(t.blocks(), t.Lines, hashes)
	runtime.KeepAlive(t)
}

// AddBatchAtomic is AddAtomic for each hash.
func (t *Table) AddBatchAtomic(hashes []uint64) {
	asm.AddBatchAtomic(t.blocks(), t.Lines, hashes)
	runtime.KeepAlive(t)
}

// AddIfAbsentBatch is Add for each hash in turn. It sets added[i] to the
// result, and returns how many were new.
func (t *Table) AddIfAbsentBatch(hashes []uint64, added []bool) int {
	fresh := asm.AddIfAbsentBatch(t.blocks(), t.Lines, hashes, added)
	return t.noneIfClosed(fresh, added[:len(hashes)])
}

// noneIfClosed returns fresh, unless the table is closed. Then it reports no key as new.
func (t *Table) noneIfClosed(fresh int, added []bool) int {
	if !t.region.Closed() {
		return fresh
	}
	clear(added)
	return 0
}

// Union adds the keys of a table of the same shape.
func (t *Table) Union(other *Table) error { return t.combine(other, asm.Union) }

// UnionAtomic is Union beside atomic adds.
func (t *Table) UnionAtomic(other *Table) error { return t.combine(other, asm.UnionAtomic) }

// Intersect keeps the bits that a table of the same shape has too.
func (t *Table) Intersect(other *Table) error { return t.combine(other, asm.Intersect) }

// IntersectAtomic is Intersect beside atomic adds.
func (t *Table) IntersectAtomic(other *Table) error { return t.combine(other, asm.IntersectAtomic) }

func (t *Table) combine(other *Table, kernel func(dst, src []asm.Block)) error {
	if t.Blocks != other.Blocks || t.Lines != other.Lines {
		return fmt.Errorf("%w in shape: %d blocks of which a key takes %d, and %d of which it takes %d",
			ErrMismatch, t.Blocks, t.Lines, other.Blocks, other.Lines)
	}
	// A Close turns other's bits to zeros, so only a copy made before it may be used.
	scratch := make([]asm.Block, min(len(t.blocks()), 256))
	for done := 0; done < len(t.blocks()); done += len(scratch) {
		copied := mem.Snapshot(mem.Bytes(scratch), mem.Bytes(other.blocks()[done:]))
		piece := scratch[:copied/BlockSize]
		if other.region.Closed() {
			return file.ErrClosed
		}
		kernel(t.blocks()[done:done+len(piece)], piece)
	}
	if t.region.Closed() {
		return file.ErrClosed
	}
	return nil
}

// Clear removes every key. It may run beside atomic adds, and touches no page
// that was never written.
func (t *Table) Clear() {
	words := mem.View[uint64](t.Bytes())
	for i := range words {
		if atomic.LoadUint64(&words[i]) != 0 {
			atomic.StoreUint64(&words[i], 0)
		}
	}
	runtime.KeepAlive(t)
}

// Clone returns a copy in private memory. It may run beside atomic adds.
func (t *Table) Clone() (*Table, error) {
	clone, err := NewTable(t.Shape)
	if err != nil {
		return nil, err
	}
	mem.Snapshot(clone.Bytes(), t.Bytes())
	if t.region.Closed() {
		clone.Close()
		return nil, file.ErrClosed
	}
	return clone, nil
}

// Fill estimates the number of keys and the false-positive rate. It reads every bit.
func (t *Table) Fill() Fill {
	set := asm.Count(t.blocks())
	if t.region.Closed() {
		return Fill{Rate: 1}
	}
	return t.FillOf(set)
}
