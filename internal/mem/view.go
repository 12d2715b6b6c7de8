package mem

import (
	"sync/atomic"
	"unsafe"
)

// Word is a type without pointers that memory may be viewed as.
type Word interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~[2]uint32 | ~[2]uint64 | ~[4]uint64 | ~[8]uint64 | ~[16]byte
}

// View returns b, which must be aligned for T, as whole values of T in this
// CPU's byte order.
func View[T Word](b []byte) []T {
	var value T
	n := len(b) / int(unsafe.Sizeof(value))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), n)
}

// Bytes is the reverse of View.
func Bytes[T Word](s []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(value)))
}

// Snapshot is copy from words in which other goroutines may be setting bits
// atomically. Every bit that was set before the call is copied.
func Snapshot(dst, src []byte) int {
	n := min(len(dst), len(src))
	done := 0
	// The race detector would report a plain copy, so under it each word is loaded atomically.
	if RaceEnabled && n >= 8 && uintptr(unsafe.Pointer(&src[0]))%8 == 0 {
		words := View[uint64](src[:n])
		for i := range words {
			word := [1]uint64{atomic.LoadUint64(&words[i])}
			done += copy(dst[done:], Bytes(word[:]))
		}
	}
	// A copy cannot be preempted, so a long one goes in pieces.
	for done < n {
		done += copyPiece(dst[done:n], src[done:])
	}
	return n
}

// copyPiece is not inlined, so that each call gives the scheduler a chance to preempt.
//
//go:noinline
func copyPiece(dst, src []byte) int { return copy(dst[:min(len(dst), HugePage/8)], src) }
