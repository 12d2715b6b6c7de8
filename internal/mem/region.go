// Package mem manages the memory that holds a filter's bits.
//
// A [Region] is one range of such memory. A small one lives on the Go heap. A large
// one comes straight from the system, with huge pages, or is a mapped file.
//
// A region may be closed while other goroutines use it, with no lock or reference
// count. Close only blanks it, which means mapping zeros over its addresses. The
// addresses are released later, when the garbage collector finds the Region
// unreachable. A reader learns from the region's [Watch] that it may have read zeros.
package mem

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"unsafe"
)

const (
	// HugePage is the size of a huge page. Regions of this size or more are kept outside
	// the Go heap, where they do not raise the garbage collector's target.
	HugePage  = 2 << 20
	cacheLine = 64
	// raceHeapLimit is the largest region that stays on the heap under the race detector,
	// which sees no other memory. Larger ones leave it, since a failed heap allocation is fatal.
	raceHeapLimit = 1 << 30
)

// ErrTooLarge reports memory that the system would not give.
var ErrTooLarge = errors.New("not enough memory")

// Region is a range of memory. It stays valid until the Region is unreachable, so
// code that uses its bytes must afterwards call Closed or runtime.KeepAlive.
type Region struct {
	watch Watch
	first *byte // not a slice, which would put every Region in a larger size class
	size  int
	pages *pages // nil on the heap
}

// Borrow returns a region over the caller's memory, which must not change.
func Borrow(data []byte) *Region {
	return &Region{
		watch: Watch{Word: &fixedTail.Canary, Tail: &fixedTail},
		first: unsafe.SliceData(data),
		size:  len(data),
	}
}

// Alloc returns zeroed memory that starts on a cache line.
func Alloc(size uint64) (*Region, error) {
	if size < HugePage || RaceEnabled && size <= raceHeapLimit {
		return Borrow(onHeap(int(size))), nil
	}
	return offHeap(size, reserveCharged)
}

// Zeros is Alloc for memory that is only read, which costs nothing but addresses.
func Zeros(size uint64) (*Region, error) {
	return offHeap(size, func(size int) (*pages, error) { return reserve(size, false) })
}

func offHeap(size uint64, ask func(size int) (*pages, error)) (*Region, error) {
	if size > math.MaxInt-2*headroom {
		return nil, fmt.Errorf("%w for %d bytes", ErrTooLarge, size)
	}
	p, err := obtain(func() (*pages, error) { return ask(int(size)) })
	if err != nil {
		return nil, fmt.Errorf("%w for %d bytes: %w", ErrTooLarge, size, err)
	}
	return newRegion(p, int(size)), nil
}

// onHeap returns zeroed memory on the Go heap that starts on a cache line.
func onHeap(size int) []byte {
	// Go's allocator aligns such sizes as it is, but does not promise to.
	b := make([]byte, (size+cacheLine-1)&^(cacheLine-1))
	if alignmentGap(b, cacheLine) != 0 {
		b = make([]byte, size+cacheLine-1)
	}
	return b[alignmentGap(b, cacheLine):][:size:size]
}

// alignmentGap returns the offset of the first aligned byte in b.
func alignmentGap(b []byte, alignment uintptr) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) & (alignment - 1))
}

// newRegion returns a region over p, and has p released when that region is collected.
func newRegion(p *pages, size int) *Region {
	r := Borrow(p.all[:size])
	adviseHuge(r.Bytes())
	r.pages = p
	track(r, p)
	return r
}

// Bytes returns the memory.
func (r *Region) Bytes() []byte { return unsafe.Slice(r.first, r.size) }

// IsFile reports whether the region came from Map.
func (r *Region) IsFile() bool { return r.pages != nil && r.pages.isFile }

// Abandon blanks a mapped file's region, so that its watch stays tripped whatever
// the file holds later. It reports false if Close came first.
func (r *Region) Abandon() bool {
	if r.watch.Want.Load() != closedMark && !r.pages.abandoned.Swap(true) {
		_ = r.pages.blank() // at worst the watch goes on deciding
	}
	return r.watch.Want.Load() != closedMark
}

// Keep arranges for c to be closed when the region is closed or collected. The
// region must be a new one from Map.
func (r *Region) Keep(c io.Closer) {
	pressure.Lock()
	defer pressure.Unlock()
	r.pages.undo = append(r.pages.undo, func() { c.Close() })
}

// Close gives the memory back, or lets go of the file, at once. The addresses
// stay valid, filled with zeros, so a goroutine that is using them never faults.
func (r *Region) Close() error {
	if r.watch.Want.Swap(closedMark) == closedMark || r.pages == nil {
		return nil
	}
	err := r.pages.blank()
	r.pages.markClosed()
	runtime.KeepAlive(r)
	return err
}
