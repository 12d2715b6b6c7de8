package rolling

import (
	"time"

	"github.com/bloomline/bloomline/blocked"
)

// Info describes a rolling filter as it is now.
type Info struct {
	Window     time.Duration
	Count      uint64  // keys that it holds; a renewed key counts up to five times
	Capacity   uint64  // keys that it expects in one window
	Rate       float64 // false-positive rate that it stays under
	Bytes      uint64  // size of its bits
	Seed       uint64
	IgnoreCase bool
}

func infoOf[K blocked.Key](b *body[K]) Info {
	facts, hashing := b.Facts(), b.Hashing()
	return Info{
		Window:     facts.Window,
		Count:      facts.Count,
		Capacity:   facts.Capacity,
		Rate:       facts.Rate,
		Bytes:      facts.Bytes,
		Seed:       hashing.Seed,
		IgnoreCase: hashing.IgnoreCase,
	}
}
