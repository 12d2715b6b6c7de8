package scalable

import (
	"github.com/bloomline/bloomline/blocked"
)

// Info describes a scalable filter as it is now.
type Info struct {
	Count      uint64  // keys that were new when added
	Capacity   uint64  // keys that fit before the next layer is added
	Rate       float64 // false-positive rate that it stays under
	Bytes      uint64  // size of its bits
	Layers     int
	Seed       uint64
	IgnoreCase bool
}

func infoOf[K blocked.Key](b *body[K]) Info {
	facts, hashing := b.Facts(), b.Hashing()
	return Info{
		Count:      facts.Count,
		Capacity:   facts.Capacity,
		Rate:       facts.Rate,
		Bytes:      facts.Bytes,
		Layers:     len(facts.Layers),
		Seed:       hashing.Seed,
		IgnoreCase: hashing.IgnoreCase,
	}
}
