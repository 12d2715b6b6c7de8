package blocked

import "github.com/bloomline/bloomline/internal/core"

// MarshalBinary returns the bytes of the filter's file, or mmap.ErrClosed if f is closed.
func (f Filter[K]) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// AppendBinary appends the bytes of the filter's file. It returns mmap.ErrClosed if f is closed.
func (f Filter[K]) AppendBinary(b []byte) ([]byte, error) { return core.AppendBinary(b, &f.core) }

// UnmarshalBinary makes f a copy of the filter in data, which it verifies. Its errors
// are those of [Read]. After an error, f is unchanged.
func (f *Filter[K]) UnmarshalBinary(data []byte) error { return f.core.UnmarshalBinary(data) }

// MarshalText returns the filter's file in base64, as encoding/json writes it.
// It returns mmap.ErrClosed if f is closed.
func (f Filter[K]) MarshalText() ([]byte, error) { return core.MarshalText(&f.core) }

// UnmarshalText is UnmarshalBinary for what MarshalText wrote, and has the same errors.
// Text that is not base64 gives mmap.ErrMagic.
func (f *Filter[K]) UnmarshalText(text []byte) error { return core.UnmarshalText(text, f) }
