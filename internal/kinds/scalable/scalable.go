// Package scalable is the filter that grows, addressed by hash.
//
// A Bloom filter cannot be resized, so this is a list of them, its layers. Keys go to the newest
// until it holds its capacity, and then a larger one is added. A lookup asks every layer, so
// their false-positive rates add up. Each layer therefore gets a smaller share of the rate than
// the one before: 1/5, 2/15, 2/21 and so on, which sum to 1.
package scalable

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

type layer struct {
	*core.Table
	_     [64]byte // keeps adds from evicting the cache line that lookups read
	count atomic.Uint64
}

func (l *layer) space() uint64 { return l.Capacity - min(l.Capacity, l.count.Load()) }

// Filter is a scalable filter. Lookups take no lock, and adds take turns.
type Filter struct {
	kind.NoRemovals
	hashing   file.Hashing
	rate      float64
	expansion uint64
	isView    bool // it takes no keys

	layers atomic.Pointer[[]*layer] // replaced, never changed
	mu     sync.Mutex               // held to add, to grow and to close
	closed atomic.Bool
}

// New returns an empty filter that doubles as it fills.
func New(hashing file.Hashing, capacity uint64, rate float64) (*Filter, error) {
	layout, err := Plan(capacity, rate, Doubling)
	if err != nil {
		return nil, err
	}
	return Blank(hashing, layout)
}

// Blank returns a filter with the given layers and counts, and no bit set.
func Blank(hashing file.Hashing, layout Layout) (*Filter, error) {
	return assemble(hashing, layout, func(i int) (*core.Table, error) { return core.NewTable(layout.Layers[i].Shape) })
}

func assemble(hashing file.Hashing, layout Layout, table func(i int) (*core.Table, error)) (*Filter, error) {
	f := &Filter{hashing: hashing, rate: layout.Rate, expansion: layout.Expansion}
	list := make([]*layer, len(layout.Layers))
	for i := range list {
		t, err := table(i)
		if err != nil {
			return nil, err
		}
		list[i] = &layer{Table: t}
		list[i].count.Store(layout.Layers[i].Count)
	}
	f.layers.Store(&list)
	return f, nil
}

func (f *Filter) list() []*layer { return *f.layers.Load() }

func (f *Filter) newest() *layer {
	list := f.list()
	return list[len(list)-1]
}

// Hashing returns how keys become this filter's hashes.
func (f *Filter) Hashing() file.Hashing { return f.hashing }

// Len returns the number of layers.
func (f *Filter) Len() int { return len(f.list()) }

// Table returns the bits of layer i.
func (f *Filter) Table(i int) *core.Table { return f.list()[i].Table }

// Tables returns the bits of every layer.
func (f *Filter) Tables() (tables []*core.Table) {
	for _, l := range f.list() {
		tables = append(tables, l.Table)
	}
	return tables
}

// Layout describes the filter as it is now.
func (f *Filter) Layout() Layout { return f.describe(f.list()) }

func (f *Filter) describe(list []*layer) Layout {
	layout := Layout{Rate: f.rate, Expansion: f.expansion, Layers: make([]Layer, len(list))}
	for i, l := range list {
		layout.Layers[i] = Layer{l.Shape, l.count.Load()}
	}
	return layout
}

// Contains reports whether the hash may have been added.
func (f *Filter) Contains(hash uint64) bool {
	list := f.list()
	if len(list) > 1 {
		f.Prefetch(hash)
	}
	return contains(list, hash)
}

// prefetchedLayers is how many of the newest layers Prefetch covers.
const prefetchedLayers = 6

func contains(list []*layer, hash uint64) bool {
	// The newest layer is the largest, so it ends most hits.
	for _, l := range slices.Backward(list) {
		if l.Contains(hash) {
			return true
		}
	}
	return false
}

// ContainsBatch sets found[i] to Contains(hashes[i]), and returns how many are true.
func (f *Filter) ContainsBatch(hashes []uint64, found []bool) (hits int) {
	list := f.list()
	if len(list) == 1 {
		return list[0].ContainsBatch(hashes, found)
	}
	s := sieves.Get().(*sieve)
	defer sieves.Put(s)
	for done := 0; done < len(hashes); done += window {
		part := hashes[done:min(len(hashes), done+window)]
		s.fill(part)
		s.drop(list)
		for i := range part {
			found[i] = true
		}
		for _, i := range s.places[:s.left] {
			found[i] = false
		}
		hits += len(part) - s.left
		found = found[len(part):]
	}
	return hits
}

// Close frees the memory. Lookups then say "maybe", and adds fail.
func (f *Filter) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed.Store(true)
	for _, l := range f.list() {
		err = errors.Join(err, l.Close())
	}
	return err
}

// Err returns file.ErrClosed once the filter is closed. Checked after an add,
// it tells whether the answer came from the real bits.
func (f *Filter) Err() error {
	if f.closed.Load() {
		return file.ErrClosed
	}
	return nil
}
