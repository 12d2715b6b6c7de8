// Package scalable is a Bloom filter for an unknown number of keys. It adds a
// layer of twice the capacity whenever it is full, and its false-positive rate
// stays under the one asked for. It is safe from any goroutine.
package scalable

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// ErrFull reports a filter with so many keys that collisions of their 64-bit
// hashes would break its rate. At a rate of 1e-9 that is 9 billion.
var ErrFull = scalable.ErrFull

// Filter is a scalable filter. The zero value is only useful as the target of
// UnmarshalBinary, and until then acts as a closed filter.
type Filter[K blocked.Key] struct {
	body  body[K]
	first core.Filter[K] // the oldest layer, whose kernels answer until the filter grows
}

type body[K blocked.Key] = kinds.Typed[K, *scalable.Filter]

func wrap[K blocked.Key](b body[K], err error) (*Filter[K], error) {
	if err != nil {
		return nil, err
	}
	return &Filter[K]{b, firstLayer(&b)}, nil
}

// New returns an empty filter whose first layer holds capacity keys. A guess
// will do, but each doubling beyond it costs lookups another cache miss.
// It returns [blocked.ErrInvalid], [blocked.ErrTooLarge] or [ErrFull].
func New[K blocked.Key](capacity uint64, rate float64, opts ...blocked.Option) (*Filter[K], error) {
	hashing, err := core.NewHashing[K](opts)
	if err != nil {
		return nil, err
	}
	layers, err := scalable.New(hashing, capacity, rate)
	if err != nil {
		return nil, err
	}
	return wrap(kinds.NewTyped[K](layers, hashing))
}

// Read reads and verifies what WriteTo wrote. The filter can go on growing.
// Its errors are r's, and those of [mmap.FromBytes].
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) {
	return wrap(kinds.ReadTyped[K](r, scalable.Of))
}

// Add adds a key. One that is there already takes no space. It leaves the key out and
// returns [blocked.ErrTooLarge] if there is no memory for a new layer, [ErrFull] or [mmap.ErrClosed].
func (f *Filter[K]) Add(key K) error {
	_, err := f.AddIfAbsent(key)
	return err
}

// AddIfAbsent adds a key, and reports whether it was new. Of racing calls for one new key
// exactly one returns true, unless the key is a false positive. Its errors are those of Add.
func (f *Filter[K]) AddIfAbsent(key K) (bool, error) {
	if err := f.body.Err(); err != nil {
		return false, err
	}
	return f.body.Store.AddIfAbsent(f.body.Plain.Hash(key))
}

// AddBatch is Add for each key. It stops at the first error, which is one of Add's.
func (f *Filter[K]) AddBatch(keys []K) error {
	_, err := f.body.InStages(keys, nil, f.body.Store.AddAll)
	return err
}

// AddIfAbsentBatch sets added[i] to AddIfAbsent(keys[i]), in order, and returns how many are
// true. It stops at the first error, which is one of Add's, and the remaining results are
// false. It panics if added is shorter than keys.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool) (count int, err error) {
	return f.body.InStages(keys, added[:len(keys):len(added)], f.body.Store.AddIfAbsentBatch)
}

func firstLayer[K blocked.Key](b *body[K]) core.Filter[K] {
	return core.Filter[K]{Hasher: b.Plain.Hasher, Table: b.Store.Table(0)}
}

func (f *Filter[K]) hasGrown() bool { return f.body.Store != nil && f.body.Store.Len() > 1 }

// Info describes the filter.
func (f *Filter[K]) Info() Info { return infoOf(&f.body) }

// Contains reports whether a key may have been added. False is certain. It takes no lock.
func (f *Filter[K]) Contains(key K) bool {
	if f.hasGrown() {
		return f.body.Contains(key)
	}
	return f.first.Contains(key)
}

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true. It is
// faster, since the keys' cache misses overlap. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	if f.hasGrown() {
		return f.body.ContainsBatch(keys, found)
	}
	return f.first.ContainsBatch(keys, found)
}

// EstimatedCount returns about how many distinct keys the filter holds. It reads every bit.
func (f *Filter[K]) EstimatedCount() uint64 { return f.body.Fill().Count }

// EstimatedRate returns the false-positive rate at present. It reads every bit.
func (f *Filter[K]) EstimatedRate() float64 { return f.body.Fill().Rate }

// WriteTo writes the filter's file, which holds every key added before the call. Adds may go on
// meanwhile. [mmap.Save] replaces a file with it atomically. It returns w's error or [mmap.ErrClosed].
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.body.WriteTo(w) }

// Close gives the memory back now, rather than when f is collected. It is safe under running
// calls. Afterwards Contains is true of every key, and adds return [mmap.ErrClosed].
// It fails only if the system cannot unmap the memory.
func (f *Filter[K]) Close() error { return f.body.Close() }
