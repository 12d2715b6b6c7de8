package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A lookup in a large filter spends most of its time waiting for its block to come from
// memory. A batch hides that wait: it prefetches each key's block long before it needs the
// bits, so that many fetches are under way at once.
//
// Every batch kernel is one loop, which moves groups of eight keys through three stages:
//
//  1. A source hashes a group into a slot of a ring buffer on the stack.
//  2. One turn of the loop later, a prober locates the group: it turns each hash into the
//     place of a block and the positions of its bits, and prefetches the block.
//  3. Fourteen turns after that, when the blocks have arrived, the prober tests or sets the bits.
//
// The three stages of a turn work on different groups, so none of them waits for another.
// For a batch of 140 keys, the work is:
//
//	next    hash      locate    probe
//	0       0-7                           the ring fills
//	8       8-15      0-7
//	...
//	120     120-127   112-119   0-7       the steady state
//	128     128-135   120-127   8-15
//	136     132-139   128-135   16-23
//	                  132-139
//	                            24-31     the ring drains
//	                            ...
//	                            132-139
//
// The last group starts early, so that it reads nothing past the end of the keys. It repeats
// keys 132 to 135. Adding a key twice does no harm, and storeAnswers keeps the first answers.

const (
	// group is how many keys move through a kernel together. A batch has at
	// least so many, and its last group overlaps the one before.
	group = 8
	// probeDistance is how many keys lie between a key's hashing and its probe.
	// It has to cover a fetch from memory at a few nanoseconds a key.
	probeDistance = 120
	// ringSize holds the groups ahead and the one that is being probed.
	ringSize = probeDistance + group
)

// slot is a group's part of the ring: two runs of eight words. Stage 1 stores the hashes in
// places. Stage 2 fills positions, and may replace the hashes with the addresses of the blocks.
type slot struct{ places, positions Mem }

// A locator emits the start of stage 2 for a group, and returns a function that emits the
// rest for the kth key. It prefetches the blocks only if the filter is too large for the cache.
type locator func(s slot, large bool) (locate func(k int))

// turn is the input of stage 3 in one turn of the loop: a group whose blocks have arrived.
type turn struct {
	slot
	// locate finishes stage 2 for the kth key of a later group. Alternating prefetches
	// with probes is a tenth faster than doing eight of each in a row.
	locate func(k int)
	// The group starts at index. Its first repeats keys were in the group before
	// too; nil means none.
	index   Mem
	repeats reg.Register
}

func locateNothing(int) {}

// batch is where a kernel's arguments hold the address of its keys, and their number.
type batch struct{ keys, count Mem }

// clamp returns index, or the start of the last eight keys if that is smaller.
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

// emit writes the whole loop, from filling the ring to draining it.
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
	CMPQ(p.next, U8(probeDistance))
	JGE(LabelRef(steady))
	Comment("The ring is still filling.")
	TESTQ(p.next, p.next)
	JZ(LabelRef(hashed))
	byFilterSize(func(large bool) {
		p.locateLatest(large)
		advance()
	})
	Label(hashed)
	advance()

	Label(steady)
	byFilterSize(func(large bool) {
		locate := p.locator(p.slotOf(group), large)
		p.probe(turn{slot: p.slotOf(probeDistance), locate: locate, index: p.behind(probeDistance)})
		advance()
	})

	Label(giveUp)
	MOVQ(p.next, p.count)
	TESTQ(p.next, p.next)
	JZ(LabelRef(done))

	Label(finish)
	drain := newLabel("drain")
	byFilterSize(func(large bool) {
		p.locateLatest(large)
		JMP(LabelRef(drain))
	})
	Label(drain)
	p.drain()
	Label(done)
	VZEROUPPER()
}

// behind is the index of the group that is so many keys before the next, as an address.
func (p pipeline) behind(distance int) Mem { return Mem{Base: p.next, Disp: -distance} }

// slotOf returns the slot of the group that starts distance keys before the next.
func (p pipeline) slotOf(distance int) slot {
	at := GP64()
	LEAL(p.behind(distance), at.As32())
	ANDL(U8(ringSize-1), at.As32())
	LEAQ(Mem{Base: p.ring, Index: at, Scale: 8}, at)
	return slot{Mem{Base: at}, Mem{Base: at, Disp: 8 * ringSize}}
}

// locateLatest locates the group that was hashed before the next.
func (p pipeline) locateLatest(large bool) {
	locate := p.locator(p.slotOf(group), large)
	for k := range group {
		locate(k)
	}
}

// drain probes the groups that are still in the ring.
func (p pipeline) drain() {
	zero, loop := GP64(), newLabel("drain")
	XORL(zero.As32(), zero.As32())
	SUBQ(U8(probeDistance), p.next)
	CMOVQLT(zero, p.next)

	Label(loop)
	start, repeats := p.clamp(p.behind(0)), copyOf(p.next)
	SUBQ(start, repeats)
	p.probe(turn{slot: p.slotOf(0), locate: locateNothing, index: Mem{Base: start}, repeats: repeats})
	ADDQ(U8(group), p.next)
	CMPQ(p.next, p.count)
	JL(LabelRef(loop))
}

// byFilterSize emits a body for filters in the cache and one for the rest, and picks one as
// it runs. Each must end in a jump.
func byFilterSize(body func(large bool)) {
	large := newLabel("far")
	CMPQ(addressOf(Param("blocks").Len()), U32(cachedBlocks()))
	JA(LabelRef(large))
	body(false)
	Label(large)
	body(true)
}
