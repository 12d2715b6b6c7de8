package redisbloom

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// Errors of ParseHeader.
var (
	ErrNoHeader = errors.New("this is not the first chunk of a dump from RedisBloom or Bloomline")
	ErrOld      = errors.New("the dump is of an old RedisBloom filter, " +
		"with 32-bit hashes or a size rounded to a power of two, " +
		"which cannot be read: add the original items again")
	ErrSeeded = errors.New("the dump is of a RedisBloom filter with a seed of its own, " +
		"which cannot be read: add the original items again")
)

// The bits of a header's options.
const (
	unrounded  = 1
	sizeInBits = 2
	wideHash   = 4
	nonScaling = 8
	seeded     = 1 << 31 // a seed follows the layers

	knownOptions = unrounded | sizeInBits | wideHash | nonScaling | seeded
)

// Bounds that no real filter nears. They keep sums from overflowing, and a lookup short.
const (
	maxAmount = 1 << 44
	maxHashes = 1100 // the least positive double needs 1,075
)

// storedHead and Layer are as a dump holds them, with no padding.
type storedHead struct {
	Items                      uint64
	Layers, Options, Expansion uint32
}

// Layer is one classic Bloom filter.
type Layer struct {
	Bytes, Bits, Items uint64
	Rate, BitsPerItem  float64
	Hashes             uint32
	Capacity           uint64
	Log2               uint8
}

func (l *Layer) valid() bool {
	return max(l.Bytes, l.Items, l.Capacity) <= maxAmount && l.Capacity > 0 &&
		l.Bits > 0 && l.Bits <= 8*l.Bytes &&
		l.Hashes > 0 && l.Hashes <= maxHashes &&
		l.Rate > 0 && l.Rate < 1
}

// Header is the first chunk of a dump.
type Header struct {
	Layers                 []Layer // oldest first
	Expansion              uint64  // 0 if the filter does not scale
	Bytes, Items, Capacity uint64  // of all layers

	Stored []byte // the chunk itself
}

// ParseHeader reads the chunk that comes with cursor 1.
func ParseHeader(stored []byte) (*Header, error) {
	var head storedHead
	n, err := binary.Decode(stored, le, &head)
	if err != nil || head.Layers == 0 || head.Layers > scalable.MaxLayers {
		return nil, ErrNoHeader
	}
	h := &Header{Layers: make([]Layer, head.Layers), Stored: bytes.Clone(stored)}
	more, err := binary.Decode(stored[n:], le, h.Layers)
	if err != nil {
		return nil, ErrNoHeader
	}
	seed := stored[n+more:]
	seedSize := 0
	if head.Options&seeded != 0 {
		seedSize = 8
	}
	switch {
	case len(seed) != seedSize, head.Options&^knownOptions != 0:
		return nil, ErrNoHeader
	case head.Options&wideHash == 0, slices.ContainsFunc(h.Layers, func(l Layer) bool { return l.Log2 > 0 }):
		return nil, ErrOld
	case len(seed) > 0 && le.Uint64(seed) != multiplier:
		return nil, ErrSeeded
	}
	for _, l := range h.Layers {
		if !l.valid() {
			return nil, ErrNoHeader
		}
		h.Bytes += l.Bytes
		h.Items += l.Items
		h.Capacity += l.Capacity
	}
	if h.Items != head.Items {
		return nil, ErrNoHeader
	}
	if head.Options&nonScaling == 0 {
		h.Expansion = min(uint64(head.Expansion), scalable.MaxExpansion)
	}
	return h, nil
}

// Place checks that a chunk of size bytes is the next one, after loaded bytes of the layers
// have arrived. A chunk's cursor is one more than the offset at which it ends.
func (h *Header) Place(loaded uint64, cursor int64, size int) error {
	var end uint64 // of the layer that it must lie in
	for _, l := range h.Layers {
		end += l.Bytes
		if end > loaded {
			break
		}
	}
	switch wanted := int64(loaded) + int64(size) + 1; {
	case cursor > wanted:
		return fmt.Errorf("a chunk is missing: %d bytes of the dump have come, and this one starts at %d",
			loaded, cursor-int64(size)-1)
	case cursor < wanted:
		return fmt.Errorf("a chunk is repeated or altered: %d bytes of the dump have come, "+
			"and this one has %d that end at cursor %d", loaded, size, cursor)
	case size == 0 || loaded+uint64(size) > end:
		return errors.New("the chunk does not fit the layers of the dump's first chunk")
	}
	return nil
}

// Continues reports whether h can be the earlier filter after more adds.
func (h *Header) Continues(earlier *Header) bool {
	if len(h.Layers) < len(earlier.Layers) {
		return false
	}
	return slices.EqualFunc(h.Layers[:len(earlier.Layers)], earlier.Layers, func(now, then Layer) bool {
		return now.Bits == then.Bits && now.Hashes == then.Hashes && now.Items >= then.Items
	})
}

// Rate returns the rate that the filter was reserved with.
func (h *Header) Rate() float64 {
	if h.Expansion == 0 {
		return h.Layers[0].Rate
	}
	return min(2*h.Layers[0].Rate, 0.99)
}

// Full reports whether RedisBloom would refuse another item.
func (h *Header) Full() bool { return h.Expansion == 0 && h.Items >= h.Capacity }

// Above plans the filter that takes later adds. It has the capacity that RedisBloom's
// had left, and the part of the rate that its layers have not used.
func (h *Header) Above() (scalable.Layout, error) {
	capacity := h.Capacity - min(h.Capacity, h.Items)
	if h.Expansion > 0 {
		capacity = max(capacity, h.Layers[len(h.Layers)-1].Capacity/4) // or it would soon have many small layers
	}
	rate := h.Rate()
	for _, l := range h.Layers {
		shareSet := -math.Expm1(-float64(l.Hashes) * float64(l.Items) / float64(l.Bits))
		rate -= math.Pow(shareSet, float64(l.Hashes))
	}
	// RedisBloom has 128 bits of hash, so it accepts rates that our 64 cannot keep as a
	// filter grows. Double such a rate until it can be planned.
	rate = max(rate, h.Rate()/64, float64(h.Capacity)*0x1p-58)
	for {
		layout, err := scalable.Plan(max(1, capacity), rate, h.Expansion)
		if err == nil || rate > 1e-6 {
			return layout, err
		}
		rate *= 2
	}
}
