package kinds

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/mem"
)

// Filter is a filter of any kind. Lookups may run side by side; a change runs alone.
type Filter struct {
	file.Header
	Store
	source *file.File // nil for a filter made here
	path   string     // of the source
	flags  []bool     // scratch for changes
}

// FullError reports more keys than a filter was sized for.
type FullError struct {
	Capacity uint64
}

func (e *FullError) Error() string {
	return fmt.Sprintf("more distinct keys than the capacity of %d", e.Capacity)
}

// Empty returns an empty filter that combines with f.
func (f *Filter) Empty() (*Filter, error) { return New(f.Kind, f.Hashing, f.FirstShape()) }

// FirstShape returns the shape that f was made with.
func (f *Filter) FirstShape() (shape core.Shape) {
	if tables := f.tables(); len(tables) > 0 {
		shape = tables[0].Shape
	}
	shape.Rate = f.Rate // a layer's own is lower
	return shape
}

// New returns an empty filter.
func New(kind file.Kind, hashing file.Hashing, shape core.Shape) (*Filter, error) {
	if rows[kind].blank == nil {
		return nil, fmt.Errorf("%w: a %s cannot start empty", file.ErrKind, kind)
	}
	store, err := rows[kind].blank(hashing, shape)
	if err != nil {
		return nil, err
	}
	header := file.Header{Kind: kind, Hashing: hashing, Lines: shape.Lines, Capacity: shape.Capacity, Rate: shape.Rate}
	return &Filter{Header: header, Store: store}, nil
}

// Open opens a filter's file for lookups.
func Open(path string, opts ...file.Option) (*Filter, error) {
	source, err := file.Open(path, opts...)
	if err != nil {
		return nil, err
	}
	return over(source, path, false)
}

// over takes charge of source.
func over(source *file.File, path string, toChange bool) (*Filter, error) {
	f := &Filter{Header: source.Header, source: source, path: path}
	err := mem.Guard(func() (err error) {
		open := rows[f.Kind].view
		if open == nil {
			return source.Expect(file.Filter)
		} else if toChange {
			if open = rows[f.Kind].change; open == nil {
				return fmt.Errorf("%w: it holds a %s, which does not change", file.ErrKind, f.Kind)
			}
		}
		f.Store, err = open(source)
		return err
	})
	if err != nil {
		source.Region.Close()
		return nil, file.Named(path, err)
	}
	return f, nil
}

// Guard runs work that looks at the bits, which may lie in a file that is being cut.
// Its error does not name the file.
func (f *Filter) Guard(work func() error) error {
	err := mem.Guard(work)
	return cmp.Or(f.Intact(), err)
}

// Intact vouches for the answers taken so far from the filter's file, if it has one.
func (f *Filter) Intact() error {
	if f.source == nil {
		return nil
	}
	return f.source.Intact()
}

func (f *Filter) read(work func() error) error { return file.Named(f.path, f.Guard(work)) }

func (f *Filter) tables() []*core.Table {
	if s, ok := f.Store.(tabled); ok {
		return s.Tables()
	}
	return nil
}

// Lookup sets found[i] to whether hashes[i] may be present. After an error, found is void.
func (f *Filter) Lookup(hashes []uint64, found []bool) error {
	return f.read(func() error {
		f.ContainsBatch(hashes, found)
		return nil
	})
}

func (f *Filter) scratch(n int) []bool {
	f.flags = slices.Grow(f.flags[:0], n)
	return f.flags[:n]
}

// Add adds hashes. It returns a *FullError as soon as they are surely too many.
func (f *Filter) Add(hashes []uint64) error {
	fresh, err := f.Store.(adder).AddAll(hashes, f.scratch(len(hashes)))
	if f.Count += uint64(fresh); err == nil && !rows[f.Kind].unbounded && f.Count > f.Capacity {
		return &FullError{f.Capacity}
	}
	return err
}

// Remove takes back one add of each hash from a counting filter. The result says
// which were present, and is valid until the next change.
func (f *Filter) Remove(hashes []uint64) []bool {
	removed := f.scratch(len(hashes))
	// Some were added twice and are still there, but Count need only be a lower bound.
	f.Count -= min(f.Count, uint64(f.Store.(remover).RemoveBatch(hashes, removed)))
	return removed
}

// Settle returns a *FullError if the filter is past its capacity. It also asks
// the bits, which know of keys that were never counted: those from a union, or
// from a program. Both figures are lower bounds, so a full filter passes. That
// of the bits is too low to be stored, where it would pass for an exact count.
func (f *Filter) Settle() error {
	if rows[f.Kind].unbounded {
		return nil
	}
	if max(f.Count, f.tables()[0].Fill().MinCount) > f.Capacity {
		return &FullError{f.Capacity}
	}
	return nil
}

// WriteTo writes the filter's file.
func (f *Filter) WriteTo(w io.Writer) (int64, error) { return f.Write(w, f.Header) }

// Held returns how many keys a filter without layers has, and reads none of its bits.
func (f *Filter) Held() uint64 {
	if forgetful, ok := f.Store.(*rolling.Filter); ok {
		return forgetful.Count()
	}
	return f.Count
}

// Stats is what a filter's bits say of it.
type Stats struct {
	Count  uint64 // of distinct keys, estimated
	Rate   float64
	Live   bool
	Layers []core.Shape // one, unless the filter has grown
}

// Stats reads every bit.
func (f *Filter) Stats() (s Stats, err error) {
	s.Live = f.source != nil && f.source.Live
	err = f.read(func() error {
		for _, t := range f.tables() {
			fill := t.Fill()
			s.Count += fill.Count
			s.Rate += (1 - s.Rate) * fill.Rate
			s.Layers = append(s.Layers, t.Shape)
		}
		return nil
	})
	return s, err
}

// IsEmpty reports whether no bit is set.
func (f *Filter) IsEmpty() bool {
	stats, err := f.Stats()
	return err == nil && stats.Rate == 0
}

// Scalable returns a filter from Open as layers, which share its bits. A plain
// or counting filter is one layer that never grows. Other kinds give ErrKind.
func (f *Filter) Scalable() (layers *scalable.Filter, err error) {
	err = f.read(func() (err error) {
		if f.Kind != file.Filter && f.Kind != file.Counting {
			layers, err = scalable.Of(f.source)
			return err
		}
		table, count := f.tables()[0], f.Count // exact after a build, and too low after later adds
		if fill := table.Fill(); count == 0 || count < fill.MinCount {
			count = fill.Count
		}
		layers, err = scalable.Fixed(f.Hashing, table, count)
		return err
	})
	return layers, err
}
