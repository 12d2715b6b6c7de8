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

// op is a record's operation. A record is one byte that holds the operation and the database,
// the length of a name in two bytes, the name, and a body. The numbers are part of the format.
type op uint8

const (
	opCreate   op = 1  // makes or replaces a filter, with no bit set
	opAdd      op = 2  // adds hashes
	opPiece    op = 3  // stores a piece of the bits
	opExpire   op = 4  // sets the expiry
	opRename   op = 5  // moves a filter to the name in the body
	opDelete   op = 6  // deletes a filter
	opClearAll op = 7  // deletes the filters of every database
	opClear    op = 8  // deletes the filters of one database
	opAwait    op = 9  // is opCreate for a filter that awaits RedisBloom's dump
	opSpan     op = 10 // stores bits from RedisBloom's dump
	opImported op = 11 // notes the file from which a name was imported

	opBits = 4
)

var (
	le           = binary.LittleEndian
	errMalformed = errors.New("it is malformed, or needs a later release")
)

// recordHead is the size of what comes before a record's name.
const recordHead = 3

// beginRecord starts a record in buf's memory.
func beginRecord[S string | []byte](buf []byte, o op, db uint8, name S) []byte {
	buf = append(buf[:0], byte(o)|db<<opBits)
	buf = le.AppendUint16(buf, uint16(len(name)))
	return append(buf, name...)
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
	hashingBytes = 10 // the key kind, the flags and the seed

	// The flags exclude each other, so they are values and not bits.
	flagIgnoreCase = 1
	flagBase       = 2
	flagDecodes    = 3 // a hex filter that has never taken a digest's text as it is written
)

func (d description) appendTo(dst []byte) []byte {
	var flags byte
	switch {
	case d.IgnoreCase:
		flags = flagIgnoreCase
	case d.base != nil:
		flags = flagBase
	case d.Lengths != 0:
		flags = flagDecodes
	}
	dst = append(dst, byte(d.Keys), flags)
	dst = le.AppendUint64(dst, d.Seed)
	if d.base != nil {
		dst = le.AppendUint32(dst, uint32(len(d.base.Stored)))
		dst = append(dst, d.base.Stored...)
	}
	return d.Append(dst)
}

func parseDescription(stored []byte) (d description, err error) {
	if len(stored) < hashingBytes+4 || stored[1] > flagDecodes {
		return d, errMalformed
	}
	flags := stored[1]
	d.Hashing = file.Hashing{
		Keys:       file.KeyKind(stored[0]),
		IgnoreCase: flags == flagIgnoreCase,
		Seed:       le.Uint64(stored[2:]),
	}
	if flags == flagDecodes && d.Keys == file.Hex {
		d.Lengths = file.AnyLength // Clients may add digests of any length.
	}
	rest := stored[hashingBytes:]
	if flags == flagBase {
		size := le.Uint32(rest)
		rest = rest[4:]
		if uint64(size) > uint64(len(rest)) || d.Keys != file.Text {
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
	if c.missingBytes > 0 {
		o = opAwait
	}
	buf = beginRecord(buf, o, c.db, c.name)
	buf = le.AppendUint64(buf, uint64(c.expiry))
	buf = le.AppendUint32(buf, uint32(c.missingPieces))
	if o == opAwait {
		buf = le.AppendUint64(buf, c.missingBytes)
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
	buf = beginRecord(buf, opPiece, db, name)
	buf = le.AppendUint32(buf, uint32(index))
	return append(buf, bits...)
}

// apply makes the change that a record holds.
func (s *Store) apply(record []byte) error {
	if len(record) < recordHead {
		return errMalformed
	}
	nameEnd := recordHead + int(le.Uint16(record[1:]))
	if len(record) < nameEnd {
		return errMalformed
	}
	o := op(record[0] % (1 << opBits))
	db := record[0] >> opBits
	name, body := record[recordHead:nameEnd], record[nameEnd:]

	e := s.keys.dbs[db].byName[string(name)]
	switch {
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
	c := creation{db: db, name: string(name)}
	c.expiry = int64(le.Uint64(body))
	c.missingPieces = int(le.Uint32(body[8:]))
	body = body[12:]
	if o == opAwait {
		c.missingBytes = le.Uint64(body)
		body = body[8:]
	}
	if c.description, err = parseDescription(body); err != nil {
		return err
	}
	if c.missingBytes > 0 && (c.base == nil || c.missingBytes > c.base.Bytes) {
		return errMalformed
	}
	s.prepareHeap(c.footprint().total) // A stored filter is made even if it does not fit.
	e, err := c.entry()
	if err != nil {
		return err
	}
	s.keys.put(e)
	return nil
}

// applyAdd inserts every hash, even one that the filter seems to have. A snapshot
// that was written during the add may hold its bits already, but never counts it.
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
