package kinds

import (
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// Layers returns a filter from Open in the form that the server stores and dumps: a
// scalable filter, above any layers from RedisBloom. They share the filter's bits.
//
// A filter that is one table is a layer that never grows. One from RedisBloom with no later
// keys has no scalable filter. A kind that is not made of Bloom layers gives ErrKind.
func (f *Filter) Layers() (base *redisbloom.Base, later *scalable.Filter, err error) {
	err = f.read(func() (err error) {
		switch {
		case f.Kind == file.RedisBloom:
			pulled, err := redisbloom.View(f.source)
			if err == nil {
				base, later = pulled.Base, pulled.Later
			}
			return err
		case f.Kind == file.Scalable || f.Table() == nil:
			later, err = scalable.Of(f.source)
		default:
			later, err = scalable.Fixed(f.Hashing, f.Table(), f.keyCount())
		}
		return err
	})
	return base, later, err
}

// keyCount prefers the header's count, which is exact after a build and too low after later adds.
func (f *Filter) keyCount() uint64 {
	if fill := f.Store.Fill(); f.Count == 0 || f.Count < fill.MinCount {
		return fill.Count
	}
	return f.Count
}
