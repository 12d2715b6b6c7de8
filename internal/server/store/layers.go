package store

import (
	"bytes"
	"slices"

	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// layers is a filter's bits: a scalable filter, which may stand on read-only layers from RedisBloom.
type layers struct {
	base   *redisbloom.Base // nil unless the filter came from RedisBloom
	filter *scalable.Filter // takes the adds
}

func (l layers) describe() description {
	d := description{Hashing: l.filter.Hashing(), Layout: l.filter.Layout()}
	if l.base != nil {
		d.base = l.base.Header
	}
	return d
}

// asStore returns the layers as the kind of filter that they make.
func (l layers) asStore() kind.Store {
	if l.base == nil {
		return l.filter
	}
	return &redisbloom.Filter{Base: l.base, Later: l.filter}
}

func (l layers) info() Info {
	layout := l.filter.Layout()
	info := Info{
		Capacity:  layout.Capacity(),
		Size:      layout.Size(),
		Layers:    uint64(len(layout.Layers)),
		Count:     layout.Count(),
		Expansion: layout.Expansion,
	}
	if l.base == nil {
		return info
	}
	if info.Count == 0 {
		info.Layers = 0 // Until the first add, everything but the size is as RedisBloom reported it.
	}
	info.Capacity = l.base.CapacityWith(layout)
	info.Size += l.base.Bytes
	info.Layers += uint64(len(l.base.Layers))
	info.Count += l.base.Items
	return info
}

// hasAdds reports whether our layers hold anything. It looks at the bits and not at
// the count, because a dump taken during adds may have items that its count missed.
func (l layers) hasAdds() bool {
	for _, table := range l.filter.Tables() {
		for piece := range slices.Chunk(table.Bytes(), pieceSize) {
			if !isEmpty(piece) {
				return true
			}
		}
	}
	return false
}

// pieceSize is the size of the pieces into which dumps and records cut each layer's bits.
// It is part of both formats.
const pieceSize = 1 << 20

func piecesIn(size uint64) int { return int((size + pieceSize - 1) / pieceSize) }

func (d description) pieces() (n int) {
	for _, size := range d.sizes() {
		n += piecesIn(size)
	}
	return n
}

// runs yields the runs of bits that description.sizes measures.
func (l layers) runs(yield func([]byte) bool) {
	if l.base != nil && !yield(l.base.Bits()) {
		return
	}
	for i := range l.filter.Len() {
		if !yield(l.filter.Table(i).Bytes()) {
			return
		}
	}
}

// piece returns one piece of the bits, without copying it, or nil if there is no such piece.
func (l layers) piece(index int) []byte {
	for bits := range l.runs {
		n := piecesIn(uint64(len(bits)))
		if index >= 0 && index < n {
			bits = bits[index*pieceSize:]
			return bits[:min(len(bits), pieceSize)]
		}
		index -= n
	}
	return nil
}

var emptyPiece [pieceSize]byte

func isEmpty(piece []byte) bool { return bytes.Equal(piece, emptyPiece[:len(piece)]) }

// setPiece stores one piece of a dump of ours. Pieces come in order, so only later ones can still be missing.
func (e *entry) setPiece(index int, bits []byte) error {
	place := e.piece(index)
	if len(place) != len(bits) {
		return errMalformed
	}
	copy(place, bits)
	if e.missingPieces > 0 {
		e.missingPieces = min(e.missingPieces, e.describe().pieces()-index-1)
	}
	return nil
}

// setSpan stores bits from RedisBloom's dump, whose chunks may begin and end at any byte.
func (e *entry) setSpan(at uint64, bits []byte) error {
	if e.base == nil || at > e.base.Bytes || uint64(len(bits)) > e.base.Bytes-at {
		return errMalformed
	}
	copy(e.base.Bits()[at:], bits)
	e.missingBytes = min(e.missingBytes, e.base.Bytes-at-uint64(len(bits)))
	return nil
}
