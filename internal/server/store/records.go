package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// op starts a record, in one byte with the database, and a name follows. The numbers are stored, and
// docs/server.md gives the rest of each record.
type op uint8

const (
	opCreate   op = 1
	opAdd      op = 2
	opPiece    op = 3
	opExpire   op = 4
	opRename   op = 5
	opDelete   op = 6
	opClearAll op = 7
	opClear    op = 8
	opAwait    op = 9
	opSpan     op = 10
	opImported op = 11

	opBits = 4
)

var (
	le           = binary.LittleEndian
	errMalformed = errors.New("it is malformed, or needs a later release")
)

// recordHead is the operation and the name's length.
const recordHead = 3

// begin starts a record in buf's memory.
func begin[S string | []byte](buf []byte, o op, db uint8, name S) []byte {
	return append(le.AppendUint16(append(buf[:0], byte(o)|db<<opBits), uint16(len(name))), name...)
}

// description is a filter without its bits.
type description struct {
	file.Hashing
	base *redisbloom.Header // nil unless the filter came from RedisBloom
	scalable.Layout
}

// sizes returns the bytes of each run of bits: all of RedisBloom's, then each layer's.
func (d description) sizes() (sizes []uint64) {
	if d.base != nil {
		sizes = append(sizes, d.base.Bytes)
	}
	for _, layer := range d.Layers {
		sizes = append(sizes, layer.Size())
	}
	return sizes
}

const (
	hashingBytes = 10

	flagIgnoreCase = 1
	flagBase       = 2
	flagDecodes    = 3 // a hex filter that has never taken a digest's text as it is written
)

func (d description) appendTo(dst []byte) []byte {
	var flags byte
	if d.IgnoreCase {
		flags = flagIgnoreCase
	} else if d.base != nil {
		flags = flagBase
	} else if d.Lengths != 0 {
		flags = flagDecodes
	}
	dst = le.AppendUint64(append(dst, byte(d.Keys), flags), d.Seed)
	if d.base != nil {
		dst = append(le.AppendUint32(dst, uint32(len(d.base.Stored))), d.base.Stored...)
	}
	return d.Append(dst)
}

func parseDescription(stored []byte) (d description, err error) {
	if len(stored) < hashingBytes+4 || stored[1] > flagDecodes {
		return d, errMalformed
	}
	d.Hashing = file.Hashing{Keys: file.KeyKind(stored[0]), IgnoreCase: stored[1] == flagIgnoreCase, Seed: le.Uint64(stored[2:])}
	if stored[1] == flagDecodes && d.Keys == file.Hex {
		d.Lengths = file.AnyLength // Clients may add any.
	}
	rest := stored[hashingBytes:]
	if stored[1] == flagBase {
		size := le.Uint32(rest)
		if rest = rest[4:]; uint64(size) > uint64(len(rest)) || d.Keys != file.Text {
			return d, errMalformed
		}
		if d.base, err = redisbloom.ParseHeader(rest[:size]); err != nil {
			return d, err
		}
		rest = rest[size:]
	}
	d.Layout, err = scalable.ParseLayout(rest)
	return d, err
}

// creation is the record that makes an entry, with no bit set.
type creation struct {
	db     uint8
	name   string
	expiry int64
	lack
	description
}

func (c creation) record(buf []byte) []byte {
	o := opCreate
	if c.awaited > 0 {
		o = opAwait
	}
	buf = le.AppendUint32(le.AppendUint64(begin(buf, o, c.db, c.name), uint64(c.expiry)), uint32(c.missing))
	if o == opAwait {
		buf = le.AppendUint64(buf, c.awaited)
	}
	return c.appendTo(buf)
}

func (c creation) entry() (*entry, error) {
	e := &entry{db: c.db, name: c.name, lack: c.lack, expiry: c.expiry, memory: c.footprint()}
	var err error
	if e.filter, err = scalable.Blank(c.Hashing, c.Layout); err != nil {
		return nil, err
	}
	if c.base != nil {
		if e.base, err = redisbloom.NewBase(c.base); err != nil {
			return nil, err
		}
	}
	e.keyed, err = newKeyed(e.asStore(), c.Hashing)
	return e, err
}

func pieceRecord[S string | []byte](buf []byte, db uint8, name S, index int, bits []byte) []byte {
	return append(le.AppendUint32(begin(buf, opPiece, db, name), uint32(index)), bits...)
}

// apply makes the change that a record holds.
func (s *Store) apply(record []byte) error {
	if len(record) < recordHead || len(record)-recordHead < int(le.Uint16(record[1:])) {
		return errMalformed
	}
	end := recordHead + int(le.Uint16(record[1:]))
	o, db, name, body := op(record[0]%(1<<opBits)), record[0]>>opBits, record[recordHead:end], record[end:]
	switch e := s.keys.dbs[db].byName[string(name)]; {
	case (o == opCreate || o == opAwait) && len(body) > 20:
		return s.applyCreate(o, db, name, body)
	case o == opClearAll:
		s.keys.clear(0, Databases-1)
	case o == opClear:
		s.keys.clear(db, db)
	case o == opImported:
		s.imported[string(name)] = string(body)
	case e == nil:
		return fmt.Errorf("it changes %q, which does not exist", name)
	case o == opAdd && len(body)%8 == 0:
		return s.applyAdd(e, body)
	case o == opPiece && len(body) > 4:
		return e.setPiece(int(le.Uint32(body)), body[4:])
	case o == opSpan && len(body) > 8:
		return e.setSpan(le.Uint64(body), body[8:])
	case o == opExpire && len(body) == 8:
		s.keys.take(e)
		e.expiry = int64(le.Uint64(body))
		s.keys.put(e)
	case o == opRename:
		s.keys.take(e)
		e.name = string(body)
		s.keys.put(e)
	case o == opDelete:
		s.keys.remove(e)
	default:
		return errMalformed
	}
	return nil
}

func (s *Store) applyCreate(o op, db uint8, name, body []byte) (err error) {
	c := creation{db: db, name: string(name), expiry: int64(le.Uint64(body)), lack: lack{missing: int(le.Uint32(body[8:]))}}
	if body = body[12:]; o == opAwait {
		c.awaited, body = le.Uint64(body), body[8:]
	}
	if c.description, err = parseDescription(body); err != nil {
		return err
	} else if c.awaited > 0 && (c.base == nil || c.awaited > c.base.Bytes) {
		return errMalformed
	}
	s.makeWay(c.footprint().total)
	e, err := c.entry()
	if err == nil {
		s.keys.put(e)
	}
	return err
}

// applyAdd does not look for the hashes first. A snapshot may hold their bits
// already, but never their count.
func (s *Store) applyAdd(e *entry, body []byte) error {
	var hashes [512]uint64
	layersBefore := e.filter.Len()
	for part := range slices.Chunk(body, 8*len(hashes)) {
		for i := range len(part) / 8 {
			hashes[i] = le.Uint64(part[8*i:])
		}
		if err := e.filter.Insert(hashes[:len(part)/8]); err != nil {
			return err
		}
	}
	if e.filter.Len() != layersBefore {
		s.keys.remeasure(e)
	}
	return nil
}
