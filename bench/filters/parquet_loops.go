package main

import (
	"net/netip"

	parquet "github.com/parquet-go/parquet-go/bloom"
	"github.com/zeebo/xxh3"
)

// parquetLoops are parquet-go's loops over one form of key. They are written out for
// each form, as a user's would be, since Go would call a shared loop's hash indirectly.
type parquetLoops[K key] struct {
	check  func(f parquet.SplitBlockFilter, keys []K) (hits int)
	insert func(f parquet.SplitBlockFilter, keys []K)
	hash   hashFunc[K]
}

// keyLoops is a parquetLoops of any type of key.
type keyLoops interface{ isLoops() }

func (parquetLoops[K]) isLoops() {}

func parquetLoopsFor[K key](t form[K]) parquetLoops[K] {
	return map[string]keyLoops{
		integers.name: integerLoops, integers32.name: integer32Loops, ipv4.name: ipv4Loops, ipv6.name: ipv6Loops,
		uuids.name: uuidLoops, emails.name: textLoops, urls.name: textLoops, mixedCase.name: mixedCaseLoops,
	}[t.name].(parquetLoops[K])
}

var integerLoops = parquetLoops[uint64]{
	check: func(f parquet.SplitBlockFilter, keys []uint64) (hits int) {
		for i := range keys {
			hits += count(f.Check(intHasher.Hash(keys[i])))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys []uint64) {
		for i := range keys {
			f.Insert(intHasher.Hash(keys[i]))
		}
	},
	hash: func(keys []uint64, hashes []uint64) {
		for i := range keys {
			hashes[i] = intHasher.Hash(keys[i])
		}
	},
}

var integer32Loops = parquetLoops[uint32]{
	check: func(f parquet.SplitBlockFilter, keys []uint32) (hits int) {
		for i := range keys {
			hits += count(f.Check(intHasher.HashFour(keys[i])))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys []uint32) {
		for i := range keys {
			f.Insert(intHasher.HashFour(keys[i]))
		}
	},
	hash: func(keys []uint32, hashes []uint64) {
		for i := range keys {
			hashes[i] = intHasher.HashFour(keys[i])
		}
	},
}

var ipv4Loops = parquetLoops[netip.Addr]{
	check: func(f parquet.SplitBlockFilter, keys []netip.Addr) (hits int) {
		for i := range keys {
			hits += count(f.Check(intHasher.HashFour(ipv4Bits(keys[i]))))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys []netip.Addr) {
		for i := range keys {
			f.Insert(intHasher.HashFour(ipv4Bits(keys[i])))
		}
	},
	hash: func(keys []netip.Addr, hashes []uint64) {
		for i := range keys {
			hashes[i] = intHasher.HashFour(ipv4Bits(keys[i]))
		}
	},
}

// An address is hashed where it lies. The methods of netip.Addr copy it, which takes longer than the hash.
var ipv6Loops = parquetLoops[netip.Addr]{
	check: func(f parquet.SplitBlockFilter, keys []netip.Addr) (hits int) {
		for i := range keys {
			hits += count(f.Check(xxh3.HashSeed(rawBytes(&keys[i])[:16], seed)))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys []netip.Addr) {
		for i := range keys {
			f.Insert(xxh3.HashSeed(rawBytes(&keys[i])[:16], seed))
		}
	},
	hash: func(keys []netip.Addr, hashes []uint64) {
		for i := range keys {
			hashes[i] = xxh3.HashSeed(rawBytes(&keys[i])[:16], seed)
		}
	},
}

var uuidLoops = parquetLoops[[16]byte]{
	check: func(f parquet.SplitBlockFilter, keys [][16]byte) (hits int) {
		for i := range keys {
			hits += count(f.Check(xxh3.HashSeed(keys[i][:], seed)))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys [][16]byte) {
		for i := range keys {
			f.Insert(xxh3.HashSeed(keys[i][:], seed))
		}
	},
	hash: func(keys [][16]byte, hashes []uint64) {
		for i := range keys {
			hashes[i] = xxh3.HashSeed(keys[i][:], seed)
		}
	},
}

var textLoops = parquetLoops[string]{
	check: func(f parquet.SplitBlockFilter, keys []string) (hits int) {
		for i := range keys {
			hits += count(f.Check(xxh3.HashStringSeed(keys[i], seed)))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys []string) {
		for i := range keys {
			f.Insert(xxh3.HashStringSeed(keys[i], seed))
		}
	},
	hash: func(keys []string, hashes []uint64) {
		for i := range keys {
			hashes[i] = xxh3.HashStringSeed(keys[i], seed)
		}
	},
}

var mixedCaseLoops = parquetLoops[string]{
	check: func(f parquet.SplitBlockFilter, keys []string) (hits int) {
		var s scratch
		for i := range keys {
			hits += count(f.Check(xxh3.HashSeed(lowered(&keys[i], &s), seed)))
		}
		return hits
	},
	insert: func(f parquet.SplitBlockFilter, keys []string) {
		var s scratch
		for i := range keys {
			f.Insert(xxh3.HashSeed(lowered(&keys[i], &s), seed))
		}
	},
	hash: func(keys []string, hashes []uint64) {
		var s scratch
		for i := range keys {
			hashes[i] = xxh3.HashSeed(lowered(&keys[i], &s), seed)
		}
	},
}
