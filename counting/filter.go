// Package counting is a Bloom filter from which keys can be removed. It takes
// about twice the memory of a plain filter, and its lookups are as fast.
//
// Remove a key only as often as it was added. No counting filter can tell a
// false positive from a member, and removing one can make added keys vanish.
package counting

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/counting"
)

// Filter is safe for concurrent use. Lookups take no lock; adds and removals
// take turns. The zero Filter acts as a closed one, until it is unmarshalled into.
type Filter[K blocked.Key] struct{ reader Reader[K] }

// New returns a filter that keeps to the false-positive rate while it holds at
// most capacity distinct keys.
func New[K blocked.Key](capacity uint64, rate float64, opts ...blocked.Option) (*Filter[K], error) {
	hashing, err := core.NewHashing[K](opts)
	if err != nil {
		return nil, err
	}
	shape, err := core.Plan(capacity, rate)
	if err != nil {
		return nil, err
	}
	table, err := counting.New(shape)
	if err != nil {
		return nil, err
	}
	f := new(Filter[K])
	return f, f.reader.init(table, hashing)
}

// Read reads what WriteTo wrote into memory, where it can be changed.
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) {
	stored, err := file.Read(r)
	if err != nil {
		return nil, err
	}
	f := new(Filter[K])
	if err := f.reader.load(stored, counting.Of); err != nil {
		return nil, err
	}
	return f, nil
}

// Add adds a key once more: it stays until it has been removed as often. A key
// that is in the filter 15 times at once stays for good.
func (f *Filter[K]) Add(key K) {
	if r := &f.reader; r.table != nil {
		r.table.Add(r.plain.Hash(key))
	}
}

// Remove takes back one Add of the key. If the key tests absent, it changes
// nothing and returns false.
func (f *Filter[K]) Remove(key K) bool {
	r := &f.reader
	return r.table != nil && r.table.Remove(r.plain.Hash(key))
}

// AddBatch is Add for each key, and faster on a large filter.
func (f *Filter[K]) AddBatch(keys []K) {
	var window [counting.Turn]uint64
	for done := 0; done < len(keys) && f.reader.table != nil; done += len(window) {
		f.reader.table.AddBatch(f.reader.plain.HashInto(window[:], keys[done:], nil))
	}
}

// RemoveBatch is Remove for each key in turn. It sets removed[i] to the result
// and returns how many were removed. It panics if removed is shorter than keys.
func (f *Filter[K]) RemoveBatch(keys []K, removed []bool) (count int) {
	removed = removed[:len(keys):len(removed)]
	clear(removed)
	var window [counting.Turn]uint64
	for done := 0; done < len(keys) && f.reader.table != nil; done += len(window) {
		count += f.reader.table.RemoveBatch(f.reader.plain.HashInto(window[:], keys[done:], nil), removed[done:])
	}
	return count
}

// Contains reports whether a key may be present. False is certain.
func (f *Filter[K]) Contains(key K) bool { return f.reader.plain.Contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]) and returns how many are
// true. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.reader.ContainsBatch(keys, found)
}

// Info describes the filter. Its Bytes include the counters, and so change a
// little as keys come and go.
func (f *Filter[K]) Info() blocked.Info { return f.reader.Info() }

// EstimatedCount estimates how many distinct keys are present. It reads every bit.
func (f *Filter[K]) EstimatedCount() uint64 { return f.reader.EstimatedCount() }

// EstimatedRate estimates the present false-positive rate. It reads every bit.
func (f *Filter[K]) EstimatedRate() float64 { return f.reader.EstimatedRate() }

// WriteTo writes the filter's file, as mmap.Save needs. Adds and removals wait
// meanwhile; lookups do not.
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.reader.WriteTo(w) }

// Plain exports the filter without its counters, as [Reader.Plain] does.
func (f *Filter[K]) Plain() io.WriterTo { return f.reader.Plain() }

// Close gives a large filter's memory back now, without waiting for the garbage
// collector. Every key may then be present, and none can be removed. It waits for
// a save to end.
func (f *Filter[K]) Close() error { return f.reader.Close() }
