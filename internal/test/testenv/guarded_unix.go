//go:build unix

package testenv

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Guarded returns n zero values that border on an unreadable page, at their end or at
// their start. Assembly code that reads or writes past that border then crashes the test.
func Guarded[T any](t testing.TB, n int, atEnd bool) []T {
	t.Helper()
	var value T
	page, size := os.Getpagesize(), n*int(unsafe.Sizeof(value))
	usable := (size/page + 1) * page
	all, err := unix.Mmap(-1, 0, usable+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	Check(t, err)
	t.Cleanup(func() { _ = unix.Munmap(all) })
	Check(t, unix.Mprotect(all[page:page+usable], unix.PROT_READ|unix.PROT_WRITE))
	start := page
	if atEnd {
		start += usable - size
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&all[start])), n)
}
