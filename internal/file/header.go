// Package file is the one container in which every kind of filter is stored:
//
//	| header, 64 bytes | the sections' sizes | section | section | ... | trailer, 8 bytes |
//
// Each section starts on a multiple of 64 bytes, so a mapped file can be used as it is. What
// the sections mean is up to the file's kind. The header holds its own checksum and that of
// the table of sizes. Those two parts are called the prefix.
//
// A file is either sealed or live. The trailer of a sealed file is the checksum of all that
// comes before it. While processes add to a file in place, it is live: the trailer is a fixed
// mark, and the last writer to leave seals it again.
//
// Package disk has the locks and the atomic replacement. docs/format.md describes the bytes.
package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	magic       = "\x89BLOOM\r\n"
	version     = 2 // the highest that this release reads
	headerSize  = 64
	alignment   = 64
	trailerSize = 8
	// MaxSize bounds a file, so that sums of sizes cannot overflow.
	MaxSize = 1 << 56

	flagIgnoreCase = 1
)

// Where the header's fields begin.
const (
	atVersion       = 8
	atKind          = 10
	atKeys          = 11
	atFlags         = 12
	atLines         = 13
	atSections      = 14
	atSeed          = 16
	atCapacity      = 24
	atRate          = 32
	atCount         = 40
	atTableChecksum = 48
	atChecksum      = 56
)

var le = binary.LittleEndian

// Hashing is all that decides a key's hash, and what is known of the keys.
type Hashing struct {
	Keys       KeyKind
	IgnoreCase bool
	Lengths    Lengths
	Seed       uint64
}

// SameHashes reports whether every key has the same hash under both.
func (h Hashing) SameHashes(other Hashing) bool {
	return h.Keys == other.Keys && h.IgnoreCase == other.IgnoreCase && h.Seed == other.Seed
}

// Replaces returns ErrKeyKind if a file with this hashing cannot take the place of one with
// the old hashing, because callers that ask as they did before would miss keys.
func (h Hashing) Replaces(old Hashing) error {
	switch {
	case h.Keys != old.Keys:
		return fmt.Errorf("%w: its key kind is %s, and the old file's is %s", ErrKeyKind, h.Keys, old.Keys)
	case old.IgnoreCase && !h.IgnoreCase:
		return fmt.Errorf("%w: it does not ignore letter case, and the old file does", ErrKeyKind)
	}
	return nil
}

// Header describes a file's contents.
type Header struct {
	Kind Kind
	Hashing
	Lines    int
	Capacity uint64
	Rate     float64
	// Count is how many distinct keys the file is known to hold, at least.
	Count uint64
	// MinVersion is the format version that introduced the kind's layout, if that is above 1.
	// It is used only for writing.
	MinVersion uint16
}

// version returns the lowest format version that has a file's layout, so that an
// older release refuses only what it cannot read.
func (h Header) version() uint16 {
	if h.Lengths != 0 {
		return max(h.MinVersion, 2)
	}
	return max(h.MinVersion, 1)
}

// layout is what the start of a file says of the rest.
type layout struct {
	Header
	prefix []byte   // the header and the table, as stored
	sizes  []uint64 // of the sections
	size   uint64   // of the whole file
}

func aligned(size uint64) uint64 { return (size + alignment - 1) &^ (alignment - 1) }

func encodePrefix(h Header, sections []uint64) ([]byte, error) {
	if len(sections) > math.MaxUint16 || h.Lines < 0 || h.Lines > math.MaxUint8 {
		return nil, fmt.Errorf("%w: %d sections, %d lines", ErrMalformed, len(sections), h.Lines)
	}
	prefix := make([]byte, headerSize, headerSize+8*len(sections))
	for _, size := range sections {
		prefix = le.AppendUint64(prefix, size)
	}
	copy(prefix, magic)
	le.PutUint16(prefix[atVersion:], h.version())
	prefix[atKind] = byte(h.Kind)
	prefix[atKeys] = byte(h.Keys)
	prefix[atLines] = byte(h.Lines)
	prefix[atFlags] = byte(h.Lengths)
	if h.IgnoreCase {
		prefix[atFlags] |= flagIgnoreCase
	}
	le.PutUint16(prefix[atSections:], uint16(len(sections)))
	le.PutUint64(prefix[atSeed:], h.Seed)
	le.PutUint64(prefix[atCapacity:], h.Capacity)
	le.PutUint64(prefix[atRate:], math.Float64bits(h.Rate))
	le.PutUint64(prefix[atCount:], h.Count)
	le.PutUint64(prefix[atTableChecksum:], xxh3.Hash(prefix[headerSize:]))
	le.PutUint64(prefix[atChecksum:], xxh3.Hash(prefix[:atChecksum]))
	return prefix, nil
}

// prefixSize checks the header that data begins with, and returns its size
// together with the table's.
func prefixSize(data []byte) (int, error) {
	switch {
	case !strings.HasPrefix(magic, string(data[:min(len(data), len(magic))])):
		return 0, ErrMagic
	case len(data) < headerSize:
		return 0, ErrTruncated
	}
	stored := le.Uint16(data[atVersion:])
	keys := KeyKind(data[atKeys])
	hasUnknownFlags := keys != Hex && data[atFlags] > flagIgnoreCase // only digests record lengths there
	switch {
	case stored > version:
		return 0, fmt.Errorf("%w: format version %d, and this release reads up to %d", ErrVersion, stored, version)
	case le.Uint64(data[atChecksum:]) != xxh3.Hash(data[:atChecksum]):
		return 0, fmt.Errorf("%w of the header", ErrChecksum)
	case stored == 0 || keys > Hex || hasUnknownFlags:
		return 0, fmt.Errorf("%w: unknown version, flag or key kind", ErrMalformed)
	}
	return headerSize + 8*int(le.Uint16(data[atSections:])), nil
}

// readLayout reads a file's prefix from r, and no further.
func readLayout(r io.Reader) (layout, error) {
	prefix := make([]byte, headerSize, headerSize+alignment)
	n, readErr := io.ReadFull(r, prefix)
	size, err := prefixSize(prefix[:n])
	if errors.Is(err, ErrTruncated) {
		err = readError(readErr)
	}
	if err != nil {
		return layout{}, err
	}
	prefix = slices.Grow(prefix, size-headerSize)[:size]
	if _, err := io.ReadFull(r, prefix[headerSize:]); err != nil {
		return layout{}, readError(err)
	}
	return parseLayout(prefix)
}

// parseLayout decodes the prefix that data begins with. The result points into data.
func parseLayout(data []byte) (layout, error) {
	size, err := prefixSize(data)
	switch {
	case err != nil:
		return layout{}, err
	case len(data) < size:
		return layout{}, ErrTruncated
	}
	table := data[headerSize:size]
	if xxh3.Hash(table) != le.Uint64(data[atTableChecksum:]) {
		return layout{}, fmt.Errorf("%w of the section table", ErrChecksum)
	}
	l := layout{prefix: data[:size:size], Header: Header{
		Kind: Kind(data[atKind]),
		Hashing: Hashing{
			Keys:       KeyKind(data[atKeys]),
			IgnoreCase: data[atFlags]&flagIgnoreCase != 0,
			Lengths:    Lengths(data[atFlags] &^ flagIgnoreCase),
			Seed:       le.Uint64(data[atSeed:]),
		},
		Lines:    int(data[atLines]),
		Capacity: le.Uint64(data[atCapacity:]),
		Rate:     math.Float64frombits(le.Uint64(data[atRate:])),
		Count:    le.Uint64(data[atCount:]),
	}}
	l.size = aligned(uint64(len(l.prefix))) + trailerSize
	for ; len(table) > 0; table = table[8:] {
		size := le.Uint64(table)
		if size > MaxSize || l.size+size > MaxSize {
			return layout{}, fmt.Errorf("%w: it claims a section of %d bytes", ErrMalformed, size)
		}
		l.sizes = append(l.sizes, size)
		l.size += aligned(size)
	}
	return l, nil
}

// checkSize fails unless the layout is that of a file of exactly size bytes.
func (l layout) checkSize(size uint64) error {
	if size < l.size {
		return fmt.Errorf("%w: %d bytes of %d", ErrTruncated, size, l.size)
	}
	if size > l.size {
		return errTrailing
	}
	return nil
}

// readError turns an early end of the input into ErrTruncated.
func readError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrTruncated
	}
	return err
}
