// Package nameset is an exact, stored set of short keys, each with the numbers
// of the lists that hold it. Blocklists use it for names and for single IPv6 hosts.
//
// A table has three sections. A blocked Bloom filter rules out nearly every absent
// key with one cache miss. For the others, the key's hash picks a bucket of about
// four records, and the directory says where that bucket lies. Comparing the key
// with those records gives the exact answer. A record is the key's length in one
// byte, the key, and a list's number in two bytes. A key on two lists has two records.
package nameset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
)

const (
	// Sections is the number of sections that a Table takes: filter, directory and records.
	Sections = 3

	keysPerBucket  = 4
	recordOverhead = 3 // a byte of length before the key, and two of list number after it
)

var le = binary.LittleEndian

// Table is a stored set. The zero value is empty.
type Table struct {
	filter    *core.Table
	directory []byte // where each bucket starts in records, and where the last one ends
	records   []byte
	seed      uint64
	shortest  int // No key is shorter, which saves most names the lookup of their top-level domain.
}

// Open checks the sizes of sections. Lookups are then safe whatever they hold.
func Open(sections [][]byte, seed uint64, owner *mem.Region) (Table, error) {
	filter, directory, records := sections[0], sections[1], sections[2]
	if len(records) == 0 {
		return Table{}, nil
	}
	if len(directory) < 16 || len(directory)%8 != 0 {
		return Table{}, errors.New("a table of names or hosts has an impossible size")
	}
	table, err := OpenFilter(filter, owner)
	return Table{
		filter:    table,
		directory: directory,
		records:   records,
		seed:      seed,
		shortest:  shortestIn(records),
	}, err
}

// shortestIn returns the length of the shortest key. For a large table it
// returns 1 without looking, because opening a file should not read all of it.
func shortestIn(records []byte) int {
	if len(records) > 4<<20 {
		return 1
	}
	shortest := math.MaxUint8
	for key, _, rest := nextRecord(records); len(key) > 0; key, _, rest = nextRecord(rest) {
		shortest = min(shortest, len(key))
	}
	return shortest
}

// Fits is false for a key that is empty or too short to be a member.
func (t *Table) Fits(key []byte) bool { return len(key) >= t.shortest && len(key) > 0 }

// Empty reports whether the table has no keys. If so, only Contains and AppendLists may be called.
func (t *Table) Empty() bool { return t.filter == nil }

// Hash returns the hash that Screen takes.
func (t *Table) Hash(key []byte) uint64 { return xxh3.HashSeed(key, t.seed) }

// Contains reports whether key is a member.
func (t *Table) Contains(key []byte) bool {
	if t.Empty() {
		return false
	}
	hash := t.Hash(key)
	if !t.filter.Contains(hash) {
		return false
	}
	_, _, found := find(t.bucket(hash), key)
	return found
}

// Screen clears maybe for the hashes of keys that are surely absent.
func (t *Table) Screen(hashes []uint64, maybe []bool) { t.filter.ContainsBatch(hashes, maybe) }

// AppendLists appends the numbers of the lists that hold key.
func (t *Table) AppendLists(lists []uint16, key []byte) []uint16 {
	if t.Empty() {
		return lists
	}
	list, rest, found := find(t.bucket(t.Hash(key)), key)
	for found {
		lists = append(lists, list)
		list, rest, found = find(rest, key)
	}
	return lists
}

func bucketOf(hash uint64, buckets int) int {
	bucket, _ := bits.Mul64(hash, uint64(buckets))
	return int(bucket)
}

// bucket returns the records among which a key with this hash would be.
func (t *Table) bucket(hash uint64) []byte {
	entry := t.directory[bucketOf(hash, len(t.directory)/8-1)*8:]
	start, end := le.Uint64(entry), le.Uint64(entry[8:])
	if start > end || end > uint64(len(t.records)) {
		return nil
	}
	return t.records[start:end]
}

// nextRecord splits off the first record. The key is nil if there is no whole record.
func nextRecord(records []byte) (key []byte, list uint16, rest []byte) {
	if len(records) == 0 {
		return nil, 0, nil
	}
	size := int(records[0]) + recordOverhead
	if size > len(records) {
		return nil, 0, nil
	}
	return records[1 : size-2], le.Uint16(records[size-2:]), records[size:]
}

// find returns the list of the first record with the wanted key, and the records after it.
func find(records, want []byte) (list uint16, rest []byte, found bool) {
	for key, list, rest := nextRecord(records); len(key) > 0; key, list, rest = nextRecord(rest) {
		if bytes.Equal(key, want) {
			return list, rest, true
		}
	}
	return 0, nil, false
}
