// Package static is a filter for a set that is built once and then only read.
// It is a third smaller than a Bloom filter at the same false-positive rate, and
// never says no to a key that it was built from. It has no Add.
package static

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/static"
)

// Filter is safe for concurrent use. The zero Filter acts as a closed one.
type Filter[K blocked.Key] struct{ body body[K] }

type body[K blocked.Key] = kinds.Typed[K, *static.Table]

func wrap[K blocked.Key](b body[K], err error) (*Filter[K], error) {
	if err != nil {
		return nil, err
	}
	return &Filter[K]{b}, nil
}

// Info returns how the filter was made. Its Capacity is the number of distinct
// keys, and its Rate the one that was asked for.
func (f *Filter[K]) Info() blocked.Info { return blocked.Info(f.body.Info()) }

// Contains reports whether a key may be one of the set. False is certain.
func (f *Filter[K]) Contains(key K) bool { return f.body.Static.Contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true. It is
// several times faster, the more so with a thousand keys or more. It
// panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.body.ContainsBatch(keys, found)
}

// EstimatedCount returns the number of distinct keys, which is exact.
func (f *Filter[K]) EstimatedCount() uint64 { return f.body.Fill().Count }

// EstimatedRate returns the false-positive rate, which is at most the one asked for.
func (f *Filter[K]) EstimatedRate() float64 { return f.body.Fill().Rate }

// WriteTo writes the filter's file, as [mmap.Save] needs. It returns w's error, or one of [Filter.Intact].
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.body.WriteTo(w) }

// Close gives back a large filter's memory, or lets go of its file, now rather than when it is
// collected. It is safe under running lookups. Afterwards Contains is true of every key.
// It fails only if the system cannot unmap the memory.
func (f *Filter[K]) Close() error { return f.body.Close() }
