package core

import "unsafe"

// AppendText appends the bytes of a key of the kind text.
func (h *Hasher[K]) AppendText(dst []byte, key K) []byte {
	if formOf[K]() == array {
		return append(dst, unsafe.Slice((*byte)(unsafe.Pointer(&key)), h.size)...)
	}
	return append(dst, *(*string)(unsafe.Pointer(&key))...)
}
