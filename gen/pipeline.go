package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Every batch kernel is one loop, which moves groups of eight keys through three stages:
//
//  1. A source hashes a group into a slot of a ring on the stack.
//  2. One turn later, a prober locates the group: it turns each hash into the place of
//     a block and the positions of its bits, and starts to fetch the block.
//  3. Many turns later, when the blocks have arrived, the prober tests or sets the bits.
//
// The three stages of a turn work on different groups, so none of them waits for another.

const (
	// group is how many keys move through a kernel together. A batch has at
	// least so many, and its last group overlaps the one before.
	group = 8
	// lead is how many keys lie between a key's hashing and its probe.
	// It has to cover a fetch from memory at a few nanoseconds a key.
	lead = 120
	// ringSize holds the groups ahead and the one that is being probed.
	ringSize = lead + group
)

// slot is a group's place in the ring. Its places start as the hashes, which a prober may replace.
type slot struct{ places, positions Mem }

// A locator starts to locate a group, and returns what finishes the kth key. It
// fetches the blocks only if the filter is far, which means beyond the cache.
type locator func(s slot, far bool) (locate func(k int))

// turn is a group whose blocks have arrived.
type turn struct {
	slot
	// locate finishes the kth key of a later group. Fetches that go between the probes
	// are a tenth faster than a burst of each.
	locate func(k int)
	// The group starts at index. Its first repeats keys were in the group before
	// too; nil means none.
	index   Mem
	repeats reg.Register
}

func locateNothing(int) {}

// batch is where a kernel's arguments hold the address of its keys, and their number.
type batch struct{ keys, count Mem }

// clamp returns where a group starts that would start at index, if the batch did not end.
func (b batch) clamp(index Mem) reg.Register {
	start, last := GP64(), GP64()
	MOVQ(b.count, last)
	SUBQ(U8(group), last)
	LEAQ(index, start)
	CMPQ(start, last)
	CMOVQGT(last, start)
	return start
}

// pipeline is the loop of a batch kernel.
type pipeline struct {
	batch
	hash    hashStage
	locator locator
	probe   func(turn)

	ring, next reg.GPVirtual // next is the index of the group to hash
}

// A hashStage stores the hashes of the group that starts at index, which it may overwrite.
// It may instead jump to giveUp, which ends the batch before that group.
type hashStage func(index reg.Register, hashes Mem, giveUp string)

func (p pipeline) emit() {
	p.ring, p.next = GP64(), GP64()
	// A store that straddles two cache lines costs double.
	LEAQ(AllocLocal(16*ringSize+64).Offset(63), p.ring)
	ANDQ(I8(-64), p.ring)
	XORL(p.next.As32(), p.next.As32())

	loop, steady, hashed := newLabel("loop"), newLabel("steady"), newLabel("hashed")
	giveUp, finish, done := newLabel("giveUp"), newLabel("finish"), newLabel("done")
	advance := func() {
		ADDQ(U8(group), p.next)
		CMPQ(p.next, p.count)
		JL(LabelRef(loop))
		JMP(LabelRef(finish))
	}

	Label(loop)
	p.hash(p.clamp(p.behind(0)), p.slotOf(0).places, giveUp)
	CMPQ(p.next, U8(lead))
	JGE(LabelRef(steady))
	Comment("The ring is still filling.")
	TESTQ(p.next, p.next)
	JZ(LabelRef(hashed))
	byDistance(func(far bool) {
		p.locateLatest(far)
		advance()
	})
	Label(hashed)
	advance()

	Label(steady)
	byDistance(func(far bool) {
		locate := p.locator(p.slotOf(group), far)
		p.probe(turn{slot: p.slotOf(lead), locate: locate, index: p.behind(lead)})
		advance()
	})

	Label(giveUp)
	MOVQ(p.next, p.count)
	TESTQ(p.next, p.next)
	JZ(LabelRef(done))

	Label(finish)
	drain := newLabel("drain")
	byDistance(func(far bool) {
		p.locateLatest(far)
		JMP(LabelRef(drain))
	})
	Label(drain)
	p.drain()
	Label(done)
	VZEROUPPER()
}

// behind is the index of the group that is so many keys before the next, as an address.
func (p pipeline) behind(distance int) Mem { return Mem{Base: p.next, Disp: -distance} }

func (p pipeline) slotOf(distance int) slot {
	at := GP64()
	LEAL(p.behind(distance), at.As32())
	ANDL(U8(ringSize-1), at.As32())
	LEAQ(Mem{Base: p.ring, Index: at, Scale: 8}, at)
	return slot{Mem{Base: at}, Mem{Base: at, Disp: 8 * ringSize}}
}

// locateLatest locates the group that was hashed before the next.
func (p pipeline) locateLatest(far bool) {
	locate := p.locator(p.slotOf(group), far)
	for k := range group {
		locate(k)
	}
}

// drain probes the groups that are still in the ring.
func (p pipeline) drain() {
	zero, loop := GP64(), newLabel("drain")
	XORL(zero.As32(), zero.As32())
	SUBQ(U8(lead), p.next)
	CMOVQLT(zero, p.next)

	Label(loop)
	start, repeats := p.clamp(p.behind(0)), copyOf(p.next)
	SUBQ(start, repeats)
	p.probe(turn{p.slotOf(0), locateNothing, Mem{Base: start}, repeats})
	ADDQ(U8(group), p.next)
	CMPQ(p.next, p.count)
	JL(LabelRef(loop))
}

// byDistance emits a body for filters in the cache and one for the rest, and picks one as
// it runs. Each must end in a jump.
func byDistance(body func(far bool)) {
	far := newLabel("far")
	CMPQ(addressOf(Param("blocks").Len()), U32(cachedBlocks()))
	JA(LabelRef(far))
	body(false)
	Label(far)
	body(true)
}
