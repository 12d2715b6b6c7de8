//go:build unix && !nommap

package mem

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanMap reports whether Map works on this system.
const CanMap = true

// Map maps the first size bytes of a file, shared with every other process that maps it.
// The file may be closed afterwards. The region's [Watch] trips if the word at the
// offset watched changes, or if the file is truncated. The size must be a multiple of 8,
// and the file's last word must never be zero.
func Map(f *os.File, size uint64, writable bool, watched int) (*Region, error) {
	if size > math.MaxInt-HugePage {
		return nil, fmt.Errorf("%w to map %d bytes", ErrTooLarge, size)
	}
	p, err := obtain(func() (*pages, error) { return mapWithCanary(f, int(size), writable) })
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	r := newRegion(p, int(size))
	w := &r.watch
	w.Word = &View[uint64](p.all[watched:])[0]
	w.Tail = (*Tail)(unsafe.Pointer(&p.all[size-8]))
	// With bit 0 set, want differs from what a blanked mapping gives. With bit 1 clear,
	// it differs from closedMark.
	want := rand.Uint64()&^2 | 1
	w.Want.Store(want)
	err = Guard(func() error {
		w.Tail.Canary = *w.Word ^ want
		return nil
	})
	if err != nil {
		r.Close()
		return nil, ErrFault
	}
	return r, nil
}

// mapWithCanary maps the file, and then its last page once more, privately, for the
// canary. Both lie in one range of addresses, so that one call blanks them together:
//
//	| the file ... last page | unused | private copy of the last page |
//	               |<-- largestPage ->|
func mapWithCanary(f *os.File, size int, writable bool) (*pages, error) {
	defer runtime.KeepAlive(f)
	protection, z := unix.PROT_READ, readOnlyZeros
	if writable {
		protection, z = readWrite, privateZeros
		if dataLimit() != math.MaxUint64 {
			z = sharedZeros // only when needed, since even reading shared zeros takes memory
		}
	}
	fd := int(f.Fd())
	page := os.Getpagesize()
	lastPage := wholePages(size) - page
	canaryPage := lastPage + largestPage
	all, err := mmap(fd, canaryPage+page, protection, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	const private = unix.MAP_PRIVATE | unix.MAP_FIXED
	address := unsafe.Pointer(&all[canaryPage])
	if _, err := unix.MmapPtr(fd, int64(lastPage), address, uintptr(page), readWrite, private); err != nil {
		release(all)
		return nil, err
	}
	return &pages{all: all, zeros: z, isFile: true, stopCatching: catchFaults(all, z)}, nil
}

// Flush writes the changed pages of a mapping to its file.
func (r *Region) Flush() error {
	defer runtime.KeepAlive(r)
	return os.NewSyscallError("msync", unix.Msync(r.Bytes(), unix.MS_SYNC))
}
