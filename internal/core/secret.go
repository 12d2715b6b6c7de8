package core

import (
	"math/bits"

	"github.com/bloomline/bloomline/asm"
)

// secret holds the constants that XXH3 XORs into keys of 4 to 240 bytes. They depend on the
// seed, and are worked out once so that no hash has to.
type secret struct {
	ints    asm.IntHasher // for 4 to 8 bytes
	medium  stripe        // for 9 to 16
	stripes [8]stripe     // for the first 128
	tail    [8]stripe     // for those that follow, and last for the last 16
}

// stripe is the secret for 16 bytes.
type stripe [2]uint64

// unseeded is the start of XXH3's default secret, as little-endian words.
var unseeded = [...]uint64{
	0xbe4ba423396cfeb8, 0x1cad21f72c81017c, 0xdb979083e96dd4de, 0x1f67b3b7a4a44072,
	0x78e5c0cc4ee679cb, 0x2172ffcc7dd05a82, 0x8e2443f7744608b8, 0x4c263a81e69035e0,
	0xcb00c391bb52283c, 0xa32e531b8b65d088, 0x4ef90da297486471, 0xd8acdea946ef1938,
	0x3f349ce33f76faa8, 0x1d4f0bc7c7bbdcf9, 0x3159b4cd4be0518a, 0x647378d9c97e9fc8,
	0xc3ebd33483acc5ea,
}

const lengthPrime = 0x9e3779b185ebca87

func (s *secret) seed(seed uint64) {
	u := &unseeded
	seeded := func(a, b uint64) stripe { return stripe{a + seed, b - seed} }
	s.ints = asm.NewIntHasher(seed)
	s.medium = seeded(u[3]^u[4], u[5]^u[6])
	for i := range s.stripes {
		a, b, c := u[2*i], u[2*i+1], u[2*i+2]
		s.stripes[i] = seeded(a, b)
		s.tail[i] = seeded(a>>24|b<<40, b>>24|c<<40) // three bytes on
	}
	s.tail[7] = seeded(u[14]>>56|u[15]<<8, u[15]>>56|u[16]<<8) // at byte 119
}

// fold mixes 16 bytes with the stripe into one word.
func (s *stripe) fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a^s[0], b^s[1])
	return high ^ low
}

func avalanche(h uint64) uint64 {
	h = (h ^ h>>37) * 0x165667919e3779f9
	return h ^ h>>32
}

// hashMedium is XXH3 of 9 to 16 bytes, given their first and last eight.
func (s *secret) hashMedium(first, last, length uint64) uint64 {
	sum := length + bits.ReverseBytes64(first^s.medium[0]) + (last ^ s.medium[1])
	return avalanche(sum + s.medium.fold(first, last))
}
