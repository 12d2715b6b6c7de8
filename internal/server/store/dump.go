package store

import (
	"errors"

	"github.com/zeebo/xxh3"
)

// A dump is a sequence of chunks, one for each call of BF.SCANDUMP. A chunk is dumpMagic, the
// chunk's number, the filter's seed, a body and a checksum. The body of chunk 0 is the
// filter's description, and that of chunk i is piece i-1 of its bits.
const (
	dumpMagic = "BLMDUMP\x01"
	chunkHead = len(dumpMagic) + 4 + 8
)

// The server keeps no state for a dump: it is all in the cursor. From the highest bits down,
// a cursor holds the next chunk's number, the number of layers when the dump began, and a tag
// that identifies the filter. It stays below 2^53, so that JavaScript clients keep it exact.
const (
	tagBits    = 16
	layersBits = 12
)

var errCursor = errors.New(
	"the cursor is not one of this filter's; after a replacement or a restart, start again from 0")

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
	number := cursor >> (tagBits + layersBits)
	layerCount := int((cursor >> tagBits) % (1 << layersBits))
	if cursor%(1<<tagBits) != tag || cursor < 0 || layerCount < 1 || layerCount > len(what.Layers) {
		return 0, nil, errCursor
	}
	what.Layers = what.Layers[:layerCount] // Later layers hold only later items.
	if number > int64(what.pieces()) {
		return 0, nil, nil
	}

	chunk = le.AppendUint32([]byte(dumpMagic), uint32(number))
	chunk = le.AppendUint64(chunk, what.Seed)
	if number == 0 {
		chunk = what.appendTo(chunk)
	} else {
		err = src.guard(func() error {
			chunk = append(chunk, bits.piece(int(number-1))...)
			return nil
		})
	}
	if err != nil {
		return 0, nil, err
	}
	chunk = le.AppendUint64(chunk, xxh3.Hash(chunk))
	return cursor + 1<<(tagBits+layersBits), chunk, nil
}
