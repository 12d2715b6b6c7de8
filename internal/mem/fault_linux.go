//go:build (amd64 || arm64) && !nommap

package mem

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SurvivesCuts reports whether reading the lost part of a truncated file gives zeros
// and trips the watch. Where it is false, such a read is fatal except under Guard.
//
// Linux answers such a read with SIGBUS. Guard could catch that, but costs more than
// a lookup does. So this package installs a signal handler, written in assembly, that
// looks for the faulting address in a list of our mapped files. If it is there, the
// handler maps zeros over that whole file and returns. The read then runs again and
// succeeds, and the zeros trip the [Watch]. Any other SIGBUS goes to the previous handler.
const SurvivesCuts = true

// mapping is an entry in the handler's list. The handler's assembly reads its fields.
type mapping struct {
	next atomic.Pointer[mapping]
	// These are the arguments of the mmap call that blanks the file.
	start, size, protection, flags uintptr
	// link is the pointer that leads to this entry. mappingsMu guards it.
	link *atomic.Pointer[mapping]
}

var (
	// mappings is the head of the list, which the handler walks with no lock. An entry that
	// is removed meanwhile still points to the rest, and is not freed, because a garbage
	// collection cannot finish while a handler runs.
	mappings   atomic.Pointer[mapping]
	mappingsMu sync.Mutex // held to change the list

	// previousHandler is where our handler passes the faults that are not ours.
	previousHandler uintptr
)

// busHandlerAddress returns the entry point of the handler.
func busHandlerAddress() uintptr

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uintptr }

func sigaction(signal unix.Signal, next, old *action) error {
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(old.mask), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// installHandler puts our handler in front of the Go runtime's. Once is enough, since
// the runtime installs its own before any package starts, and never again.
var installHandler = sync.OnceFunc(func() {
	const (
		defaultAction = 0 // SIG_DFL
		ignore        = 1 // SIG_IGN
		withInfo      = 4 // SA_SIGINFO
	)
	var a action
	if err := sigaction(unix.SIGBUS, nil, &a); err != nil {
		return
	}
	if a.handler == defaultAction || a.handler == ignore {
		return // there is no handler to pass other faults to
	}
	atomic.StoreUintptr(&previousHandler, a.handler) // the handler may read it on any thread
	a.handler = busHandlerAddress()
	a.flags |= withInfo
	_ = sigaction(unix.SIGBUS, &a, nil) // cannot fail where reading it did not
})

// catchFaults lists b with the handler, so that a fault in b blanks it, until stop is called.
func catchFaults(b []byte, z zeros) (stop func()) {
	installHandler()
	m := &mapping{
		start:      uintptr(unsafe.Pointer(&b[0])),
		size:       uintptr(len(b)),
		protection: uintptr(z.protection),
		flags:      uintptr(z.flags),
		link:       &mappings,
	}
	mappingsMu.Lock()
	defer mappingsMu.Unlock()
	if first := mappings.Load(); first != nil {
		m.next.Store(first)
		first.link = &m.next
	}
	mappings.Store(m)
	return func() {
		mappingsMu.Lock()
		defer mappingsMu.Unlock()
		next := m.next.Load()
		m.link.Store(next)
		if next != nil {
			next.link = m.link
		}
	}
}
