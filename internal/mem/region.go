// Package mem manages memory outside the Go heap: anonymous and mapped, with
// huge pages, and safe to close while other goroutines use it.
package mem

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"sync/atomic"
	"unsafe"
)

const (
	// HugePage is also the size from which memory is taken outside the heap,
	// where it does not raise the collector's target.
	HugePage  = 2 << 20
	cacheLine = 64
	// raceHeapLimit keeps all that a test uses where the race detector can see
	// it. Beyond it a failed allocation must be an error, which the heap's is not.
	raceHeapLimit = 1 << 30
)

// ErrTooLarge reports memory that the system would not give.
var ErrTooLarge = errors.New("not enough memory")

// Region is a range of memory. It stays valid until the Region is unreachable,
// so whoever uses its bytes must call Closed, or keep it alive, afterwards.
type Region struct {
	watch Watch
	first *byte // a slice would cost each of many small filters a size class
	size  int
	pages *pages // nil on the heap
}

// Watch tells whether a region still holds its bytes. It does while *Word ^ Tail.Canary
// equals Want, and Tail.Last is not zero. The kernels of package core make the same test.
type Watch struct {
	Want atomic.Uint64 // Close changes it.
	Word *uint64       // In a mapped file, it changes if the file is written over.
	Tail *Tail
}

// Tail holds the two words that show that a mapped file was cut. They lie a fixed
// distance apart, so that a lookup reaches both through one pointer.
type Tail struct {
	// Last is the file's last word. A cut inside the last page turns it to zero.
	Last uint64
	_    [largestPage - 8]byte
	// Canary lies in a private copy of the last page, which Linux discards at any deeper cut.
	Canary uint64
}

// largestPage is a multiple of every system's page size.
const largestPage = 64 << 10

// closedMark is what a closed region wants, and no word holds.
const closedMark = math.MaxUint64

// steady holds the watched words of every region that only Close can end.
var steady Tail

// An initial value would put all of steady into the program's file.
func init() { steady.Last = 1 }

// Borrow returns a region over memory that the caller keeps as it is.
func Borrow(data []byte) *Region {
	return &Region{watch: Watch{Word: &steady.Canary, Tail: &steady}, first: unsafe.SliceData(data), size: len(data)}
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
	return own(p, int(size)), nil
}

func onHeap(size int) []byte {
	// Go's allocator aligns such sizes as it is, but does not promise to.
	b := make([]byte, (size+cacheLine-1)&^(cacheLine-1))
	if skipTo(b, cacheLine) != 0 {
		b = make([]byte, size+cacheLine-1)
	}
	return b[skipTo(b, cacheLine):][:size:size]
}

func skipTo(b []byte, alignment uintptr) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) & (alignment - 1))
}

func own(p *pages, size int) *Region {
	r := Borrow(p.all[:size])
	adviseHuge(r.Bytes())
	r.pages = p
	track(r, p)
	return r
}

// Watch returns what Closed compares.
func (r *Region) Watch() *Watch { return &r.watch }

// Bytes returns the memory.
func (r *Region) Bytes() []byte { return unsafe.Slice(r.first, r.size) }

// IsFile reports whether the region came from Map.
func (r *Region) IsFile() bool { return r.pages != nil && r.pages.isFile }

// Closed reports whether Close has begun, or a mapped file was cut or written
// over. If not, every access that the caller made before this call met the real bytes.
func (r *Region) Closed() bool {
	if !SurvivesCuts && CanMap && r.IsFile() {
		return r.closedOrFaults()
	}
	if weaklyOrdered && r.pages != nil { // the heap's bytes stay as they are
		fence()
	}
	return r.watch.broken()
}

func (r *Region) closedOrFaults() (closed bool) {
	fence()
	return Guard(func() error { closed = r.watch.broken(); return nil }) != nil || closed
}

func (w *Watch) broken() bool {
	tail := w.Tail
	return atomic.LoadUint64(w.Word)^atomic.LoadUint64(&tail.Canary) != w.Want.Load() ||
		atomic.LoadUint64(&tail.Last) == 0
}

const weaklyOrdered = runtime.GOARCH != "amd64" && runtime.GOARCH != "386" && runtime.GOARCH != "s390x"

// fence keeps a CPU from reading the watch before the data. No earlier access
// passes an atomic store, and no atomic load does either.
func fence() {
	var word atomic.Uint32
	word.Store(1)
}

// Abandon ends a mapped file's region for good, whatever the file holds later. It
// reports false if Close came first.
func (r *Region) Abandon() bool {
	if r.watch.Want.Load() != closedMark && !r.pages.abandoned.Swap(true) {
		_ = r.pages.blank() // at worst the watch goes on deciding
	}
	return r.watch.Want.Load() != closedMark
}

// Keep has a new region, that came from Map, close c when it lets go of its file.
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
