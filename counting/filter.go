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
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/counting"
)

// Filter is safe for concurrent use. Lookups take no lock; adds and removals
// take turns. The zero Filter acts as a closed one, until it is unmarshalled into.
type Filter[K blocked.Key] struct{ body body[K] }

type body[K blocked.Key] = kinds.Typed[K, *counting.Table]

func wrap[K blocked.Key](b body[K], err error) (*Filter[K], error) {
	if err != nil {
		return nil, err
	}
	return &Filter[K]{b}, nil
}

// New returns a filter that keeps to the false-positive rate while it holds at
// most capacity distinct keys. It returns [blocked.ErrInvalid] or [blocked.ErrTooLarge].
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
	return wrap(kinds.NewTyped[K](table, hashing))
}

// Read reads what WriteTo wrote into memory, where it can be changed.
// Its errors are r's, and those of [mmap.FromBytes].
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) {
	return wrap(kinds.ReadTyped[K](r, counting.Of))
}

// Add adds a key once more: it stays until it has been removed as often. A key
// that is in the filter 15 times at once stays for good.
func (f *Filter[K]) Add(key K) {
	if table := f.body.Store; table != nil {
		table.Add(f.body.Plain.Hash(key))
	}
}

// Remove takes back one Add of the key. If the key tests absent, it changes
// nothing and returns false.
func (f *Filter[K]) Remove(key K) bool {
	table := f.body.Store
	if table == nil {
		return false
	}
	hash := f.body.Plain.Hash(key)
	if second := f.body.Plain.Undecoded(); second != nil {
		return removeEither(table, hash, second.Hash(key))
	}
	return table.Remove(hash)
}

// removeEither is for an older hex filter, in which a digest's text may have been added with either hash.
// If both are present, one may be a false positive whose removal would take other keys along, so both stay.
func removeEither(table *counting.Table, decoded, undecoded uint64) bool {
	switch {
	case decoded == undecoded || !table.Contains(undecoded):
		return table.Remove(decoded)
	case !table.Contains(decoded):
		return table.Remove(undecoded)
	}
	return true
}

// AddBatch is Add for each key, and faster on a large filter.
func (f *Filter[K]) AddBatch(keys []K) {
	var window [counting.Turn]uint64
	for done := 0; done < len(keys) && f.body.Store != nil; done += len(window) {
		f.body.Store.AddBatch(f.body.Plain.HashInto(window[:], keys[done:], nil))
	}
}

// RemoveBatch is Remove for each key in turn. It sets removed[i] to the result
// and returns how many were removed. It panics if removed is shorter than keys.
func (f *Filter[K]) RemoveBatch(keys []K, removed []bool) (count int) {
	removed = removed[:len(keys):len(removed)]
	clear(removed)
	if f.body.Plain.Undecoded() != nil {
		return f.removeInTurn(keys, removed)
	}
	var window [counting.Turn]uint64
	for done := 0; done < len(keys) && f.body.Store != nil; done += len(window) {
		count += f.body.Store.RemoveBatch(f.body.Plain.HashInto(window[:], keys[done:], nil), removed[done:])
	}
	return count
}

func (f *Filter[K]) removeInTurn(keys []K, removed []bool) (count int) {
	for i, key := range keys {
		removed[i] = f.Remove(key)
		if removed[i] {
			count++
		}
	}
	return count
}

// Info describes the filter. Its Bytes include the counters, and so change a
// little as keys come and go.
func (f *Filter[K]) Info() blocked.Info { return blocked.Info(f.body.Info()) }

// Plain exports the filter without its counters, as [Reader.Plain] does.
func (f *Filter[K]) Plain() io.WriterTo { return plain{&f.body.Plain} }

// Contains reports whether a key may have been added. False is certain. It takes no lock.
func (f *Filter[K]) Contains(key K) bool { return f.body.Plain.Contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true. It is
// faster, since the keys' cache misses overlap. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.body.ContainsBatch(keys, found)
}

// EstimatedCount returns about how many distinct keys the filter holds. It reads every bit.
func (f *Filter[K]) EstimatedCount() uint64 { return f.body.Fill().Count }

// EstimatedRate returns the false-positive rate at present. It reads every bit.
func (f *Filter[K]) EstimatedRate() float64 { return f.body.Fill().Rate }

// WriteTo writes the filter's file, as [mmap.Save] needs. Adds and removals wait
// meanwhile; lookups do not. It returns w's error or [mmap.ErrClosed].
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.body.WriteTo(w) }

// Close gives the memory back now, rather than when f is collected. It is safe under running
// calls. Afterwards Contains is true of every key, and none can be removed. It waits for a save to end.
// It fails only if the system cannot unmap the memory.
func (f *Filter[K]) Close() error { return f.body.Close() }
