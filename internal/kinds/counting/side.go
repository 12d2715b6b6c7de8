package counting

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

// sideTable holds the counters of the blocks that outgrew their codes. It grows
// in chunks, so an entry never moves. Entries that are given back are used again.
type sideTable struct {
	chunks  [][]byte
	regions []*mem.Region // those that the chunks were allocated in
	free    link          // the first of the entries given back, each of which holds a link to the next
	unused  link          // the first entry that was never taken, unless all were

	used     atomic.Uint64 // entries that blocks link to, including those to noEntry
	capacity uint64        // entries in all chunks
	limit    uint64        // one entry for each block
	// refusal is why the table could not grow. It does not try again, since each
	// failure costs a garbage collection.
	refusal error
}

// link names an entry by its chunk, counted from 1, and its place in the chunk.
type link uint64

const (
	placeBits = 48
	// noEntry is the link of a block that got no entry for lack of memory. All its
	// counters count as stuck, so it never loses a key.
	noEntry link = 0
)

func linkTo(chunk, place int) link { return link(chunk+1)<<placeBits | link(place) }

func (l link) chunk() int { return int(l>>placeBits) - 1 }
func (l link) place() int { return int(l & (1<<placeBits - 1)) }

// linkOf returns the link that stands in place of a block's codes.
func linkOf(codes *asm.Block) link { return link(codes[1]) }

// codes returns what stands in place of the codes of the block that owns the entry.
func (l link) codes() asm.Block { return asm.Block{little(sideMark), uint64(l)} }

// allStuck is the entry behind noEntry. Nothing writes to a stuck counter, so tables can share it.
var allStuck = func() (c counters) {
	for i := range c {
		c[i] = Stuck<<4 | Stuck
	}
	return c
}()

func (s *sideTable) entry(l link) *counters {
	if l == noEntry {
		return &allStuck
	}
	return (*counters)(s.chunks[l.chunk()][l.place()*countersSize:])
}

// put stores a block's counters. It returns noEntry if there is no memory for them.
func (s *sideTable) put(c *counters) link {
	l := s.take()
	if l != noEntry {
		*s.entry(l) = *c
	}
	s.used.Add(1)
	return l
}

func (s *sideTable) take() link {
	if l := s.free; l != noEntry {
		s.free = link(binary.NativeEndian.Uint64(s.entry(l)[:]))
		return l
	}
	if s.unused == noEntry && s.refusal == nil {
		s.refusal = s.growTo(s.capacity + s.nextChunk())
	}
	l := s.unused
	if l != noEntry {
		s.unused++
		if s.unused.place()*countersSize == len(s.chunks[l.chunk()]) {
			s.unused = noEntry
		}
	}
	return l
}

// nextChunk returns how many entries to grow by. Memory limits see only chunks of a
// huge page or more, since smaller ones come from the heap. So all but the first few are that large.
func (s *sideTable) nextChunk() uint64 {
	const hugePage = mem.HugePage / countersSize
	if s.capacity >= 2*hugePage {
		return max(s.capacity/8, hugePage)
	}
	return max(s.capacity/8, s.limit/256, 1)
}

// release gives an entry back.
func (s *sideTable) release(l link) {
	binary.NativeEndian.PutUint64(s.entry(l)[:], uint64(s.free))
	s.free = l
	s.used.Add(^uint64(0))
}

// adopt makes the entries of a file, which are all in use, the first chunk.
func (s *sideTable) adopt(entries []byte) {
	s.chunks = [][]byte{entries}
	s.capacity = uint64(len(entries) / countersSize)
	s.used.Store(s.capacity)
}

// growTo adds a chunk, unless the table has room for so many entries. It is for a
// table in which every entry has been taken.
func (s *sideTable) growTo(capacity uint64) error {
	capacity = min(capacity, s.limit)
	if capacity <= s.capacity {
		return nil
	}
	region, err := mem.Alloc((capacity - s.capacity) * countersSize)
	if err != nil {
		return err
	}
	s.unused = linkTo(len(s.chunks), 0)
	s.chunks = append(s.chunks, region.Bytes())
	s.regions = append(s.regions, region)
	s.capacity = capacity
	return nil
}

func (s *sideTable) close() {
	for _, region := range s.regions {
		region.Close()
	}
	s.chunks, s.regions = nil, nil
}
