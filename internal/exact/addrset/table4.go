package addrset

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/mem"
)

// Table4 is a stored set of IPv4 addresses, laid out for lookups. A lookup has three steps:
//
//  1. The screen has one bit for each network of some length. For nearly every address
//     that is not a member, the bit is clear and the lookup ends.
//  2. The index gives the few spans that reach into the address's network.
//  3. A search among those spans gives the exact answer.
//
// If there are so many single hosts that they would set too many of the screen's bits, they
// are left out of it and go into a Bloom filter. An address must then pass one of the two.
type Table4 struct {
	screen     Screen
	indexShift uint8       // the number of host bits in one of the index's networks
	hosts      *core.Table // the Bloom filter, or nil
	seed       uint64
	index      []byte // for each network, the number of the first span that does not end before it
	members    Plain4
}

// Sections4 is the number of sections that a Table4 takes.
const Sections4 = 4

// manyHosts is the number of single hosts from which they get a Bloom filter. So many
// would let 6% of all addresses through the largest screen that stays in the cache.
const manyHosts = 1 << 19

func hostHash(a V4, seed uint64) uint64 { return asm.NextLine(asm.NextLine(uint64(a) ^ seed)) }

// Table returns the sections of a Table4: members, index, screen and filter.
func (s *Set4) Table(seed uint64) (sections [][]byte, err error) {
	sections = [][]byte{s.Bytes(), nil, nil, nil}
	if s.dense != nil {
		return sections, nil
	}
	sections[1] = buildIndex(s.spans)
	hosts := countHosts(s.spans)
	if hosts < manyHosts {
		sections[2] = buildScreen(s.spans)
		return sections, nil
	}
	sections[2] = buildScreen(withoutHosts(s.spans))
	sections[3], err = nameset.BuildFilter(hosts, func(yield func(uint64) bool) {
		for _, r := range s.spans {
			if r.isHost() && !yield(hostHash(r.first, seed)) {
				return
			}
		}
	})
	return sections, err
}

// buildScreen gives the screen 16 to 32 bits for each span, which lets 3% to 6% of addresses
// through. A screen gets twice as many while it fits in 1 MiB, and so in the second-level cache.
// It gets four times as many while it fits in half of that, which leaves room for the index too.
func buildScreen(spans []span[V4]) bitmap {
	spanBits := bits.Len(uint(len(spans)))
	prefix := max(spanBits+4, min(spanBits+5, 23), min(spanBits+6, 22))
	screen := make(bitmap, 1<<(prefix-3))
	for _, r := range spans {
		screen.fill(r.first>>(32-prefix), r.last>>(32-prefix), true)
	}
	return screen
}

// buildIndex gives the index a network for each span or so, up to 65,536 networks, and in a
// larger set one for every four to eight spans. One more entry closes the last network.
func buildIndex(spans []span[V4]) []byte {
	spanBits := bits.Len(uint(len(spans)))
	prefix := max(spanBits-3, min(spanBits, 16))
	index := make([]byte, 0, (1<<prefix+1)*4)
	at := 0
	for network := range uint64(1<<prefix + 1) {
		for at < len(spans) && uint64(spans[at].last) < network<<(32-prefix) {
			at++
		}
		index = le.AppendUint32(index, uint32(at))
	}
	return index
}

// OpenTable4 checks the sizes of sections. Lookups are then safe whatever they hold.
func OpenTable4(sections [][]byte, seed uint64, owner *mem.Region) (t Table4, err error) {
	members, index, screen, filter := sections[0], sections[1], sections[2], sections[3]
	if len(members) == fullBitmapSize {
		return Table4{screen: Screen{bits: members}}, nil
	}
	networks := len(index)/4 - 1
	membersFit := len(members) <= fullBitmapSize && len(members)%spanSize4 == 0
	screenFits := isPowerOfTwo(len(screen)) && len(screen) < fullBitmapSize
	indexFits := isPowerOfTwo(networks) && networks <= 1<<28
	if !membersFit || !screenFits || !indexFits {
		return Table4{}, errors.New("the IPv4 table has an impossible size")
	}
	t = Table4{
		screen:     Screen{bits: screen, shift: uint8(29 - bits.TrailingZeros(uint(len(screen))))},
		indexShift: uint8(32 - bits.TrailingZeros(uint(networks))),
		seed:       seed,
		index:      index,
		members:    members,
	}
	if len(filter) > 0 {
		t.hosts, err = nameset.OpenFilter(filter, owner)
	}
	return t, err
}

func isPowerOfTwo(n int) bool { return n > 0 && n&(n-1) == 0 }

// Screen returns a screen that rules out neither a member nor any of some more addresses.
func (t *Table4) Screen(more []V6) Screen {
	screen := t.screen
	tooLargeToCopy := len(more) > 0 && screen.isExact()
	if t.hosts != nil || tooLargeToCopy {
		return Screen{}
	}
	if len(more) > 0 {
		screen.bits = slices.Clone(screen.bits)
	}
	for _, a := range more {
		if a.IsMapped() {
			network := V4(a.Lo) >> screen.shift
			screen.bits[network>>3] |= 1 << (network & 7)
		}
	}
	return screen
}

// Contains reports whether a is a member.
func (t *Table4) Contains(a V4) bool {
	if t.screen.RulesOut(a) && (t.hosts == nil || !t.hosts.Contains(hostHash(a, t.seed))) {
		return false
	}
	if t.screen.isExact() {
		return true
	}
	bounds := t.bounds(a)
	return t.members.search(a, uint32(bounds), uint32(bounds>>32))
}

// bounds reads two adjacent entries of the index. The low half of the result is
// the number of the first span that may hold a, and the high half that of the last.
func (t *Table4) bounds(a V4) uint64 { return le.Uint64(t.index[a>>t.indexShift*4:]) }
