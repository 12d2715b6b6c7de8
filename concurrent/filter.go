// Package concurrent is the filter of package blocked for many goroutines. It
// has the same bits, files and options, and every method but AddParallel.
//
// Add and Contains take no lock, and once Add has returned, every goroutine
// finds the key. Adding a key that is already there writes nothing.
package concurrent

import (
	"io"
	"unsafe"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
)

// Filter is a Bloom filter whose methods may all be called from any goroutine.
// Its zero value is like that of [blocked.Filter].
type Filter[K blocked.Key] struct{ core core.Filter[K] }

// stripes holds the locks of AddIfAbsent. All filters share them, since they are larger than
// a small filter.
var stripes core.Stripes

// From returns a filter that shares the bits of f, with no copy. From then on,
// change them only through the result. Closing either filter closes both.
func From[K blocked.Key](f *blocked.Filter[K]) *Filter[K] {
	return &Filter[K]{*(*core.Filter[K])(unsafe.Pointer(f))} // its one field
}

// New returns an empty filter, as [blocked.New] does, and has the same errors.
func New[K blocked.Key](capacity uint64, rate float64, opts ...blocked.Option) (*Filter[K], error) {
	return wrap(core.New[K](capacity, rate, opts))
}

// Read reads a filter from a stream, as [blocked.Read] does, and has the same errors.
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) { return wrap(core.Read[K](r)) }

func wrap[K blocked.Key](f core.Filter[K], err error) (*Filter[K], error) {
	if err != nil {
		return nil, err
	}
	return &Filter[K]{f}, nil
}

// Add adds a key.
func (f *Filter[K]) Add(key K) { f.core.AddAtomic(key) }

// AddIfAbsent adds a key, and reports whether it was new. Of racing calls for a
// new key exactly one returns true, or none if it is a false positive. For that,
// a key that tests absent takes one of 64 locks.
func (f *Filter[K]) AddIfAbsent(key K) bool { return f.core.AddIfAbsentAtomic(key, &stripes) }

// Contains reports whether a key may have been added. False is certain.
func (f *Filter[K]) Contains(key K) bool { return f.core.Contains(key) }

// AddBatch adds keys, several times faster than Add in a large filter.
func (f *Filter[K]) AddBatch(keys []K) { f.core.AddBatchAtomic(keys) }

// AddIfAbsentBatch sets added[i] to AddIfAbsent(keys[i]), in order, and returns
// how many were new. It panics if added is shorter than keys.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool) int {
	return f.core.AddIfAbsentBatch(keys, added, &stripes)
}

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are
// true. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.core.ContainsBatch(keys, found)
}

// Union adds every key that other held when the call began. Its requirements and
// errors are those of [blocked.Filter.Union].
func (f *Filter[K]) Union(other *Filter[K]) error {
	return f.core.Combine(&other.core, (*core.Table).UnionAtomic)
}

// Intersect keeps the keys that other held when the call began. A key that is
// added to f alone during the call may be removed too. Its requirements and errors
// are those of [blocked.Filter.Union].
func (f *Filter[K]) Intersect(other *Filter[K]) error {
	return f.core.Combine(&other.core, (*core.Table).IntersectAtomic)
}

// Clone returns a copy with every key that was added before the call. Its errors
// are those of [blocked.Filter.Clone].
func (f *Filter[K]) Clone() (*Filter[K], error) { return wrap(f.core.Clone()) }

// Empty returns an empty filter that Union and Intersect accept with f. Its errors
// are those of [blocked.Filter.Empty].
func (f *Filter[K]) Empty() (*Filter[K], error) { return wrap(f.core.Empty()) }

// Clear removes every key, and perhaps those added during the call.
func (f *Filter[K]) Clear() { f.core.Clear() }

// Info returns how the filter was made.
func (f *Filter[K]) Info() blocked.Info { return blocked.Info(f.core.Info()) }

// EstimatedCount is [blocked.Filter.EstimatedCount].
func (f *Filter[K]) EstimatedCount() uint64 { return f.core.Fill().Count }

// EstimatedRate is [blocked.Filter.EstimatedRate].
func (f *Filter[K]) EstimatedRate() float64 { return f.core.Fill().Rate }

// WriteTo writes a valid file with every key that was added before the call,
// while adds go on. Its errors are those of [blocked.Filter.WriteTo].
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.core.WriteTo(w) }

// Close gives a large filter's memory back now, and is safe under running
// calls. Afterwards Contains is true of every key. Its errors are those of
// [blocked.Filter.Close].
func (f *Filter[K]) Close() error { return f.core.Close() }
