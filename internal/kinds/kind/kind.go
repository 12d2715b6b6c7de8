// Package kind says what a kind of filter must provide. Each kind has a folder beside
// this one with a Kind and a Store, and a line in the registry of package kinds. The
// command, the server and package mmap then work with it.
package kind

import (
	"fmt"
	"io"
	"time"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

// Kind says how to make and open the filters of one kind.
type Kind struct {
	Number file.Kind // in a file's header
	Name   string    // in the command's JSON

	// View opens a file for lookups. It reads none of the bits.
	View func(*file.File) (Store, error)
	// Edit opens a file that lies in private memory, for changes. It is nil if the kind never changes.
	Edit func(*file.File) (Store, error)
	// New returns an empty filter. It is nil if a shape is not enough to make one.
	New func(file.Hashing, core.Shape) (Store, error)

	// Unbounded is set if its filters take keys beyond their capacity, or enforce it themselves.
	Unbounded bool
}

// Opener adapts a kind's own function for Kind.View or Kind.Edit.
func Opener[S Store](open func(*file.File) (S, error)) func(*file.File) (Store, error) {
	return func(f *file.File) (Store, error) { return open(f) }
}

// Store is one filter, addressed by its keys' hashes. Lookups are safe from any
// goroutine, and Close may come at any time: from then on every key may be present.
type Store interface {
	Contains(hash uint64) bool
	// ContainsBatch sets found[i] to Contains(hashes[i]), and returns how many are true.
	ContainsBatch(hashes []uint64, found []bool) int
	// Access tells of faster or further ways to look keys up.
	Access() Access

	// AddAll adds hashes, and returns how many tested absent before. It may overwrite scratch.
	AddAll(hashes []uint64, scratch []bool) (int, error)
	// RemoveAll takes back one add of each hash, and notes and counts those that were present.
	RemoveAll(hashes []uint64, removed []bool) (int, error)

	// Facts describes the filter. It reads none of the bits.
	Facts() Facts
	// Fill estimates the count and the false-positive rate. It reads every bit.
	Fill() core.Fill

	// Write writes the filter's file. A kind that counts its own keys ignores count.
	Write(w io.Writer, hashing file.Hashing, count uint64) (int64, error)
	Close() error
}

// Access is how a Store's keys are looked up, apart from its own calls. Any field may be nil.
type Access struct {
	// Table or Static answers every lookup for as long as the store lives. A
	// caller with keys uses its kernels, which hash and look up in one step.
	Table  *core.Table
	Static *core.StaticTable

	// ByText asks the layers that another program made with a hash of its own, which
	// the Store's calls leave out. It sets found[i] if they hold keys[i], and otherwise leaves it.
	ByText func(keys [][]byte, found []bool)
}

// Facts describes a filter as it is now.
type Facts struct {
	Capacity uint64
	Rate     float64 // that it was made for
	Count    uint64  // keys that it has counted, if it counts them
	Bytes    uint64

	Layers []core.Shape // its Bloom tables, oldest first
	Grows  bool         // it adds layers as it fills

	ForeignLayers int           // beneath Layers, from another program
	Levels        []uint64      // the blocks of each, in a static filter
	Window        time.Duration // after which it forgets a key; 0 for never
	EventTime     bool          // its time comes from the keys' events
}

// FactsOf returns the facts of a filter that is these tables. Its rate is the last one's.
func FactsOf(tables ...*core.Table) (f Facts) {
	for _, t := range tables {
		f.Capacity += t.Capacity
		f.Bytes += t.Blocks * core.BlockSize
		f.Rate = t.Rate
		f.Layers = append(f.Layers, t.Shape)
	}
	return f
}

// Blocks returns the blocks of all layers or levels.
func (f Facts) Blocks() (blocks uint64) {
	for _, layer := range f.Layers {
		blocks += layer.Blocks
	}
	for _, level := range f.Levels {
		blocks += level
	}
	return blocks
}

// Lines returns how many blocks a new key takes.
func (f Facts) Lines() int {
	switch {
	case len(f.Layers) > 0:
		return f.Layers[len(f.Layers)-1].Lines
	case f.Window != 0:
		return 0 // Every generation has expired.
	}
	return 1
}

// FillOf returns the fill of a filter that asks each of these tables.
func FillOf(tables ...*core.Table) (all core.Fill) {
	for _, t := range tables {
		fill := t.Fill()
		all.Count += fill.Count
		all.MinCount += fill.MinCount
		all.Rate += (1 - all.Rate) * fill.Rate
	}
	return all
}

// NoAdds is embedded in a Store that takes no keys.
type NoAdds struct{}

// AddAll returns ErrKind.
func (NoAdds) AddAll([]uint64, []bool) (int, error) {
	return 0, fmt.Errorf("%w: it takes no more keys", file.ErrKind)
}

// NoRemovals is embedded in a Store whose keys cannot be removed.
type NoRemovals struct{}

// RemoveAll returns ErrKind.
func (NoRemovals) RemoveAll([]uint64, []bool) (int, error) {
	return 0, fmt.Errorf("%w: its keys cannot be removed", file.ErrKind)
}
