package static

import (
	"io"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

// Kind is the static filter's entry in the registry.
var Kind = kind.Kind{Number: file.Static, Name: "static", View: kind.Opener(Of)}

// Access returns the bits.
func (t *Table) Access() kind.Access { return kind.Access{Static: &t.StaticTable} }

// Facts describes the levels.
func (t *Table) Facts() kind.Facts {
	h := t.Header
	return kind.Facts{Capacity: h.Capacity, Rate: h.Rate, Count: h.Count, Bytes: t.Bytes(), Levels: t.Levels}
}

// Fill reads none of the bits: the count is exact, and the rate follows from the shape.
func (t *Table) Fill() core.Fill {
	if t.Region().Closed() {
		return core.Fill{Rate: 1}
	}
	count := t.Header.Count
	return core.Fill{Count: count, MinCount: count, Rate: t.Rate(count)}
}

// Write writes the filter's file, whose header never changes.
func (t *Table) Write(w io.Writer, _ file.Hashing, _ uint64) (int64, error) {
	return file.Write(w, t.Header, [][]byte{t.encode(), t.blocks, t.extra}, t.Region())
}
