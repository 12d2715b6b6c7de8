package store

import (
	"errors"

	"github.com/zeebo/xxh3"
)

// A chunk is dumpMagic, its number, the filter's seed, a body and a checksum.
// Chunk 0 holds the description, and chunk i the piece i-1.
const (
	dumpMagic = "BLMDUMP\x01"
	chunkHead = len(dumpMagic) + 4 + 8
)

// A cursor packs the next chunk's number, the layers that the dump began with,
// and a tag of its source. It stays below 2^53, for JavaScript's sake.
const (
	tagBits    = 16
	layersBits = 12
)

var errCursor = errors.New("the cursor is not one of this filter's; after a replacement or a restart, start again from 0")

// Dump returns the chunk at a cursor and the next cursor; both are empty at the
// end. The dump holds every item that was added before cursor 0 was asked for.
func (d DB) Dump(name []byte, cursor int64) (next int64, chunk []byte, err error) {
	src, err := d.readable(name)
	if err != nil {
		return 0, nil, err
	}
	bits, serial, err := src.dumped()
	if err != nil {
		return 0, nil, err
	}
	what := bits.describe()
	tag := int64((what.Seed + serial) % (1 << tagBits))
	if cursor == 0 {
		cursor = int64(len(what.Layers))<<tagBits | tag
	}
	number, layerCount := cursor>>(tagBits+layersBits), int(cursor>>tagBits%(1<<layersBits))
	if cursor%(1<<tagBits) != tag || cursor < 0 || layerCount < 1 || layerCount > len(what.Layers) {
		return 0, nil, errCursor
	}
	if what.Layers = what.Layers[:layerCount]; number > int64(what.pieces()) {
		return 0, nil, nil
	}
	chunk = le.AppendUint64(le.AppendUint32([]byte(dumpMagic), uint32(number)), what.Seed)
	if number == 0 {
		chunk = what.appendTo(chunk)
	} else if err := src.guard(func() error { chunk = append(chunk, bits.piece(int(number-1))...); return nil }); err != nil {
		return 0, nil, err
	}
	return cursor + 1<<(tagBits+layersBits), le.AppendUint64(chunk, xxh3.Hash(chunk)), nil
}
