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

func wideAddressHasher(hasher value) groupHasher {
	hashFour, hashSixteen := avx512.shortHasher(loadFlip(hasher), 0), sixteenHasher(hasher)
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
		VMOVDQA64(hashSixteen(swapBytes(high), swapBytes(low)), is6, eight)
		Label(hashed)
		VMOVDQU64(eight, hashes)
	}
}

// narrowAddressHasher hashes IPv4 addresses in vectors. It then hashes each IPv6 address in
// general registers, since AVX2 has no 128-bit product.
func narrowAddressHasher(hasher value) groupHasher {
	hashFour, fours := avx2.shortHasher(loadFlip(hasher), 0), avx2.splat(4)
	size := sizeOf("addrWords")
	return func(keys, hashes Mem) {
		first, is4 := fourAddresses(keys)
		second, secondIs4 := fourAddresses(keys.Offset(4 * size))
		SHLL(U8(4), secondIs4.As32())
		ORL(secondIs4.As32(), is4.As32())

		ipv6, each, hashed := newLabel("ipv6"), newLabel("each"), newLabel("hashed")
		JZ(LabelRef(ipv6))
		VPSHUFB(lowHalfSwappedTwice(), first, first)
		VPSHUFB(lowHalfSwappedTwice(), second, second)
		hashFour(fours, first, second)
		VMOVDQU(first, hashes)
		VMOVDQU(second, hashes.Offset(32))

		is6, k, offset, hash := is4, GP64(), GP64(), GP64()
		XORQ(U32(1<<group-1), is6)
		JZ(LabelRef(hashed))
		Label(each)
		TZCNTQ(is6, k)
		IMUL3Q(U8(size), k, offset)
		keyHasher{hasher, keys.Idx(offset, 1), hash}.ipv6()
		MOVQ(hash, hashes.Idx(k, 8))
		BLSRQ(is6, is6)
		JNZ(LabelRef(each))
		JMP(LabelRef(hashed))

		// With fixed addresses, no load or store waits for the test of the families.
		Label(ipv6)
		for k := range group {
			keyHasher{hasher, keys.Offset(k * size), hash}.ipv6()
			MOVQ(hash, hashes.Offset(8*k))
		}
		Label(hashed)
	}
}

// fourAddresses returns the low words of four addresses, and a bit for each that is IPv4.
func fourAddresses(keys Mem) (lows reg.Register, is4 reg.GPVirtual) {
	size := sizeOf("addrWords")
	pair := func(k int) reg.Register {
		both := YMM()
		VBROADCASTI128(keys.Offset(k*size), both)
		VINSERTI128(U8(1), keys.Offset((k+2)*size), both, both)
		return both
	}
	even, odd := pair(0), pair(1)
	highs, mapped := YMM(), YMM()
	lows, is4 = YMM(), GP64()
	VPUNPCKLQDQ(odd, even, highs)
	VPUNPCKHQDQ(odd, even, lows)
	VPCMPEQQ(avx2.inMemory(0), highs, highs)
	VPCMPEQD(avx2.inMemory(0xffff<<32), lows, mapped) // only the upper half's sign counts
	VPAND(mapped, highs, highs)
	VMOVMSKPD(highs, is4.As32())
	return lows, is4
}
