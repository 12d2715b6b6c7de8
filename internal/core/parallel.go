package core

import (
	"math"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

// Ranges lets goroutines fill one table at once, with no atomic instruction on its
// bits. Each sorts its hashes into buckets, one for each range of blocks, and adds
// a bucket while it holds that range's lock. Nothing else may use the table until Flush.
type Ranges struct {
	table  *Table
	scale  uint64        // from a block's index to its range, in 64-bit fixed point
	firsts []uint64      // each range's least hash, and then zero
	locks  []paddedMutex // each guards the blocks of its range

	mu   sync.Mutex
	idle []*sorter // guarded by mu
}

const (
	// A bucket is added once it has enough hashes to make up for the start of the
	// prefetches, if its range is free. Only a full one waits for it.
	bucketEnough = 2048
	bucketSize   = 2*bucketEnough + sortedAtOnce
	sortedAtOnce = len(Window{})

	mostRanges = 64
)

// NewRanges divides t among the cores.
func NewRanges(t *Table) *Ranges {
	// With two for each core, a core seldom finds all its buckets' ranges taken.
	n := max(min(2*uint64(runtime.GOMAXPROCS(0)), mostRanges, t.Blocks/2), 1)
	r := &Ranges{
		table:  t,
		scale:  math.MaxUint64 / t.Blocks * n,
		firsts: make([]uint64, n+1),
		locks:  make([]paddedMutex, n),
	}
	for i := uint64(1); i < n; i++ {
		r.firsts[i] = r.firstHashOf(i)
	}
	return r
}

// firstHashOf finds the least hash of range i, which is not the first, by binary search.
func (r *Ranges) firstHashOf(i uint64) uint64 {
	var before uint64
	for step := uint64(1) << 63; step > 0; step /= 2 {
		if rangeOf(before+step, r.table.Blocks, r.scale) < i {
			before += step
		}
	}
	return before + 1
}

// rangeOf returns the index of the range that holds a hash's block.
func rangeOf(hash, blocks, scale uint64) uint64 {
	block, _ := bits.Mul64(hash, blocks)
	i, _ := bits.Mul64(block, scale)
	return i
}

// Add adds hashes, now or by Flush, from any goroutine. The results of all calls,
// and of Flush, sum to at most the number of distinct keys that were new.
func (r *Ranges) Add(hashes []uint64) (fresh int) {
	s := r.take()
	defer r.put(s)
	s.add(hashes)
	return s.takeFresh()
}

// Flush adds what is left, once every Add has returned.
func (r *Ranges) Flush() (fresh int) {
	for _, s := range r.idle {
		s.flush()
		fresh += s.takeFresh()
	}
	return fresh
}

func (r *Ranges) take() *sorter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.idle); n > 0 {
		s := r.idle[n-1]
		r.idle = r.idle[:n-1]
		return s
	}
	return r.newSorter()
}

func (r *Ranges) put(s *sorter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, s)
}

// sorter is one goroutine's buckets.
type sorter struct {
	*Ranges
	buckets []uint64
	ends    [mostRanges]uint32 // of each bucket's hashes, in buckets
	changed int                // how many adds have changed a block since takeFresh
	later   Window             // the hashes of the keys' later blocks
	added   [bucketSize]bool   // space for the kernel's results, which are not used
}

func (r *Ranges) newSorter() *sorter {
	s := &sorter{Ranges: r, buckets: make([]uint64, len(r.locks)*bucketSize)}
	for i := range r.locks {
		s.ends[i] = uint32(i * bucketSize)
	}
	return s
}

// takeFresh turns changed blocks into keys, each of which changes at most Lines.
func (s *sorter) takeFresh() int {
	fresh := s.changed / s.table.Lines
	s.changed %= s.table.Lines
	return fresh
}

func (s *sorter) add(all []uint64) {
	for ; len(all) > 0; all = all[min(len(all), sortedAtOnce):] {
		hashes := all[:min(len(all), sortedAtOnce)]
		for block := range s.table.Lines {
			if block > 0 {
				NextLines(s.later[:], hashes)
				hashes = s.later[:len(hashes)]
			}
			s.sort(hashes)
			s.addBuckets(bucketEnough, bucketSize-sortedAtOnce)
		}
	}
}

func (s *sorter) sort(hashes []uint64) {
	blocks, scale, buckets := s.table.Blocks, s.scale, s.buckets
	for _, hash := range hashes[s.sortGroups(hashes):] {
		end := &s.ends[rangeOf(hash, blocks, scale)%mostRanges]
		buckets[*end] = hash
		*end++
	}
}

// addBuckets adds each bucket that has enough hashes, if its range is free. For a bucket with
// too many, it waits for the range.
func (s *sorter) addBuckets(enough, tooMany int) {
	for i := range s.locks {
		bucket := s.buckets[i*bucketSize : s.ends[i]]
		lock := &s.locks[i]
		if len(bucket) >= tooMany {
			lock.Lock()
		} else if len(bucket) < enough || !lock.TryLock() {
			continue
		}
		s.changed += asm.AddIfAbsentBatch(s.table.blocks(), 1, bucket, s.added[:])
		lock.Unlock()
		s.ends[i] = uint32(i * bucketSize)
	}
}

// flush empties every bucket. It takes the free ranges first, so that it waits less.
func (s *sorter) flush() {
	s.addBuckets(1, bucketSize)
	s.addBuckets(1, 1)
}

// keysPerTurn is how many keys a goroutine takes at a time, so that a core that is
// busy elsewhere holds nobody up. Fewer are not worth waking it for.
const keysPerTurn = 1 << 15

// AddParallel is AddBatch on every core.
func (f *Filter[K]) AddParallel(keys []K) {
	workers := min(runtime.GOMAXPROCS(0), len(keys)/keysPerTurn)
	if workers < 2 || f.Table == nil || f.Table.Blocks <= mem.CachedBlocks {
		f.AddBatch(keys)
		return
	}
	var (
		ranges  = NewRanges(f.Table)
		taken   atomic.Int64
		working sync.WaitGroup
	)
	for range workers {
		working.Go(func() {
			var window Window
			s := ranges.newSorter()
			defer s.flush()
			for {
				from := int(min(taken.Add(keysPerTurn)-keysPerTurn, int64(len(keys))))
				if from == len(keys) {
					return
				}
				for turn := keys[from:min(len(keys), from+keysPerTurn)]; len(turn) > 0; {
					hashes := f.Stage(&window, turn, nil)
					s.add(hashes)
					turn = turn[len(hashes):]
				}
			}
		})
	}
	working.Wait()
}
