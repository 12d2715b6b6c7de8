// Package spool holds hashes until their number is known, and gives them back by range.
//
// A filter cannot be sized until all its keys are counted, and may be larger than
// memory. But a hash's high bits pick its block, so the hashes that share their leading
// bits fill one stretch of the filter, which can be finished and written by itself.
//
// The spool is an external radix sort that stops as soon as the ranges are fine enough:
//
//  1. Add gathers hashes into runs, and orders each run by the first byte of the hash.
//     The hashes that share that byte are a part, so a run has 256 parts.
//  2. At the memory limit, the runs are merged part by part into a temporary file.
//  3. Walk reads one part from every run. For ranges of more than 8 bits, it orders
//     that part by the next byte in the same way, and so on.
//
// For example, Walk with 12 bits finds the hash 0xabcd... in part 0xab, and hands it
// over in range 0xabc. Within a range the hashes have no order, and repeats are kept.
package spool

import (
	"math"
	"sync"
)

// Limit is how much memory may be used, and where the rest goes.
type Limit struct {
	Memory uint64 // in bytes, or 0 for no limit
	Dir    string // for temporary files
}

// Share returns the limit with a part of the memory.
func (l Limit) Share(numerator, denominator uint64) Limit {
	if l.Memory != 0 {
		l.Memory = max(l.Memory/denominator*numerator, 1)
	}
	return l
}

// Allows reports whether so many bytes are within the limit.
func (l Limit) Allows(bytes uint64) bool { return l.Memory == 0 || bytes <= l.Memory }

// Spool is a multiset of hashes. Any goroutine may add to it, until it is first read.
type Spool struct {
	runs

	sampling sync.Mutex // guards sample while hashes are added
	sample   sample
}

// New returns an empty spool.
func New(limit Limit) *Spool { return &Spool{runs: runs{limit: limit, shift: 64 - partBits}} }

// Add adds hashes. It is fastest with [Run] at a time.
func (s *Spool) Add(hashes []uint64) error {
	s.sampling.Lock()
	s.sample.add(hashes)
	s.sampling.Unlock()
	return s.add(hashes)
}

// Len returns the number of hashes, repeats included.
func (s *Spool) Len() uint64 { return s.total }

// Estimate returns the number of different hashes: exactly up to 65,536, and
// then with a standard error under 0.6%. Order and repeats do not change it.
func (s *Spool) Estimate() uint64 {
	if s.sample.depth == 0 {
		return uint64(s.sample.count)
	}
	estimate := math.Ldexp(float64(s.sample.count), int(s.sample.depth))
	// These bounds matter only for hashes that were chosen to mislead.
	return uint64(min(max(estimate, sampleSize), 2*float64(s.total)))
}

// Distinct returns an upper bound on the number of different hashes. It is Estimate
// plus a margin, and is too low about once in millions of inputs.
func (s *Spool) Distinct() uint64 {
	if s.sample.depth == 0 {
		return s.Estimate()
	}
	return min(s.total, s.Estimate()+s.Estimate()/32)
}

// Replay calls visit with all the hashes, some at a time, the low ones first.
func (s *Spool) Replay(visit func([]uint64) error) error {
	if err := s.seal(); err != nil {
		return err
	}
	var buffer []uint64
	for part := range parts {
		r := Range{from: &s.runs, first: part, end: part + 1, buffer: &buffer}
		if err := r.Each(visit); err != nil {
			return err
		}
	}
	return nil
}

// Close gives back the memory and the disk space.
func (s *Spool) Close() { s.close() }
