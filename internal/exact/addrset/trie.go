package addrset

import "hash/maphash"

// The trie takes one byte of an IPv6 address at each node. A node has 256 slots, and a slot
// holds the byte offset of the next node. The root comes last.
//
// The first two nodes stand for the answers "not listed" and "listed", and all their slots
// lead back to themselves. So a walk can always take six steps, and need not branch on its
// depth, which is too varied to predict. For a set of just 2001:db8::/32:
//
//	2001:db8::1  root -20-> . -01-> . -0d-> . -b8-> allListed  -00-> allListed  -00-> allListed
//	2001:db9::1  root -20-> . -01-> . -0d-> . -b9-> noneListed -00-> noneListed -00-> noneListed
//
// Equal nodes are stored once. Registries allocate in such regular patterns that the 8,988
// nodes of a full bogon list come to under 800. If the trie would still be too large, some
// slots hold the number of a span instead, from which the spans are searched.
const (
	nodeSize = 256 * 4

	noneListed = 0
	allListed  = nodeSize
	// searchFlag marks a slot that holds the number of a span.
	searchFlag = 1 << 31

	// usualDepth is enough for nearly every walk, since registries hand out nothing longer than a /48.
	usualDepth = 6
)

// step follows one slot. A state that is not an offset in the trie, such as one with searchFlag, stays as it is.
func step(trie []byte, state uint32, next byte) uint32 {
	if at := uint64(state) + uint64(next)*4; at+4 <= uint64(len(trie)) {
		return le.Uint32(trie[at : at+4])
	}
	return state
}

func (t *Table6) inSpans(a V6) bool {
	trie := t.trie
	if len(trie) == 0 {
		return false
	}
	state := step(trie, uint32(len(trie)-nodeSize), byte(a.Hi>>56))
	state = step(trie, state, byte(a.Hi>>48))
	state = step(trie, state, byte(a.Hi>>40))
	state = step(trie, state, byte(a.Hi>>32))
	state = step(trie, state, byte(a.Hi>>24))
	state = step(trie, state, byte(a.Hi>>16))
	if state&^allListed == 0 { // It is noneListed or allListed.
		return state == allListed
	}
	return t.finish(a, state)
}

// finish goes on with a walk that has no answer after usualDepth steps.
func (t *Table6) finish(a V6, state uint32) bool {
	key := a.Bytes()
	for _, next := range key[usualDepth:] {
		state = step(t.trie, state, next)
	}
	return state == allListed || state >= searchFlag && t.spans.search(a, int(state-searchFlag))
}

// buildTrie first tries a trie that gives every answer itself. Then it leaves more
// and more to searches, until the trie is at most 2 MiB larger than the spans.
func buildTrie(spans []span[V6]) []byte {
	if len(spans) == 0 {
		return nil
	}
	for leafSpans := 0; ; leafSpans = max(1, 4*leafSpans) {
		b := newTrieBuilder(spans, leafSpans)
		root := b.node(V6{}, 120)
		if b.fits() {
			return append(b.trie, root[:]...)
		}
	}
}

// newTrieBuilder returns a builder whose trie has only the nodes noneListed and allListed.
func newTrieBuilder(spans []span[V6], leafSpans int) *trieBuilder {
	spansAsNodes := min(len(spans)/(nodeSize/spanSize6), 1<<20)
	b := &trieBuilder{
		spans:      spans,
		leafSpans:  leafSpans,
		maxNodes:   2048 + spansAsNodes,
		visitsLeft: 32768 + spansAsNodes,
		trie:       make([]byte, nodeSize),
		known:      map[uint64]uint32{},
		seed:       maphash.MakeSeed(),
	}
	for range 256 {
		b.trie = le.AppendUint32(b.trie, allListed)
	}
	return b
}

type trieBuilder struct {
	spans      []span[V6]
	at         int // No span before this one reaches the slot that is being built.
	leafSpans  int // A slot that overlaps at most this many spans is left to a search.
	maxNodes   int
	visitsLeft int // This limits the time, which maxNodes does not, since equal nodes take no space.
	trie       []byte
	known      map[uint64]uint32 // offsets of nodes, by their hash
	seed       maphash.Seed
}

func (b *trieBuilder) fits() bool { return b.visitsLeft >= 0 && len(b.trie)/nodeSize <= b.maxNodes }

// node returns the slots from start on, each of which has slotBits of address below it.
func (b *trieBuilder) node(start V6, slotBits uint8) (slots [nodeSize]byte) {
	b.visitsLeft--
	width := V6{Hi: 1 << (slotBits - 64), Lo: 1 << slotBits} // One of these shifts is too long, and gives 0.
	for i := 0; i < nodeSize && b.fits(); i += 4 {
		next := start.plus(width)
		le.PutUint32(slots[i:], b.slot(start, next.prev(), slotBits))
		start = next
	}
	return slots
}

// slot returns the value of the slot for the addresses from first to last, and builds its node if it needs one.
func (b *trieBuilder) slot(first, last V6, slotBits uint8) uint32 {
	for b.at < len(b.spans) && b.spans[b.at].last.less(first) {
		b.at++
	}
	switch rest := b.spans[b.at:]; {
	case len(rest) == 0 || last.less(rest[0].first):
		return noneListed
	case !first.less(rest[0].first) && !rest[0].last.less(last):
		return allListed
	case len(rest) <= b.leafSpans || last.less(rest[b.leafSpans].first):
		return searchFlag + uint32(b.at)
	}
	node := b.node(first, slotBits-8)
	hash := maphash.Bytes(b.seed, node[:])
	if offset, ok := b.known[hash]; ok && [nodeSize]byte(b.trie[offset:]) == node {
		return offset
	}
	b.known[hash] = uint32(len(b.trie))
	b.trie = append(b.trie, node[:]...)
	return b.known[hash]
}
