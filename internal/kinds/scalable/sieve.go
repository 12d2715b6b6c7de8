package scalable

import (
	"slices"
	"sync"
)

// window is long enough to hide the start of each layer's prefetching, and
// short enough for a sieve to stay in the first-level cache.
const window = 1024

// sieve narrows a window of hashes to those that no layer holds, a layer at a
// time, so that each pass runs through the batch kernel.
type sieve struct {
	hashes  [window]uint64
	places  [window]uint16 // where each stood in the window
	answers [window]bool
	left    int // how many hashes remain, at the front of the arrays
}

var sieves = sync.Pool{New: func() any { return new(sieve) }}

var inOrder = func() (places [window]uint16) {
	for i := range places {
		places[i] = uint16(i)
	}
	return places
}()

func (s *sieve) fill(hashes []uint64) {
	s.left = copy(s.hashes[:], hashes)
	copy(s.places[:], inOrder[:s.left])
}

// drop removes the hashes that any of the layers holds.
func (s *sieve) drop(list []*layer) {
	for _, l := range slices.Backward(list) {
		if l.ContainsBatch(s.hashes[:s.left], s.answers[:s.left]) == 0 {
			continue
		}
		kept := 0
		for i, held := range s.answers[:s.left] {
			s.hashes[kept], s.places[kept] = s.hashes[i], s.places[i]
			if !held {
				kept++
			}
		}
		s.left = kept
	}
}
