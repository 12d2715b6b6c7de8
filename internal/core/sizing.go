package core

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/file"
)

const (
	// BlockSize is the bytes in a block.
	BlockSize = 64
	// MaxLines is beyond what any rate that a 64-bit hash allows would take.
	MaxLines = 16
	// overhead is how much larger than a classic filter ours may be before a
	// key takes another block, which costs a present key another cache miss.
	overhead = 1.10
)

// ErrInvalid reports a capacity, rate or option that no filter can have.
var ErrInvalid = errors.New("no such filter can be made")

// Invalid is an error with its own message that errors.Is matches with ErrInvalid.
type Invalid string

func (e Invalid) Error() string { return string(e) }
func (Invalid) Unwrap() error   { return ErrInvalid }

// Shape is a filter's size, and what it was sized for.
type Shape struct {
	Blocks   uint64
	Lines    int // blocks that a key takes
	Capacity uint64
	Rate     float64
}

// Plan returns the shape that holds capacity keys at a false-positive rate.
func Plan(capacity uint64, rate float64) (Shape, error) {
	return plan(capacity, rate, collisionRate(float64(capacity)))
}

// PlanLayer is Plan for one of several filters that share a hash, whose owner
// allows for collisions once for them all.
func PlanLayer(capacity uint64, rate float64) (Shape, error) { return plan(capacity, rate, 0) }

// CapacityFor returns the most keys that Plan fits in so many bytes.
func CapacityFor(bytes uint64, rate float64) (uint64, error) {
	if _, err := Plan(1, rate); err != nil {
		return 0, err
	}
	var capacity uint64
	for step := uint64(1) << 62; step > 0; step /= 2 {
		if s, err := Plan(capacity+step, rate); err == nil && s.Blocks <= bytes/BlockSize {
			capacity += step
		}
	}
	if capacity == 0 {
		return 0, Invalid(fmt.Sprintf("%d bytes hold no key at a rate of %g", bytes, rate))
	}
	return capacity, nil
}

// plan picks the number of blocks that a key takes, and then the number of blocks in all.
// With n blocks a key, each block may pass an absent key at the nth root of the rate, and maxLoad
// says how many keys a block can then hold. It takes the smallest n that comes within overhead
// of a classic filter's size, or else the n that needs the least memory.
// collisions is the part of the rate that is used up by keys with equal hashes.
func plan(capacity uint64, rate, collisions float64) (Shape, error) {
	switch {
	case capacity == 0:
		return Shape{}, Invalid("the capacity must be at least 1")
	case !(rate > 0 && rate < 1):
		return Shape{}, Invalid(fmt.Sprintf("the false-positive rate must be between 0 and 1, not %g", rate))
	case rate <= collisions:
		const format = "a rate of %g is out of reach for %d keys: their 64-bit hashes alone collide at %.2g"
		return Shape{}, Invalid(fmt.Sprintf(format, rate, capacity, collisions))
	}
	classicBlocksPerKey := -math.Log(rate) / (math.Ln2 * math.Ln2) / (8 * BlockSize)
	s := Shape{Capacity: capacity, Rate: rate}
	blocksPerKey := math.Inf(1)
	for lines := 1; lines <= MaxLines && blocksPerKey > overhead*classicBlocksPerKey; lines++ {
		next := float64(lines) / maxLoad(math.Pow(rate-collisions, 1/float64(lines)))
		if next > blocksPerKey {
			break
		}
		s.Lines = lines
		blocksPerKey = next
	}
	blocks := math.Ceil(float64(capacity) * blocksPerKey)
	if blocks > file.MaxSize/BlockSize/2 {
		const format = "%d keys at a rate of %g take %.3g bytes, which is more than a filter can have"
		return Shape{}, Invalid(fmt.Sprintf(format, capacity, rate, blocks*BlockSize))
	}
	s.Blocks = uint64(blocks)
	return s, nil
}

// RateAt returns the false-positive rate that the model gives for so many keys.
func (s Shape) RateAt(keys float64) float64 {
	lines := float64(s.Lines)
	return min(1, math.Pow(blockRate(keys*lines/float64(s.Blocks)), lines)+collisionRate(keys))
}

func collisionRate(keys float64) float64 { return keys / (1 << 64) }

// blockRate is the chance that one block has all the bits of an absent key, when
// blocks hold load keys each on average. A block with i keys passes it with
// probability (1 - (63/64)^i)^8, and i is Poisson. Expanding the power turns the
// sum over i into eight terms, with a rounding error below 1e-13.
func blockRate(load float64) (rate float64) {
	binomial, spared := 1.0, 1.0
	for k := 1.0; k <= 8; k++ {
		binomial *= -(9 - k) / k
		spared *= 63.0 / 64
		rate += binomial * math.Expm1(load*(spared-1))
	}
	return max(rate, 0)
}

// maxLoad is the inverse of blockRate, rounded down. Its grid is far coarser than
// the ways in which CPUs round, so that they all arrive at the same shape.
func maxLoad(rate float64) (load float64) {
	if rate < 1e-9 {
		return 0 // lost in blockRate's rounding, and far from the best number of blocks a key
	}
	slot := &recentLoads[math.Float64bits(rate)>>44%uint64(len(recentLoads))]
	if known := slot.Load(); known != nil && known.fromRate <= rate && rate < known.toRate {
		return known.load
	}
	const grid = 1.0 / 4096
	for step := 1024.0; step >= grid; step /= 2 {
		if blockRate(load+step) <= rate {
			load += step
		}
	}
	slot.Store(&knownLoad{fromRate: blockRate(load), toRate: blockRate(load + grid), load: load})
	return load
}

// recentLoads spares a program that makes many small filters the search, which
// takes ten times as long as all the rest.
var recentLoads [61]atomic.Pointer[knownLoad]

// knownLoad is the result of maxLoad for every rate from fromRate up to, but not including, toRate.
type knownLoad struct{ fromRate, toRate, load float64 }

// Fill is what a filter's set bits say of its contents.
type Fill struct {
	// Count is the likeliest number of distinct keys.
	Count uint64
	// MinCount is six standard deviations fewer: there are surely that many.
	MinCount uint64
	// Rate is the false-positive rate at Count.
	Rate float64
}

// FillOf returns the Fill of a filter with so many bits set.
func (s Shape) FillOf(set uint64) Fill {
	blocks := float64(s.Blocks)
	bits := blocks * 8 * BlockSize
	keysAt := func(set float64) float64 {
		return math.Log1p(-set/bits) / math.Log1p(-8/bits) / float64(s.Lines)
	}
	ones := min(float64(set), bits-0.5)
	// With t keys for each bit of a word, set bits vary as in any occupancy
	// problem, and a little more since a block's words share their load.
	t := -math.Log1p(-ones / bits)
	deviation := 8 * math.Exp(-t) * math.Sqrt(blocks*(8*max(math.Expm1(t)-t, 0)+t*t/2))
	keys := keysAt(ones)
	fewestKeys := keysAt(max(ones-6*deviation-8, 0))
	return Fill{Count: uint64(math.Round(keys)), MinCount: uint64(fewestKeys), Rate: s.RateAt(keys)}
}
