package static

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/static"
	"github.com/bloomline/bloomline/mmap"
)

// Open maps a static filter's file, and verifies its checksum. It suits [mmap.Follow].
// Its errors are those of [mmap.Open], with [mmap.ErrKind] for any other kind.
func Open[K blocked.Key](path string, opts ...mmap.Option) (*Filter[K], error) {
	return wrap(kinds.OpenTyped[K](path, opts, static.Of))
}

// Read reads and verifies a filter that WriteTo or [mmap.Save] wrote, and no further.
// Its errors are r's, and those of [mmap.FromBytes].
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) {
	return wrap(kinds.ReadTyped[K](r, static.Of))
}

// FromBytes is [mmap.FromBytes] for a static filter, with the same errors. It answers
// from data, which must not change, with no copy wherever the CPU allows it.
func FromBytes[K blocked.Key](data []byte, opts ...mmap.Option) (*Filter[K], error) {
	return wrap(kinds.BorrowTyped[K](data, opts, static.Of))
}

// Intact returns nil if all answers so far came from the filter's own bits. Otherwise it returns
// [mmap.ErrClosed], or [mmap.ErrOverwritten] if the file was truncated or overwritten in place.
func (f *Filter[K]) Intact() error { return f.body.Intact() }
