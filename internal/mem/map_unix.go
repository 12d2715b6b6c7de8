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

// Map maps the start of a file, shared with every other process that maps it.
// The file may be closed afterwards. The region ends by itself if the word at the
// offset watched changes, or if the file is cut. The size must be a multiple of 8,
// and the file's last word must never be zero.
func Map(f *os.File, size uint64, writable bool, watched int) (*Region, error) {
	if size > math.MaxInt-HugePage {
		return nil, fmt.Errorf("%w to map %d bytes", ErrTooLarge, size)
	}
	protection, z := unix.PROT_READ, readOnlyZeros
	if writable {
		protection, z = readWrite, privateZeros
		if dataLimit() != math.MaxUint64 {
			z = sharedZeros // not always, since even reading them takes memory
		}
	}
	page := os.Getpagesize()
	lastPage := wholePages(int(size)) - page
	canaryPage := lastPage + largestPage
	p, err := obtain(func() (*pages, error) {
		defer runtime.KeepAlive(f)
		all, err := mmap(int(f.Fd()), canaryPage+page, protection, unix.MAP_SHARED)
		if err != nil {
			return nil, err
		}
		// The canary's page lies behind the rest, so that all is blanked at once.
		const private = unix.MAP_PRIVATE | unix.MAP_FIXED
		address := unsafe.Pointer(&all[canaryPage])
		if _, err := unix.MmapPtr(int(f.Fd()), int64(lastPage), address, uintptr(page), readWrite, private); err != nil {
			release(all)
			return nil, err
		}
		return &pages{all: all, zeros: z, isFile: true, stopCatching: catchFaults(all, z)}, nil
	})
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	r := own(p, int(size))
	w := &r.watch
	w.Word = &View[uint64](p.all[watched:])[0]
	w.Tail = (*Tail)(unsafe.Pointer(&p.all[size-8]))
	// Both words are zero once blanked, and Want is neither that nor closedMark.
	want := rand.Uint64()&^2 | 1
	w.Want.Store(want)
	if Guard(func() error { w.Tail.Canary = *w.Word ^ want; return nil }) != nil {
		r.Close()
		return nil, ErrFault
	}
	return r, nil
}

// Flush writes the changed pages of a mapping to its file.
func (r *Region) Flush() error {
	defer runtime.KeepAlive(r)
	return os.NewSyscallError("msync", unix.Msync(r.Bytes(), unix.MS_SYNC))
}
