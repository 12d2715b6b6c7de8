package mem

import "golang.org/x/sys/unix"

// noReserve lets Close blank a mapped file that is larger than memory.
const noReserve = unix.MAP_NORESERVE

// adviseHuge asks for huge pages. It must be called before b is first touched.
func adviseHuge(b []byte) {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // without them it is only slower
}
