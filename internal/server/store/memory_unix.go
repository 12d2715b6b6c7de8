//go:build unix

package store

import (
	"math"

	"golang.org/x/sys/unix"
)

// canMap reports whether the system would give so much more memory, which `ulimit -d` or `-v` may forbid.
func canMap(size uint64) bool {
	length := int(min(size, math.MaxInt))
	pages, err := unix.Mmap(-1, 0, length, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(pages) == nil
}
