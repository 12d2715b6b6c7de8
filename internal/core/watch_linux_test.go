package core

import (
	"os"
	"runtime/debug"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// firstFault returns the address at which call faults, or 0.
func firstFault(call func()) (addr uintptr) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault, ok := recover().(interface{ Addr() uintptr }); ok {
			addr = fault.Addr()
		}
	}()
	call()
	return 0
}

// A look at the watch before the access would miss a Close between the two. With
// both out of reach, the fault tells which comes first.
func TestTheWatchIsReadAfterTheBits(t *testing.T) {
	if mem.RaceEnabled {
		t.Skip("the race detector's atomics cannot recover from a fault")
	}
	for where, isFile := range map[string]bool{"memory": false, "file": true} {
		t.Run(where+"/int", func(t *testing.T) { watchFollowsBits(t, uint64(7), isFile) })
		t.Run(where+"/text", func(t *testing.T) { watchFollowsBits(t, "ada@example.com", isFile) })
		t.Run(where+"/array", func(t *testing.T) { watchFollowsBits(t, [20]byte{7}, isFile) })
	}
}

func watchFollowsBits[K Key](t *testing.T, key K, isFile bool) {
	page := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	testenv.Check(t, err)
	defer func() { testenv.Check(t, unix.Munmap(pages)) }()
	bits, region := pages[:page], mem.Borrow(pages[:page])
	if outOfReach := unsafe.Pointer(&pages[page]); isFile {
		region.Watch().Word = (*uint64)(outOfReach)
		region.Watch().Want.Store(1)
	} else {
		region = (*mem.Region)(outOfReach)
	}

	f, err := New[K](1, 0.01, nil)
	testenv.Check(t, err)
	f.Table, err = TableOver(Shape{uint64(page / BlockSize), 1, 1, 0.01}, bits, region)
	testenv.Check(t, err)
	keys, hashes, results := make([]K, 64), make([]uint64, 64), make([]bool, 64)
	calls := map[string]func(){
		"Contains":               func() { f.Contains(key) },
		"Add":                    func() { f.Add(key) },
		"AddAtomic":              func() { f.AddAtomic(key) },
		"ContainsBatch":          func() { f.ContainsBatch(keys, results) },
		"AddIfAbsentBatch":       func() { f.AddIfAbsentBatch(keys, results, nil) },
		"Table.Contains":         func() { f.Table.Contains(1) },
		"Table.Add":              func() { f.Table.Add(1) },
		"Table.AddAtomic":        func() { f.Table.AddAtomic(1) },
		"Table.ContainsBatch":    func() { f.Table.ContainsBatch(hashes, results) },
		"Table.AddIfAbsentBatch": func() { f.Table.AddIfAbsentBatch(hashes, results) },
		"Fill":                   func() { f.Fill() },
		"Clone":                  func() { _, _ = f.Clone() },
	}
	for i, what := range []string{"the bits", "the watch"} {
		for name, call := range calls {
			if at := firstFault(call) - uintptr(unsafe.Pointer(&pages[i*page])); at >= uintptr(page) {
				t.Errorf("%s does not go to %s in step %d", name, what, i+1)
			}
		}
		testenv.Check(t, unix.Mprotect(bits, unix.PROT_READ|unix.PROT_WRITE))
	}
}
