package mem

import (
	"math"
	"runtime"
	"sync/atomic"
)

// Watch tells whether a region still holds its bytes. This is the overwrite check.
//
// A lookup that reads zeros, or the bits of another file, could say "no" to a key
// that was added. That can happen when another goroutine closes the region, or when
// another process truncates or overwrites a mapped file. A lock cannot stop another
// process, and would cost more than the lookup. So a lookup reads the bits first and
// the watch afterwards, and trusts its answer only if this still holds:
//
//	*Word ^ Tail.Canary == Want && Tail.Last != 0
//
// Each way to lose the bytes breaks one of the terms:
//
//	Close                                   changes Want
//	overwriting the file from its start     changes *Word
//	truncating it within its last page      zeroes Tail.Last
//	truncating it further                   discards Tail.Canary
//
// A rewritten file may begin and end as before, but it does not bring back the
// canary, which is random and was never in the file.
//
// The kernels of package core make the same test in assembly.
type Watch struct {
	Want atomic.Uint64 // random for a mapped file, otherwise 0, and closedMark after Close
	Word *uint64       // in a mapped file, the checksum of its header
	Tail *Tail
}

// Tail holds the two words that show that a mapped file was truncated. They lie a
// fixed distance apart, so that a lookup reaches both through one pointer.
type Tail struct {
	// Last is the file's last word. Truncating within the last page turns it to zero.
	Last uint64
	_    [largestPage - 8]byte
	// Canary lies in a private copy of the last page, which Linux discards when that page is cut off.
	Canary uint64
}

// largestPage is a multiple of every system's page size.
const largestPage = 64 << 10

// closedMark is the Want of a closed region. The watched words never match it.
const closedMark = math.MaxUint64

// fixedTail holds the watched words of every region that is not a file. They never
// change, so only Close can trip the watch of such a region.
var fixedTail Tail

// An initial value would put all 64 KiB of fixedTail into the executable.
func init() { fixedTail.Last = 1 }

// Watch returns the words that Closed compares, for kernels that compare them inline.
func (r *Region) Watch() *Watch { return &r.watch }

// Closed reports whether Close has begun, or a mapped file was truncated or overwritten.
// If not, every access that the caller made before this call met the real bytes.
func (r *Region) Closed() bool {
	if !SurvivesCuts && CanMap && r.IsFile() {
		return r.closedOrFaults()
	}
	if weaklyOrdered && r.pages != nil { // the heap's bytes stay as they are
		fence()
	}
	return r.watch.tripped()
}

// closedOrFaults is Closed for systems where reading the watch of a truncated file faults.
func (r *Region) closedOrFaults() (closed bool) {
	fence()
	err := Guard(func() error {
		closed = r.watch.tripped()
		return nil
	})
	return err != nil || closed
}

func (w *Watch) tripped() bool {
	tail := w.Tail
	return atomic.LoadUint64(w.Word)^atomic.LoadUint64(&tail.Canary) != w.Want.Load() ||
		atomic.LoadUint64(&tail.Last) == 0
}

// weaklyOrdered is true of CPUs that may reorder two loads.
const weaklyOrdered = runtime.GOARCH != "amd64" && runtime.GOARCH != "386" && runtime.GOARCH != "s390x"

// fence keeps a CPU from reading the watch before the data. An atomic store stays
// after all earlier accesses, and the watch's atomic loads stay after the store.
func fence() {
	var word atomic.Uint32
	word.Store(1)
}
