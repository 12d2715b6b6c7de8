package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
)

var errDamaged = errors.New("the chunk is damaged")

// chunk is part of a dump. Ours carry their own place in the dump. RedisBloom's have only their cursor.
type chunk struct {
	ours   bool // It comes from Bloomline, and not from RedisBloom.
	first  bool // It describes the filter, and holds no bits.
	index  int  // which piece it holds, if it is ours
	seed   uint64
	cursor int64
	body   []byte
}

func parseChunk(cursor int64, data []byte) (chunk, error) {
	if !bytes.HasPrefix(data, []byte(dumpMagic)) {
		return chunk{first: cursor == 1, cursor: cursor, body: data}, nil
	}
	end := len(data) - 8
	if end < chunkHead || xxh3.Hash(data[:end]) != le.Uint64(data[end:]) {
		return chunk{}, errDamaged
	}
	number := le.Uint32(data[len(dumpMagic):])
	return chunk{
		ours:  true,
		first: number == 0,
		index: int(number - 1),
		seed:  le.Uint64(data[len(dumpMagic)+4:]),
		body:  data[chunkHead:end],
	}, nil
}

// describe reads a first chunk.
func (c chunk) describe() (description, lack, error) {
	if c.ours {
		what, err := parseDescription(c.body)
		if err != nil {
			return what, lack{}, errDamaged
		}
		return what, lack{missingPieces: what.pieces()}, nil
	}
	header, err := redisbloom.ParseHeader(c.body)
	if err != nil {
		return description{}, lack{}, err
	}
	what, err := describeAbove(header)
	return what, lack{missingBytes: header.Bytes}, err
}

// describeAbove describes a filter made of RedisBloom's layers and an empty one of ours above them.
func describeAbove(base *redisbloom.Header) (description, error) {
	hashing, err := core.NewHashing[[]byte](nil)
	if err != nil {
		return description{}, err
	}
	layout, err := base.Above()
	return description{Hashing: hashing, base: base, Layout: layout}, err
}

// checkChunk returns an error unless a chunk after the first fits the filter that is loading.
func (e *entry) checkChunk(c chunk) error {
	wantsOurs := e.missingBytes == 0
	switch {
	case c.ours != wantsOurs, c.ours && c.seed != e.filter.Hashing().Seed:
		return errors.New("the chunk is from another filter's dump")
	case !c.ours:
		return e.base.Place(e.base.Bytes-e.missingBytes, c.cursor, len(c.body))
	}
	// An earlier chunk may come again: clients repeat a command that timed out.
	if wanted := e.describe().pieces() - e.missingPieces; c.index > wanted {
		return fmt.Errorf("chunk %d came before chunk %d", c.index+1, wanted+1)
	}
	if len(c.body) == 0 || len(e.piece(c.index)) != len(c.body) {
		return errDamaged
	}
	return nil
}

// Load takes the chunks of a dump, ours or RedisBloom's, in order. Until the
// last, the filter answers with ErrLoading.
func (d DB) Load(name []byte, cursor int64, data []byte) error {
	c, err := parseChunk(cursor, data)
	if err != nil {
		return err
	}
	e := d.live(name)
	switch {
	case e != nil && !e.loading():
		return ErrExists
	case e != nil && c.first && !c.ours:
		return errors.New("the first chunk is repeated; to start again, DEL the name")
	case c.first:
		what, lacking, err := c.describe()
		if err != nil {
			return err
		}
		return d.create(name, what, lacking)
	case e == nil:
		return fmt.Errorf("%w: load the dump's first chunk first", ErrNotFound)
	}
	if err := e.checkChunk(c); err != nil {
		return err
	}
	if c.ours {
		return d.commit(pieceRecord(d.record, d.index, name, c.index, c.body))
	}
	return d.loadSpans(name, e.base.Bytes-e.missingBytes, c.body)
}

// loadSpans stores a chunk of RedisBloom's, which may be too long for one record. It stores all of it or none.
func (d DB) loadSpans(name []byte, at uint64, bits []byte) error {
	var refused error
	err := d.Atomically(ReservationToChange([][]byte{name, bits}), func() {
		for span := range slices.Chunk(bits, pieceSize) {
			record := le.AppendUint64(d.beginRecord(opSpan, name), at)
			refused = d.commit(append(record, span...))
			if refused != nil {
				return
			}
			at += uint64(len(span))
		}
	})
	return cmp.Or(refused, err)
}
