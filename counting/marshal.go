package counting

import (
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/counting"
)

// MarshalBinary returns the bytes of the filter's file.
func (f Filter[K]) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// AppendBinary appends the bytes of the filter's file.
func (f Filter[K]) AppendBinary(b []byte) ([]byte, error) { return core.AppendBinary(b, &f.reader) }

// UnmarshalBinary makes f a copy of the filter in data, which it verifies. After
// an error, which is one of package mmap's, f is as it was.
func (f *Filter[K]) UnmarshalBinary(data []byte) error {
	stored, err := file.Copy(data)
	if err != nil {
		return err
	}
	return f.reader.load(stored, counting.Of)
}

// MarshalText returns the filter's file in base64, as encoding/json writes it.
func (f Filter[K]) MarshalText() ([]byte, error) { return core.MarshalText(&f.reader) }

// UnmarshalText is UnmarshalBinary for what MarshalText wrote.
func (f *Filter[K]) UnmarshalText(text []byte) error { return core.UnmarshalText(text, f) }
