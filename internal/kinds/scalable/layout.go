package scalable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

const (
	// Doubling is the usual expansion.
	Doubling = 2
	// MaxExpansion is the largest one.
	MaxExpansion = 1 << 15
	// MaxLayers is only within reach of filters whose layers are all one size.
	MaxLayers = 2048

	// maxKeys bounds the part of the rate that is kept for hash collisions.
	maxKeys = 1 << 40
)

// ErrFull reports a filter that cannot take another key and keep its rate.
var ErrFull = errors.New("the filter is full")

// Layout is all there is to a filter but its hashing and its bits.
type Layout struct {
	Rate      float64 // of the whole filter, however far it grows
	Expansion uint64  // a layer's capacity over the one before; 0 if it never grows
	Layers    []Layer // oldest first
}

// Layer describes one layer.
type Layer struct {
	core.Shape
	Count uint64
}

// Size returns the bytes of the layer's bits.
func (l Layer) Size() uint64 { return l.Blocks * core.BlockSize }

// Plan returns the layout of an empty filter.
func Plan(capacity uint64, rate float64, expansion uint64) (Layout, error) {
	layout := Layout{Rate: rate, Expansion: expansion}
	shape, err := core.Plan(capacity, rate)
	first := Layer{Shape: shape}
	if err == nil && expansion > 0 {
		first, err = layout.plan(capacity)
	}
	if err != nil {
		return Layout{}, err
	}
	layout.Layers = []Layer{first}
	return layout, nil
}

// Next returns the layer that would follow the last.
func (l Layout) Next() (Layer, error) {
	switch {
	case l.Expansion == 0:
		return Layer{}, ErrFull
	case len(l.Layers) == MaxLayers:
		return Layer{}, fmt.Errorf("%w: it has %d layers", ErrFull, MaxLayers)
	}
	space := l.keyLimit() - min(l.keyLimit(), l.Capacity())
	last := min(l.Layers[len(l.Layers)-1].Capacity, maxKeys)
	return l.plan(max(1, min(space, last*l.Expansion)))
}

// keyLimit is how many keys the filter can ever hold. All layers share one
// 64-bit hash, so each key adds 2^-64 to the rate, which may cost half of it.
func (l Layout) keyLimit() uint64 { return uint64(min(maxKeys, l.Rate/2*0x1p64)) }

// plan gives layer i the share 4/((i+4)(i+5)) of the rate. The shares sum to 1
// like a geometric series but shrink more slowly, which keeps the late layers lean.
func (l Layout) plan(capacity uint64) (Layer, error) {
	if l.Capacity()+capacity > l.keyLimit() {
		return Layer{}, fmt.Errorf("%w: a scalable filter holds at most %d keys at rate %g",
			ErrFull, l.keyLimit(), l.Rate)
	}
	i := float64(len(l.Layers))
	budget := l.Rate - float64(l.keyLimit())/0x1p64
	shape, err := core.PlanLayer(capacity, budget*4/((i+4)*(i+5)))
	return Layer{Shape: shape}, err
}

func (l Layout) sum(of func(Layer) uint64) (total uint64) {
	for _, layer := range l.Layers {
		total += of(layer)
	}
	return total
}

// Capacity returns the keys that fit in the present layers.
func (l Layout) Capacity() uint64 { return l.sum(func(l Layer) uint64 { return l.Capacity }) }

// Count returns the keys that were new when added.
func (l Layout) Count() uint64 { return l.sum(func(l Layer) uint64 { return l.Count }) }

// Size returns the bytes of all bits.
func (l Layout) Size() uint64 { return l.sum(Layer.Size) }

// A stored layout is little-endian 64-bit words: two, then five for each layer.
const (
	headBytes  = 2 * 8
	layerBytes = 5 * 8
)

// Append appends the stored form.
func (l Layout) Append(dst []byte) []byte {
	words := []uint64{math.Float64bits(l.Rate), l.Expansion}
	for _, layer := range l.Layers {
		words = append(words,
			layer.Blocks, uint64(layer.Lines), layer.Capacity, math.Float64bits(layer.Rate), layer.Count)
	}
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// ParseLayout reads the stored form. Its totals cannot overflow.
func ParseLayout(stored []byte) (Layout, error) {
	count := (len(stored) - headBytes) / layerBytes
	if count < 1 || count > MaxLayers || len(stored) != headBytes+count*layerBytes {
		return Layout{}, fmt.Errorf("%w: a list of layers of %d bytes", file.ErrMalformed, len(stored))
	}
	next := func() uint64 {
		word := binary.LittleEndian.Uint64(stored)
		stored = stored[8:]
		return word
	}
	l := Layout{Rate: math.Float64frombits(next()), Expansion: next()}
	if !isRate(l.Rate) || l.Expansion > MaxExpansion {
		return Layout{}, fmt.Errorf("%w: rate %g, expansion %d", file.ErrMalformed, l.Rate, l.Expansion)
	}
	const sane = 1 << 44 // far above any real layer, and low enough to sum
	for i := range count {
		blocks := next()
		lines := next()
		capacity := next()
		rate := math.Float64frombits(next())
		keys := next()
		inRange := min(blocks, lines, capacity) > 0 && max(blocks, capacity, keys) <= sane && lines <= core.MaxLines
		if !inRange || !isRate(rate) {
			return Layout{}, fmt.Errorf("%w: layer %d has an impossible shape", file.ErrMalformed, i)
		}
		shape := core.Shape{Blocks: blocks, Lines: int(lines), Capacity: capacity, Rate: rate}
		l.Layers = append(l.Layers, Layer{Shape: shape, Count: keys})
	}
	return l, nil
}

func isRate(rate float64) bool { return rate > 0 && rate < 1 }
