package counting

import (
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

// Kind is the counting filter's entry in the registry.
var Kind = kind.Kind{
	Number: file.Counting,
	Name:   "counting",
	View:   kind.Opener(View),
	Edit:   kind.Opener(Of),
	New:    func(_ file.Hashing, shape core.Shape) (kind.Store, error) { return New(shape) },
}

// Contains asks the bits.
func (t *Table) Contains(hash uint64) bool { return t.bits.Contains(hash) }

// ContainsBatch asks the bits.
func (t *Table) ContainsBatch(hashes []uint64, found []bool) int {
	return t.bits.ContainsBatch(hashes, found)
}

// Access returns the bits, which are only to be read.
func (t *Table) Access() kind.Access { return kind.Access{Table: t.bits} }

// RemoveAll is RemoveBatch as a kind.Store has it.
func (t *Table) RemoveAll(hashes []uint64, removed []bool) (int, error) {
	return t.RemoveBatch(hashes, removed), nil
}

// Facts describes the table. Its bytes include the counters.
func (t *Table) Facts() kind.Facts {
	facts := kind.FactsOf(t.bits)
	facts.Bytes = t.Size()
	return facts
}

// Fill reads every bit.
func (t *Table) Fill() core.Fill { return t.bits.Fill() }
