package kinds

import (
	"fmt"
	"io"
	"slices"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/mem"
)

// Filter is a filter of any kind, addressed by hash. Lookups may run side by side; a change runs alone.
type Filter struct {
	file.Header
	Store kind.Store

	kind    *kind.Kind
	source  *file.File // nil unless the bits may lie in a mapped file
	path    string     // of the file that it came from
	scratch []bool     // for changes
}

// FullError reports more keys than a filter was sized for.
type FullError struct {
	Capacity uint64
}

func (e *FullError) Error() string {
	return fmt.Sprintf("more distinct keys than the capacity of %d", e.Capacity)
}

// New returns an empty filter.
func New(number file.Kind, hashing file.Hashing, shape core.Shape) (*Filter, error) {
	k, err := kindOf(number)
	if err != nil {
		return nil, err
	}
	if k.New == nil {
		return nil, fmt.Errorf("%w: a %s cannot start empty", file.ErrKind, number)
	}
	store, err := k.New(hashing, shape)
	if err != nil {
		return nil, err
	}
	header := file.Header{
		Kind:     number,
		Hashing:  hashing,
		Lines:    shape.Lines,
		Capacity: shape.Capacity,
		Rate:     shape.Rate,
	}
	return &Filter{Header: header, Store: store, kind: k}, nil
}

// Open opens a filter's file for lookups.
func Open(path string, opts ...file.Option) (*Filter, error) {
	stored, err := file.Open(path, opts...)
	if err != nil {
		return nil, err
	}
	return fromFile(stored, path, View)
}

// fromFile returns the filter in a stored file, which it closes if open fails.
func fromFile(stored *file.File, path string, open func(*file.File) (kind.Store, error)) (*Filter, error) {
	store, err := openStore(stored, open)
	if err != nil {
		stored.Region.Close()
		return nil, file.Named(path, err)
	}
	k, err := kindOf(stored.Kind)
	return &Filter{Header: stored.Header, Store: store, kind: k, source: stored, path: path}, err
}

// KindName returns the name of the filter's kind in the command's JSON.
func (f *Filter) KindName() string { return f.kind.Name }

// IsLive reports whether shared writers had the filter's file open.
func (f *Filter) IsLive() bool { return f.source != nil && f.source.Live }

// Table returns the table that answers every lookup, or nil if there is none.
func (f *Filter) Table() *core.Table { return f.Store.Access().Table }

// Empty returns an empty filter that combines with f.
func (f *Filter) Empty() (*Filter, error) { return New(f.Kind, f.Hashing, f.FirstShape()) }

// FirstShape returns the shape that f was made with.
func (f *Filter) FirstShape() (shape core.Shape) {
	if layers := f.Store.Facts().Layers; len(layers) > 0 {
		shape = layers[0]
	}
	shape.Rate = f.Rate // a layer's own is lower
	return shape
}

// Guard runs work, which reads the bits. If they lie in a file that is truncated or overwritten
// meanwhile, it returns that error in place of work's. The error does not name the file.
func (f *Filter) Guard(work func() error) error {
	err := mem.Guard(work)
	if lost := f.Intact(); lost != nil {
		return lost
	}
	return err
}

// Intact fails if the filter came from a file that has since been closed, truncated or overwritten.
func (f *Filter) Intact() error {
	if f.source == nil {
		return nil
	}
	return f.source.Intact()
}

// read is Guard with an error that names the file.
func (f *Filter) read(work func() error) error { return file.Named(f.path, f.Guard(work)) }

// Lookup sets found[i] to whether keys[i], whose hash is hashes[i], may be present.
// After an error, found means nothing.
func (f *Filter) Lookup(keys [][]byte, hashes []uint64, found []bool) error {
	return f.read(func() error {
		Lookup(f.Store, keys, hashes, found)
		return nil
	})
}

// Fill estimates the count and the false-positive rate. It reads every bit.
func (f *Filter) Fill() (fill core.Fill, err error) {
	err = f.read(func() error {
		fill = f.Store.Fill()
		return nil
	})
	return fill, err
}

// IsEmpty reports whether no bit is set.
func (f *Filter) IsEmpty() bool {
	fill, err := f.Fill()
	return err == nil && fill.Rate == 0
}

// flags returns scratch space for n answers.
func (f *Filter) flags(n int) []bool {
	f.scratch = slices.Grow(f.scratch[:0], n)
	return f.scratch[:n]
}

// Add adds hashes. It returns a *FullError as soon as they are surely too many.
func (f *Filter) Add(hashes []uint64) error {
	fresh, err := f.Store.AddAll(hashes, f.flags(len(hashes)))
	f.Count += uint64(fresh)
	if err == nil && !f.kind.Unbounded && f.Count > f.Capacity {
		return &FullError{f.Capacity}
	}
	return err
}

// Remove takes back one add of each hash. The result says which were present,
// and is valid until the next change.
func (f *Filter) Remove(hashes []uint64) ([]bool, error) {
	removed := f.flags(len(hashes))
	count, err := f.Store.RemoveAll(hashes, removed)
	// Some were added twice and are still there, but Count need only be a lower bound.
	f.Count -= min(f.Count, uint64(count))
	return removed, err
}

// CheckCapacity returns a *FullError if the filter is past its capacity. It also estimates
// from the bits, which know of keys that were never counted: those from a union, or
// from a program. Both figures are lower bounds, so a filter that is just full passes.
// The estimate is not saved, since readers treat the header's count as exact.
func (f *Filter) CheckCapacity() error {
	if !f.kind.Unbounded && max(f.Count, f.Store.Fill().MinCount) > f.Capacity {
		return &FullError{f.Capacity}
	}
	return nil
}

// WriteTo writes the filter's file.
func (f *Filter) WriteTo(w io.Writer) (int64, error) { return f.Store.Write(w, f.Hashing, f.Count) }

// Close gives the memory back, or lets go of the file.
func (f *Filter) Close() error { return f.Store.Close() }
