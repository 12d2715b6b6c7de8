package mem

import (
	"math"
	"unsafe"

	"golang.org/x/sys/windows"
)

type zeros struct{}

func reserve(size int, _ bool) (*pages, error) {
	addr, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return &pages{all: unsafe.Slice((*byte)(unsafe.Add(nil, addr)), size)}, nil
}

// Windows cannot swap pages under a running reader, so they wait for release,
// and a closed region weighs what an open one does.
const closedDiscount = 1

func (zeros) mapOver([]byte) error { return nil }

func dataLimit() uint64 { return math.MaxUint64 }

func release(b []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&b[0])), 0, windows.MEM_RELEASE) // as reserve returned it
}
