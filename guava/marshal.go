package guava

import (
	"bytes"
	"encoding/base64"
	"fmt"
)

// The Marshal methods take their receivers by value, or encoding/json would
// write {} for a filter that is a field of a struct given by value.

// MarshalBinary returns the bytes of the filter's file, and then its funnel's
// name, so that a zero Filter can unmarshal them. For Java, use WriteTo.
// It returns [ErrInvalid] for a zero Filter.
func (f Filter[K]) MarshalBinary() ([]byte, error) { return f.AppendBinary(nil) }

// AppendBinary appends what MarshalBinary returns, and has the same error.
func (f Filter[K]) AppendBinary(b []byte) ([]byte, error) {
	out := bytes.NewBuffer(b)
	if _, err := f.WriteTo(out); err != nil {
		return b, err
	}
	return append(out.Bytes(), f.funnel.name...), nil
}

// UnmarshalBinary makes f a copy of the filter that MarshalBinary wrote. After an
// error, f is as it was.
//
// It returns [ErrMalformed], [ErrTruncated], or [ErrInvalid] for a file from Java, which names no funnel.
func (f *Filter[K]) UnmarshalBinary(data []byte) error {
	shape, err := readHeader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	if int64(len(data)) < shape.fileSize() {
		return shape.checkSize(int64(len(data)))
	}
	name := data[shape.fileSize():]
	if len(name) == 0 {
		return fmt.Errorf("%w: a file of Guava's names no funnel, so give Read one", ErrInvalid)
	}
	funnel, ok := funnelNamed[K](name)
	if !ok {
		return fmt.Errorf("%w: it ends in %.10q, which names no funnel for keys of %T", ErrMalformed, name, *new(K))
	}
	read, err := readWords(bytes.NewReader(data[headerSize:]), funnel, shape, shape.wordCount())
	if err != nil {
		return err
	}
	*f = *read
	return nil
}

// funnelNamed returns the funnel for keys of type K that has this name, if there is one.
func funnelNamed[K any](name []byte) (Funnel[K], bool) {
	for _, known := range []any{Int(), Long(), Bytes(), UTF8(), UTF16()} {
		if funnel, ok := known.(Funnel[K]); ok && funnel.name == string(name) {
			return funnel, true
		}
	}
	return Funnel[K]{}, false
}

// MarshalText returns MarshalBinary's bytes in base64, as encoding/json writes them.
// It returns [ErrInvalid] for a zero Filter.
func (f Filter[K]) MarshalText() ([]byte, error) {
	data, err := f.MarshalBinary()
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText is UnmarshalBinary for what MarshalText wrote, and has the same errors.
func (f *Filter[K]) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return f.UnmarshalBinary(data)
}
