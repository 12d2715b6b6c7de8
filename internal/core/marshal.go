package core

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"fmt"
	"io"
	"runtime"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/file"
)

// A filter marshals as its file, and as text in base64. The public methods that
// marshal take their receivers by value: encoding/json would otherwise write {}
// for a filter that is a field of a struct given by value.

// AppendBinary appends the file that src writes.
func AppendBinary(b []byte, src io.WriterTo) ([]byte, error) {
	out := bytes.NewBuffer(b)
	if _, err := src.WriteTo(out); err != nil {
		return b, err
	}
	return out.Bytes(), nil
}

// MarshalText returns the file that src writes, as text.
func MarshalText(src io.WriterTo) ([]byte, error) {
	data, err := AppendBinary(nil, src)
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText gives dst the file that MarshalText wrote.
func UnmarshalText(text []byte, dst encoding.BinaryUnmarshaler) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return fmt.Errorf("%w: %w", file.ErrMagic, err)
	}
	return dst.UnmarshalBinary(data)
}

// Borrow returns the file in data, for lookups. It copies only if this CPU's
// kernels cannot read words where they lie.
func Borrow(data []byte, opts ...file.Option) (*file.File, error) {
	// The fallbacks' loads are atomic, and only amd64 allows those at any address.
	isAligned := uintptr(unsafe.Pointer(unsafe.SliceData(data)))%8 == 0
	if isAligned || runtime.GOARCH == "amd64" || asm.Kernel() == "neon" {
		return file.Borrow(data, opts...)
	}
	return file.Copy(data, opts...)
}
