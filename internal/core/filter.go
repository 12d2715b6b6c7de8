package core

import (
	"fmt"
	"io"
	"unsafe"

	"github.com/bloomline/bloomline/internal/file"
)

// Filter is a table with the hasher of its keys: the body of the public types.
// The zero Filter acts as a closed one.
type Filter[K Key] struct {
	Hasher[K]
	// The shortcut is only valid for this table. To use another, call NewFilter.
	Table    *Table
	shortcut shortcut
}

// Info is how a filter was made.
type Info struct {
	Capacity   uint64  // keys that it was sized for
	Rate       float64 // false-positive rate at that capacity
	Bytes      uint64  // size of its bits
	Lines      int     // blocks that a key takes, each a cache line
	Seed       uint64
	IgnoreCase bool
}

// New returns an empty filter.
func New[K Key](capacity uint64, rate float64, opts []Option) (f Filter[K], err error) {
	hashing, err := NewHashing[K](opts)
	if err != nil {
		return f, err
	}
	shape, err := Plan(capacity, rate)
	if err != nil {
		return f, err
	}
	hasher, err := NewHasher[K](hashing)
	if err != nil {
		return f, err
	}
	table, err := NewTable(shape)
	return NewFilter(hasher, table), err
}

// Read reads a plain filter from a stream.
func Read[K Key](r io.Reader) (Filter[K], error) {
	stored, err := file.Read(r)
	if err != nil {
		return Filter[K]{}, err
	}
	f, err := FilterOf[K](stored)
	if err != nil {
		stored.Region.Close()
		return Filter[K]{}, err
	}
	if len(stored.Sections[0]) <= smallTable {
		return f.Clone()
	}
	return f, nil
}

// smallTable is the size up to which Read copies a table, so that the memory of the file's
// header can be freed.
const smallTable = 4 << 10

// UnmarshalBinary replaces f by a copy of the filter in data, unless it fails.
func (f *Filter[K]) UnmarshalBinary(data []byte) error {
	stored, err := file.Borrow(data)
	if err != nil {
		return err
	}
	read, err := FilterOf[K](stored)
	if err != nil {
		return err
	}
	copied, err := read.Clone()
	if err != nil {
		return err
	}
	*f = copied
	return nil
}

// FilterOf returns the plain filter that a file holds.
func FilterOf[K Key](stored *file.File) (Filter[K], error) {
	table, err := TableOf(stored)
	if err != nil {
		return Filter[K]{}, err
	}
	hasher, err := NewHasher[K](stored.Hashing)
	if err != nil {
		return Filter[K]{}, err
	}
	return NewFilter(hasher, table), nil
}

// Info describes the filter.
func (f *Filter[K]) Info() Info {
	t := f.Table
	if t == nil {
		return Info{}
	}
	return Info{
		Capacity:   t.Capacity,
		Rate:       t.Rate,
		Bytes:      t.Blocks * BlockSize,
		Lines:      t.Lines,
		Seed:       f.hashing.Seed,
		IgnoreCase: f.hashing.IgnoreCase,
	}
}

// errZero is ErrClosed for a filter that was never open.
var errZero = fmt.Errorf("%w: it is a zero value, which was neither made nor read", file.ErrClosed)

// Fill estimates the number of keys and the false-positive rate. It reads every bit.
func (f *Filter[K]) Fill() Fill {
	if f.Table == nil {
		return Fill{Rate: 1}
	}
	return f.Table.Fill()
}

// Clear removes every key.
func (f *Filter[K]) Clear() {
	if f.Table != nil {
		f.Table.Clear()
	}
}

// Close closes the table.
func (f *Filter[K]) Close() error {
	if f.Table == nil {
		return nil
	}
	return f.Table.Close()
}

// Header returns the header of the filter's file.
func (f *Filter[K]) Header() file.Header { return f.Table.Header(f.Hashing()) }

// WriteTo writes the filter's file.
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) {
	if f.Table == nil {
		return 0, errZero
	}
	return file.Write(w, f.Header(), [][]byte{f.Table.Bytes()}, f.Table.region)
}

// Clone returns a copy.
func (f *Filter[K]) Clone() (Filter[K], error) {
	if f.Table == nil {
		return *f, errZero
	}
	table, err := f.Table.Clone()
	return NewFilter(f.Hasher, table), err
}

// Empty returns an empty filter that combines with this one.
func (f *Filter[K]) Empty() (Filter[K], error) {
	if f.Table == nil {
		return *f, errZero
	}
	table, err := NewTable(f.Table.Shape)
	return NewFilter(f.Hasher, table), err
}

// Combine applies one of Table's set operations, if the filters match.
func (f *Filter[K]) Combine(other *Filter[K], op func(t, other *Table) error) error {
	if f.Table == nil || other.Table == nil {
		return errZero
	}
	if err := Match(f.Header(), other.Header()); err != nil {
		const advice = "make one with the other's Empty method, " +
			"or both with the same capacity, rate, options and WithSeed"
		return fmt.Errorf("%w; %s", err, advice)
	}
	// Only a hex filter without lengths may hold undecoded text, which the result would lose.
	if (f.hashing.Lengths == 0) != (other.hashing.Lengths == 0) {
		return fmt.Errorf("%w in how they hash hexadecimal text: one is from an older release; "+
			"build it again, or use bloomline merge", ErrMismatch)
	}
	return op(f.Table, other.Table)
}

// Contains reports whether a key may be present.
func (f *Filter[K]) Contains(key K) bool {
	return containsKey((*anyFilter)(unsafe.Pointer(f)), unsafe.Pointer(&key))
}

// Add is for a lone writer, and reports whether any bit was new.
func (f *Filter[K]) Add(key K) bool {
	return addKey((*anyFilter)(unsafe.Pointer(f)), unsafe.Pointer(&key))
}

// Insert is Add without the answer, which makes it faster.
func (f *Filter[K]) Insert(key K) {
	insertKey((*anyFilter)(unsafe.Pointer(f)), unsafe.Pointer(&key))
}

// AddAtomic is Add for any goroutine or process.
func (f *Filter[K]) AddAtomic(key K) bool {
	return addKeyAtomic((*anyFilter)(unsafe.Pointer(f)), unsafe.Pointer(&key))
}

// AddIfAbsentAtomic is AddAtomic with exactly one winner among the users of stripes.
func (f *Filter[K]) AddIfAbsentAtomic(key K, stripes *Stripes) bool {
	return f.Table != nil && stripes.AddIfAbsent(f.Table, f.Hash(key))
}
