// Package plain is the kind of filter that is one table and nothing else.
package plain

import (
	"io"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

// Kind is the plain filter's entry in the registry.
var Kind = kind.Kind{
	Number: file.Filter,
	Name:   "filter",
	View:   kind.Opener(Of),
	Edit:   kind.Opener(Of),
	New: func(_ file.Hashing, shape core.Shape) (kind.Store, error) {
		table, err := core.NewTable(shape)
		return Filter{Table: table}, err
	},
}

// Filter is a table as a kind.Store.
type Filter struct {
	kind.NoRemovals
	*core.Table
}

// Of returns the filter that a file holds.
func Of(stored *file.File) (Filter, error) {
	table, err := core.TableOf(stored)
	return Filter{Table: table}, err
}

// Access returns the table.
func (f Filter) Access() kind.Access { return kind.Access{Table: f.Table} }

// AddAll adds hashes. No other goroutine may add meanwhile.
func (f Filter) AddAll(hashes []uint64, scratch []bool) (int, error) {
	return f.AddIfAbsentBatch(hashes, scratch), nil
}

// Facts describes the table.
func (f Filter) Facts() kind.Facts { return kind.FactsOf(f.Table) }

// Write writes the filter's file.
func (f Filter) Write(w io.Writer, hashing file.Hashing, count uint64) (int64, error) {
	header := f.Header(hashing)
	header.Count = count
	return file.Write(w, header, [][]byte{f.Bytes()}, f.Region())
}
