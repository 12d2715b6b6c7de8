package scalable

import (
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// MarshalBinary returns the bytes of the filter's file, or [mmap.ErrClosed].
func (f Filter[K]) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// AppendBinary appends the bytes of the filter's file, or returns [mmap.ErrClosed].
func (f Filter[K]) AppendBinary(b []byte) ([]byte, error) { return core.AppendBinary(b, &f.body) }

// UnmarshalBinary makes f a copy of the filter in data, which it verifies. After
// an error, which is one of [mmap.FromBytes], f is as it was.
func (f *Filter[K]) UnmarshalBinary(data []byte) error {
	if err := f.body.Unmarshal(data, scalable.Of); err != nil {
		return err
	}
	f.first = firstLayer(&f.body)
	return nil
}

// MarshalText returns the filter's file in base64, as encoding/json writes it, or [mmap.ErrClosed].
func (f Filter[K]) MarshalText() ([]byte, error) { return core.MarshalText(&f.body) }

// UnmarshalText is UnmarshalBinary for what MarshalText wrote. Other text gives [mmap.ErrMagic].
func (f *Filter[K]) UnmarshalText(text []byte) error { return core.UnmarshalText(text, f) }
