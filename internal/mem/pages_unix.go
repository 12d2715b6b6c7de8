//go:build unix

package mem

import (
	"math"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON

	// closedDiscount divides the weight of a closed region, which holds only addresses.
	// It is 1 on 32-bit systems, where addresses are scarce, and 256 on 64-bit ones.
	closedDiscount = 1 << (bits.UintSize / 64 * 8)
)

// zeros holds the mmap arguments with which a region is blanked.
type zeros struct{ protection, flags int }

// `ulimit -d` counts memory that is both private and writable. It does not count a mapped
// file, so under that limit a file must be blanked with read-only or shared zeros.
var (
	privateZeros  = zeros{readWrite, anonymous | unix.MAP_FIXED | noReserve}
	readOnlyZeros = zeros{unix.PROT_READ, privateZeros.flags}
	sharedZeros   = zeros{readWrite, unix.MAP_SHARED | unix.MAP_ANON | unix.MAP_FIXED | noReserve}
)

func wholePages(size int) int { return (size + os.Getpagesize() - 1) &^ (os.Getpagesize() - 1) }

func mmap(fd, size, protection, flags int) ([]byte, error) {
	start, err := unix.MmapPtr(fd, 0, nil, uintptr(size), protection, flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

// reserve returns pages that start on a huge page. It asks for headroom as well and
// gives that back, which shows that the Go runtime can still get that much.
func reserve(size int, writable bool) (*pages, error) {
	z := readOnlyZeros
	if writable {
		z = privateZeros
	}
	size = wholePages(size)
	all, err := mmap(-1, size+headroom, z.protection, anonymous)
	if err != nil {
		return nil, err
	}
	skip := alignmentGap(all, HugePage)
	release(all[:skip])
	release(all[skip+size:])
	return &pages{all: all[skip : skip+size], zeros: z}, nil
}

// mapOver replaces b with zeros at the same addresses.
func (z zeros) mapOver(b []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&b[0]), uintptr(len(b)), z.protection, z.flags)
	return os.NewSyscallError("mmap", err)
}

func release(b []byte) {
	if len(b) > 0 {
		_ = unix.MunmapPtr(unsafe.Pointer(&b[0]), uintptr(len(b))) // at worst the addresses stay taken
	}
}

// dataLimit returns what `ulimit -d` allows.
func dataLimit() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &limit) != nil || limit.Cur >= math.MaxInt64 {
		return math.MaxUint64
	}
	return unsigned(limit.Cur)
}

// unsigned converts a resource limit, whose type is signed on FreeBSD and unsigned elsewhere.
func unsigned[T int64 | uint64](limit T) uint64 { return uint64(limit) }
