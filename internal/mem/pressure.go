package mem

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"
)

// pages is memory from the system. It must not keep its Region alive, because it is
// released when that Region is collected.
type pages struct {
	all       []byte
	zeros     zeros
	isFile    bool
	abandoned atomic.Bool
	owner     weak.Pointer[Region]
	// stopCatching takes a file off the SIGBUS handler's list. That waits until release,
	// since the signal of a fault that came before Close may arrive after it.
	stopCatching func()

	// The mutex of pressure guards these two.
	charge uint64   // what a cgroup will count once every page is written
	undo   []func() // to be called when the region is closed or released
}

// blank gives the memory back, and leaves zeros at its addresses.
func (p *pages) blank() error { return p.zeros.mapOver(p.all) }

// pressure decides when to start a garbage collection. Its mutex guards its fields.
//
// The collector does not count memory outside its heap. Yet only a collection frees
// the regions that nobody closes, and the addresses of those that are closed. So each
// region has a weight, about its size, and we start a collection when the total weight
// has doubled, or when much of it is known to be garbage.
var pressure = struct {
	sync.Mutex
	weights map[*pages]uint64 // of all that is not yet released
	held    uint64            // their sum
	floor   uint64            // the least held since the last collection began
	dropped uint64            // how much of held is known to await a collection
	charged uint64            // the sum of the pages' charges
}{weights: map[*pages]uint64{}}

const (
	pressureSlack = 64 << 20
	// leastWeight makes small mappings count too, since a process may have only so many.
	leastWeight = 1 << 20
)

// worthCollecting reports whether freeing so many bytes is worth a collection. The cost
// of one grows with the part of the heap that holds pointers.
func worthCollecting(bytes uint64) bool {
	return bytes > pressureSlack && bytes > heapBytes("/gc/scan/heap:bytes")
}

// Dropped notes that a region of this size is no longer wanted, but cannot be closed
// because readers may still use it. An idle program might not collect it for minutes.
func Dropped(size uint64) {
	if size < HugePage {
		return
	}
	pressure.Lock()
	defer pressure.Unlock()
	pressure.dropped += size
	if worthCollecting(pressure.dropped) {
		pressure.dropped = 0
		go runtime.GC()
	}
}

// obtain asks the system for pages. If that fails, it releases the unreachable
// regions and asks once more.
func obtain(ask func() (*pages, error)) (*pages, error) {
	if p, err := ask(); err == nil {
		return p, nil
	}
	Collect()
	return ask()
}

// reserveCharged is reserve for memory that will be written. It checks the cgroup's limit
// itself, since Linux would grant the memory and then kill the process for using it.
func reserveCharged(size int) (*pages, error) {
	limit := cgroupLimit()
	pressure.Lock()
	defer pressure.Unlock()
	taken := pressure.charged + heapBytes("/gc/heap/live:bytes") + headroom
	if taken+uint64(size) > limit {
		return nil, fmt.Errorf("the cgroup allows %d, and %d are spoken for", limit, taken)
	}
	p, err := reserve(size, true)
	if err != nil {
		return nil, err
	}
	p.charge = uint64(size)
	pressure.charged += p.charge
	return p, nil
}

// Collect releases every unreachable region before it returns. A collection alone
// would only queue their cleanups.
func Collect() {
	runtime.GC()
	pressure.Lock()
	defer pressure.Unlock()
	for p := range pressure.weights {
		if p.owner.Value() == nil {
			p.releaseLocked()
		}
	}
}

// track adds p to the pressure, and has it released when owner is collected.
func track(owner *Region, p *pages) {
	p.owner = weak.Make(owner)
	runtime.AddCleanup(owner, (*pages).release, p)
	pressure.Lock()
	defer pressure.Unlock()
	if pressure.held > 2*pressure.floor && worthCollecting(pressure.held-2*pressure.floor) {
		pressure.floor = pressure.held
		go runtime.GC()
	}
	pressure.weights[p] = uint64(max(len(p.all), leastWeight))
	pressure.held += pressure.weights[p]
}

// markClosed lowers the weight of p, which now holds only addresses.
func (p *pages) markClosed() {
	pressure.Lock()
	defer pressure.Unlock()
	p.dischargeLocked()
	weight := pressure.weights[p]
	pressure.weights[p] = weight / closedDiscount
	lightenLocked(weight - pressure.weights[p])
}

func (p *pages) release() {
	pressure.Lock()
	defer pressure.Unlock()
	p.releaseLocked()
}

func (p *pages) releaseLocked() {
	weight, held := pressure.weights[p]
	if !held {
		return // both Collect and the cleanup may get here
	}
	delete(pressure.weights, p)
	p.dischargeLocked()
	if p.isFile {
		p.stopCatching()
	}
	release(p.all)
	lightenLocked(weight)
	pressure.dropped -= min(pressure.dropped, weight)
}

// dischargeLocked closes what Keep was given, and takes back the pages' charge.
func (p *pages) dischargeLocked() {
	for _, undo := range p.undo {
		undo()
	}
	pressure.charged -= p.charge
	p.undo, p.charge = nil, 0
}

func lightenLocked(by uint64) {
	pressure.held -= by
	pressure.floor = min(pressure.floor, pressure.held)
}
