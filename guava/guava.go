// Package guava reads, queries, extends, creates and writes the Bloom filters
// of Google's Java library Guava, bit for bit.
//
// It is for filters shared with Java programs. Guava scatters a key's bits over
// the whole filter, so for anything else package blocked is faster.
package guava

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync/atomic"
)

// A Strategy is Guava's rule for choosing a key's bits. Files record theirs.
type Strategy uint8

const (
	// Mitz32 is MURMUR128_MITZ_32, found in old files. It reaches only the
	// first 2^31 bits of a filter.
	Mitz32 Strategy = iota
	// Mitz64 is MURMUR128_MITZ_64, which BloomFilter.create uses.
	Mitz64
)

const (
	maxHashes = math.MaxUint8
	maxWords  = min(math.MaxInt32, math.MaxInt/8) // of a Java array, and of a Go slice
)

var (
	// ErrInvalid means a capacity, rate, strategy or funnel that no filter can
	// have, or a zero Filter.
	ErrInvalid = errors.New("guava: invalid argument")
	// ErrIncompatible means that two filters differ in shape.
	ErrIncompatible = errors.New("guava: filters differ in shape")

	errZeroFunnel = fmt.Errorf("%w: the funnel is a zero value", ErrInvalid)
	errZeroFilter = fmt.Errorf("%w: the filter is a zero value, which was neither made nor read", ErrInvalid)
)

// Info is a filter's shape. Filters of one shape can be united.
type Info struct {
	Strategy Strategy
	Hashes   int    // bits set for each key
	Bits     uint64 // a multiple of 64
}

// bit returns the position of a key's i-th bit.
func (s Info) bit(d digest, i int) uint64 {
	if s.Strategy == Mitz64 {
		return ((d.h1 + uint64(i)*d.h2) & math.MaxInt64) % s.Bits
	}
	combined := int32(d.h1) + int32(i+1)*int32(d.h1>>32)
	return uint64(combined^(combined>>31)) % s.Bits // a negative sum is complemented
}

// Filter is a Guava BloomFilter. As in Java, it is safe from any goroutine.
//
// The zero value is only useful as the target of UnmarshalBinary or UnmarshalText.
// Until then Contains is true of every key, and the filter cannot be saved.
type Filter[K any] struct {
	funnel Funnel[K]
	shape  Info
	words  []atomic.Uint64
}

// New returns the same filter as Guava's BloomFilter.create(funnel, capacity, rate).
// Its only error is [ErrInvalid].
func New[K any](funnel Funnel[K], capacity uint64, rate float64) (*Filter[K], error) {
	return NewWithStrategy(funnel, capacity, rate, Mitz64)
}

// NewWithStrategy is New with a choice of strategy, to match an old filter. Its only error is [ErrInvalid].
func NewWithStrategy[K any](funnel Funnel[K], capacity uint64, rate float64, strategy Strategy) (*Filter[K], error) {
	if funnel.hash == nil {
		return nil, errZeroFunnel
	}
	if strategy > Mitz64 {
		return nil, fmt.Errorf("%w: unknown strategy %d", ErrInvalid, strategy)
	}
	if !(rate > 0 && rate < 1) {
		return nil, fmt.Errorf("%w: the rate must lie between 0 and 1, not %v", ErrInvalid, rate)
	}
	size, hashes := optimalShape(capacity, rate)
	words := math.Ceil(size / 64)
	if words < 1 || words > maxWords || hashes > maxHashes {
		return nil, fmt.Errorf("%w: %d keys at a rate of %v need %.0f bits and %.0f hashes; "+
			"the limits are 1 to %d bits and %d hashes",
			ErrInvalid, capacity, rate, size, hashes, uint64(maxWords)*64, maxHashes)
	}
	shape := Info{Strategy: strategy, Hashes: int(hashes), Bits: uint64(words) * 64}
	return &Filter[K]{funnel: funnel, shape: shape, words: make([]atomic.Uint64, int(words))}, nil
}

// optimalShape rounds at each step as Java's doubles do.
func optimalShape(capacity uint64, rate float64) (size, hashes float64) {
	n, ln2 := float64(max(capacity, 1)), float64(math.Ln2)
	size = math.Trunc(-n * math.Log(rate) / (ln2 * ln2))
	return size, max(1, math.Round(size/n*ln2))
}

// Add is Guava's put. It reports whether any bit changed, which proves the key
// new. Racing calls for one key may each report true.
func (f *Filter[K]) Add(key K) (changed bool) {
	d := f.funnel.digest(key)
	// Read all the bits first. The cache misses of loads overlap, and those of atomic ORs do not.
	all := uint64(1)
	for i := range f.shape.Hashes {
		all &= f.load(f.shape.bit(d, i))
	}
	if all == 1 {
		return false
	}
	for i := range f.shape.Hashes {
		bit := f.shape.bit(d, i)
		f.words[bit/64].Or(1 << (bit % 64))
	}
	return true
}

// Contains is Guava's mightContain: false means that the key was never added.
func (f *Filter[K]) Contains(key K) bool {
	d := f.funnel.digest(key)
	for i := range f.shape.Hashes {
		if f.load(f.shape.bit(d, i)) == 0 {
			return false
		}
	}
	return true
}

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are
// true. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) (count int) {
	const window = 256
	var digests [window]digest
	var indexes, set [window]uint8
	clear(found[:len(keys):len(found)])
	for start := 0; start < len(keys); start += window {
		alive := indexes[:min(window, len(keys)-start)]
		for j := range alive {
			alive[j] = uint8(j)
			digests[j] = f.funnel.digest(keys[start+j])
		}
		// Each round tests one bit of every key still in doubt. No branch or
		// address in its first loop depends on a bit, so the cache misses overlap.
		for i := range f.shape.Hashes {
			for n, j := range alive {
				set[n] = uint8(f.load(f.shape.bit(digests[j], i)))
			}
			kept := 0
			for n, j := range alive {
				alive[kept] = j
				kept += int(set[n])
			}
			alive = alive[:kept]
		}
		for _, j := range alive {
			found[start+int(j)] = true
		}
		count += len(alive)
	}
	return count
}

func (f *Filter[K]) load(bit uint64) uint64 { return f.words[bit/64].Load() >> (bit % 64) & 1 }

// Union is Guava's putAll: it adds every key of other, which must have been
// filled through the same funnel. It returns [ErrIncompatible] if their shapes differ.
func (f *Filter[K]) Union(other *Filter[K]) error {
	if f.shape != other.shape {
		return fmt.Errorf("%w: %+v and %+v", ErrIncompatible, f.shape, other.shape)
	}
	for i := range f.words {
		f.words[i].Or(other.words[i].Load())
	}
	return nil
}

// Info returns the filter's shape.
func (f *Filter[K]) Info() Info { return f.shape }

// EstimatedCount is Guava's approximateElementCount. Where that throws, with
// every bit set, it returns the largest uint64. It reads the whole filter.
func (f *Filter[K]) EstimatedCount() uint64 {
	fill := f.fill()
	if fill == 1 {
		return math.MaxUint64
	}
	return uint64(math.Round(-math.Log1p(-fill) * float64(f.shape.Bits) / float64(f.shape.Hashes)))
}

// EstimatedRate is Guava's expectedFpp. It reads the whole filter.
func (f *Filter[K]) EstimatedRate() float64 { return math.Pow(f.fill(), float64(f.shape.Hashes)) }

func (f *Filter[K]) fill() float64 {
	if f.words == nil {
		return 1
	}
	var set uint64
	for i := range f.words {
		set += uint64(bits.OnesCount64(f.words[i].Load()))
	}
	return float64(set) / float64(f.shape.Bits)
}
