// Package blocked is a Bloom filter that keeps each key's bits in one cache
// line, or a few at very low false-positive rates.
//
// A Bloom filter is a set that takes about ten bits a key, however long the keys are.
// Contains is always true of a key that was added. It is also true of a small share of
// other keys, the false positives. You choose that share, and the number of keys, in [New].
//
// Any number of goroutines may look keys up at once, but a change needs the
// filter to itself. Package concurrent has a filter that many goroutines may change.
package blocked

import (
	"io"
	"unsafe"

	"github.com/bloomline/bloomline/internal/core"
)

// Filter is a Bloom filter for one writer. Adds and lookups do not allocate.
//
// The zero value is only useful as the target of UnmarshalBinary or UnmarshalText. Until
// then it acts as a closed filter: Contains is true of every key, and it cannot be saved.
type Filter[K Key] struct{ core core.Filter[K] }

// New returns an empty filter whose false-positive rate is at most about rate while it
// holds at most capacity keys. With more keys, the rate climbs.
//
// It returns [ErrInvalid] for a capacity, rate or option that no filter can have, and
// [ErrTooLarge] if the system will not give the memory.
func New[K Key](capacity uint64, rate float64, opts ...Option) (*Filter[K], error) {
	return wrap(core.New[K](capacity, rate, opts))
}

// Read reads and verifies a filter that WriteTo or mmap.Save wrote. It reads nothing past
// the filter's end.
//
// It returns the errors of r, [ErrTooLarge], and these errors of package mmap: ErrMagic,
// ErrVersion, ErrKind, ErrKeyKind, ErrTruncated, ErrChecksum and ErrMalformed.
func Read[K Key](r io.Reader) (*Filter[K], error) { return wrap(core.Read[K](r)) }

func wrap[K Key](f core.Filter[K], err error) (*Filter[K], error) {
	if err != nil {
		return nil, err
	}
	return &Filter[K]{f}, nil
}

// Add adds a key.
func (f *Filter[K]) Add(key K) { f.core.Insert(key) }

// AddIfAbsent adds a key, and reports whether it was new. A false positive
// makes a new key look old.
func (f *Filter[K]) AddIfAbsent(key K) bool { return f.core.Add(key) }

// Contains reports whether a key may have been added. False is certain.
func (f *Filter[K]) Contains(key K) bool { return f.core.Contains(key) }

// AddBatch adds keys, several times faster than Add in a large filter.
func (f *Filter[K]) AddBatch(keys []K) { f.core.AddBatch(keys) }

// AddParallel is AddBatch on every core, and sets the same bits. It is worth using with
// millions of keys a call. Unlike the other adds it allocates, up to 2.3 MB a core.
func (f *Filter[K]) AddParallel(keys []K) { f.core.AddParallel(keys) }

// AddIfAbsentBatch sets added[i] to AddIfAbsent(keys[i]), in order, and returns
// how many were new. It panics if added is shorter than keys.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool) int {
	return f.core.AddIfAbsentBatch(keys, added, nil)
}

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are
// true. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.core.ContainsBatch(keys, found)
}

// ContainsEach asks many filters for one key, which it hashes only once if they
// share a seed. It sets found[i] to filters[i].Contains(key), and returns how
// many are true. It panics if found is shorter than filters.
func ContainsEach[K Key](filters []*Filter[K], key K, found []bool) int {
	// A Filter is its one field.
	return core.ContainsEach(*(*[]*core.Filter[K])(unsafe.Pointer(&filters)), key, found)
}

// Union adds every key of other, which must have the same capacity, rate, seed and
// options, as the result of Empty has.
//
// It returns [ErrMismatch] if the filters differ, and mmap.ErrClosed if either is closed.
func (f *Filter[K]) Union(other *Filter[K]) error {
	return f.core.Combine(&other.core, (*core.Table).Union)
}

// Intersect keeps the keys that other has too, with more false positives than
// a filter of just those keys. Its requirements and errors are those of [Filter.Union].
func (f *Filter[K]) Intersect(other *Filter[K]) error {
	return f.core.Combine(&other.core, (*core.Table).Intersect)
}

// Clone returns a copy. It returns [ErrTooLarge] if the system will not give the memory,
// and mmap.ErrClosed if f is closed.
func (f *Filter[K]) Clone() (*Filter[K], error) { return wrap(f.core.Clone()) }

// Empty returns an empty filter with the same size, seed and options. It returns
// [ErrTooLarge] if the system will not give the memory, and mmap.ErrClosed for a zero Filter.
func (f *Filter[K]) Empty() (*Filter[K], error) { return wrap(f.core.Empty()) }

// Clear removes every key.
func (f *Filter[K]) Clear() { f.core.Clear() }

// Info returns how the filter was made.
func (f *Filter[K]) Info() Info { return Info(f.core.Info()) }

// EstimatedCount returns about how many distinct keys the filter holds. It
// reads the whole filter.
func (f *Filter[K]) EstimatedCount() uint64 { return f.core.Fill().Count }

// EstimatedRate returns the false-positive rate at present. It reads the whole
// filter.
func (f *Filter[K]) EstimatedRate() float64 { return f.core.Fill().Rate }

// WriteTo writes the bytes of the filter's file. It returns the errors of w, and
// mmap.ErrClosed if f is closed.
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.core.WriteTo(w) }

// Close gives a large filter's memory back now, rather than when it is
// collected. Afterwards Contains is true of every key. Its only errors are the
// operating system's, from releasing the memory.
func (f *Filter[K]) Close() error { return f.core.Close() }
