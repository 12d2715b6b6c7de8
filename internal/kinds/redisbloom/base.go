// Package redisbloom reads the filters that RedisBloom dumps with BF.SCANDUMP.
//
// Such a filter is a stack of classic Bloom filters, with a hash and a layout of its own. Its
// keys cannot be recovered, so it cannot be converted. Its layers stay as they are, as the Base,
// and later adds go to a scalable filter of ours above them. A lookup asks both.
package redisbloom

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/bloomline/bloomline/internal/mem"
)

var le = binary.LittleEndian

// Base is RedisBloom's layers.
type Base struct {
	*Header
	bits   []byte // of one layer after another
	region *mem.Region
}

// NewBase returns layers with no bit set, for the caller to fill.
func NewBase(h *Header) (*Base, error) {
	region, err := mem.Alloc(h.Bytes)
	if err != nil {
		return nil, err
	}
	return &Base{Header: h, bits: region.Bytes(), region: region}, nil
}

// Bits returns the bits themselves, as a dump holds them.
func (b *Base) Bits() []byte { return b.bits }

// Close frees the bits. Every key may be present from then on.
func (b *Base) Close() error { return b.region.Close() }

// multiplier is MurmurHash64A's, and the seed of RedisBloom's first hash.
const multiplier = 0xc6a4a7935bd1e995

// murmur is MurmurHash64A.
func murmur(key []byte, seed uint64) uint64 {
	const shift = 47
	h := seed ^ uint64(len(key))*multiplier
	for ; len(key) >= 8; key = key[8:] {
		word := le.Uint64(key) * multiplier
		h = (h ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(key) > 0 {
		var tail uint64
		for i, c := range key {
			tail |= uint64(c) << (8 * i)
		}
		h = (h ^ tail) * multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}

// window is how many keys are looked up side by side.
const window = 64

// probe is a key on its way through a layer: its bits are at, at+step and so on.
type probe struct {
	at, step uint64
	place    int // the key's index in the batch
}

// Mark sets found[i] if the layers hold keys[i], and otherwise leaves it.
func (b *Base) Mark(keys [][]byte, found []bool) {
	var absent, passing [window]probe
	for next := 0; next < len(keys); {
		n := 0
		for ; next < len(keys) && n < window; next++ {
			if !found[next] {
				first := murmur(keys[next], multiplier)
				absent[n] = probe{at: first, step: murmur(keys[next], first), place: next}
				n++
			}
		}
		end := len(b.bits)
		for i := len(b.Layers) - 1; i >= 0 && n > 0; i-- {
			l := &b.Layers[i]
			end -= int(l.Bytes)
			copy(passing[:], absent[:n])
			held := l.sift(b.bits[end:], passing[:n])
			for _, p := range held {
				found[p.place] = true
			}
			if len(held) > 0 {
				n = keepAbsent(absent[:n], found)
			}
		}
	}
	if b.region.Closed() {
		for i := range keys {
			found[i] = true
		}
	}
}

// keepAbsent moves the probes of the keys that are not yet found to the front, and counts them.
func keepAbsent(probes []probe, found []bool) (kept int) {
	for _, p := range probes {
		probes[kept] = p
		if !found[p.place] {
			kept++
		}
	}
	return kept
}

// sift returns the probes whose bits are all set. It tests one bit of every key at
// a time, with no branch on the outcome, so that their cache misses overlap.
func (l *Layer) sift(layer []byte, probes []probe) []probe {
	var set [window]byte
	for i := uint32(0); i < l.Hashes && len(probes) > 0; i++ {
		for j := range probes {
			bit := probes[j].at % l.Bits
			set[j] = layer[bit/8] >> (bit % 8) & 1
		}
		kept := 0
		for j, p := range probes {
			p.at += p.step
			probes[kept] = p
			kept += int(set[j])
		}
		probes = probes[:kept]
	}
	return probes
}

// FalsePositives returns the rate that the bits give. It reads them all.
func (b *Base) FalsePositives() (rate float64) {
	rest := b.bits
	for _, l := range b.Layers {
		var set uint64
		for _, c := range rest[:l.Bytes] {
			set += uint64(bits.OnesCount8(c))
		}
		rate += (1 - rate) * math.Pow(min(1, float64(set)/float64(l.Bits)), float64(l.Hashes))
		rest = rest[l.Bytes:]
	}
	if b.region.Closed() {
		return 1
	}
	return rate
}
