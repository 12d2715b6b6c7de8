package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file hashes groups of netip.Addr. Each is a high and a low word, with IPv4 mapped
// into IPv6. A group of both families takes both hashes.

func hashAddresses() {
	hasher := fixedKernel("hashAddresses")
	byLevel(func(l level) { mapGroups(sizeOf("addrWords"), l.addressHasher(hasher)) })
}

func (l level) addressHasher(hasher value) groupHasher {
	if l == avx512 {
		return wideAddressHasher(hasher)
	}
	return narrowAddressHasher(hasher)
}

// lowHalfSwappedTwice shuffles an IPv4 address into what XXH3 reads of its bytes.
func lowHalfSwappedTwice() Mem {
	return byteData("lowHalfSwappedTwice", 64, func(i int) int { return i&8 | (3 - i&3) })
}

// wideAddressHasher takes a group as one vector of AVX-512.
func wideAddressHasher(hasher value) groupHasher {
	hashFour, hashSixteen := avx512.shortHasher(loadFlip(hasher), 0), avx512.sixteenHasher(hasher)
	fours, mapped := avx512.splat(4), avx512.splat(0xffff)
	twice := avx512.load(lowHalfSwappedTwice())
	return func(keys, hashes Mem) {
		column, eight, other, is6 := columns(keys, sizeOf("addrWords")), ZMM(), ZMM(), K()
		high, low := column(0), column(8)
		VPSRLQ(U8(32), low, other)
		VPTERNLOGQ(U8(0xbe), high, mapped, other) // other ^ mapped | high
		VPTESTMQ(other, other, is6)

		ipv6, hashed := newLabel("ipv6"), newLabel("hashed")
		VPSHUFB(twice, low, eight)
		KORTESTB(is6, is6)
		JC(LabelRef(ipv6))
		hashFour(fours, eight)
		JZ(LabelRef(hashed))
		Label(ipv6)
		VMOVDQA64(hashSixteen(avx512.swapBytes(high), avx512.swapBytes(low)), is6, eight)
		Label(hashed)
		VMOVDQU64(eight, hashes)
	}
}

// narrowAddressHasher takes a group as two vectors. It has registers only for the constants
// of IPv4, and loads those of IPv6 when it needs them.
func narrowAddressHasher(hasher value) groupHasher {
	hashFour, fours := avx2.shortHasher(loadFlip(hasher), 0), avx2.splat(4)
	return func(keys, hashes Mem) {
		halfAt := func(half int) Mem { return keys.Offset(4 * half * sizeOf("addrWords")) }
		ipv4, is4, both := [2]reg.Register{}, GP32(), GP32()
		XORL(both, both)
		for half := range ipv4 {
			highs, lows := fourAddresses(halfAt(half))
			VMOVMSKPD(areIPv4(highs, lows), is4)
			SHLL(U8(4), both)
			ORL(is4, both)
			ipv4[half] = lows
		}

		onlyIPv6, hashed := newLabel("onlyIPv6"), newLabel("hashed")
		JZ(LabelRef(onlyIPv6))
		for _, lows := range ipv4 {
			VPSHUFB(lowHalfSwappedTwice(), lows, lows)
		}
		hashFour(fours, ipv4[:]...)
		for half, four := range ipv4 {
			VMOVDQU(four, hashes.Offset(32*half))
		}
		CMPL(both, U32(1<<group-1))
		JE(LabelRef(hashed))

		hashIPv6 := func(highs, lows reg.Register) reg.Register {
			return avx2.sixteenHasher(hasher)(avx2.swapBytes(highs), avx2.swapBytes(lows))
		}
		for half := range ipv4 {
			highs, lows := fourAddresses(halfAt(half))
			keep := areIPv4(highs, lows)
			four := hashIPv6(highs, lows)
			VBLENDVPD(keep, hashes.Offset(32*half), four, four)
			VMOVDQU(four, hashes.Offset(32*half))
		}
		JMP(LabelRef(hashed))

		Label(onlyIPv6)
		for half := range ipv4 {
			VMOVDQU(hashIPv6(fourAddresses(halfAt(half))), hashes.Offset(32*half))
		}
		Label(hashed)
	}
}

// fourAddresses loads the high and the low words of four addresses.
func fourAddresses(keys Mem) (highs, lows reg.Register) {
	size := sizeOf("addrWords")
	pair := func(k int) reg.Register {
		both := YMM()
		VBROADCASTI128(keys.Offset(k*size), both)
		VINSERTI128(U8(1), keys.Offset((k+2)*size), both, both)
		return both
	}
	even, odd := pair(0), pair(1)
	highs, lows = YMM(), YMM()
	VPUNPCKLQDQ(odd, even, highs)
	VPUNPCKHQDQ(odd, even, lows)
	return highs, lows
}

// areIPv4 returns four lanes, each negative if its address is IPv4.
func areIPv4(highs, lows reg.Register) reg.Register {
	zero, mapped := YMM(), YMM()
	VPCMPEQQ(avx2.inMemory(0), highs, zero)
	VPCMPEQD(avx2.inMemory(0xffff<<32), lows, mapped)
	VPAND(zero, mapped, mapped)
	return mapped
}
