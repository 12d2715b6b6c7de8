package scalable

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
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

// body is what a Filter and a Reader share. The zero value acts as a closed filter.
type body[K blocked.Key] struct {
	first  core.Filter[K] // the oldest layer, whose kernels hash as they go
	layers *scalable.Filter
}

func newBody[K blocked.Key](layers *scalable.Filter) (b body[K], err error) {
	b.layers, b.first.Table = layers, layers.Table(0)
	b.first.Hasher, err = core.NewHasher[K](layers.Hashing())
	return b, err
}

// bodyOf takes charge of stored.
func bodyOf[K blocked.Key](stored *file.File, open func(*file.File) (*scalable.Filter, error)) (b body[K], err error) {
	layers, err := open(stored)
	if err == nil {
		b, err = newBody[K](layers)
	}
	if err != nil {
		stored.Region.Close()
	}
	return b, err
}

func (b *body[K]) hasGrown() bool { return b.layers != nil && b.layers.Len() > 1 }

func (b *body[K]) contains(key K) bool {
	if !b.hasGrown() {
		return b.first.Contains(key)
	}
	if second := b.first.Undecoded(); second != nil && b.layers.Contains(second.Hash(key)) {
		return true
	}
	return b.layers.Contains(b.first.Hash(key))
}

func (b *body[K]) containsBatch(keys []K, found []bool) (hits int) {
	if !b.hasGrown() {
		return b.first.ContainsBatch(keys, found)
	}
	found = found[:len(keys):len(found)]
	var window core.Window
	for done := 0; done < len(keys); done += len(window) {
		hits += b.layers.ContainsBatch(b.first.Stage(&window, keys[done:], nil), found[done:])
	}
	return hits + b.first.FindUndecoded(keys, found, b.layers.Contains)
}

func (b *body[K]) info() Info {
	if b.layers == nil {
		return Info{}
	}
	layout, hashing := b.layers.Layout(), b.layers.Hashing()
	return Info{layout.Count(), layout.Capacity(), layout.Rate, layout.Size(), len(layout.Layers), hashing.Seed, hashing.IgnoreCase}
}

func (b *body[K]) estimatedRate() float64 {
	if b.layers == nil {
		return 1
	}
	return b.layers.EstimatedRate()
}

func (b *body[K]) WriteTo(w io.Writer) (int64, error) {
	if b.layers == nil {
		return b.first.WriteTo(w) // which says that it is a zero value
	}
	return b.layers.Write(w, file.Header{Hashing: b.first.Hashing()})
}

func (b *body[K]) close() error {
	if b.layers == nil {
		return nil
	}
	return b.layers.Close()
}
