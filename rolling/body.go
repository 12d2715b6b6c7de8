package rolling

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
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

var errZero = fmt.Errorf("%w: it is a zero value, which was neither made nor read", file.ErrClosed)

// body is what a Filter and a Reader share. The zero body acts as a closed one.
type body[K blocked.Key] struct {
	hasher core.Hasher[K]
	filter *rolling.Filter
}

func newBody[K blocked.Key](filter *rolling.Filter, err error) (body[K], error) {
	if err != nil {
		return body[K]{}, err
	}
	hasher, err := core.NewHasher[K](filter.Hashing)
	return body[K]{hasher, filter}, err
}

// copyOf closes stored.
func copyOf[K blocked.Key](stored *file.File, err error) (body[K], error) {
	if err != nil {
		return body[K]{}, err
	}
	defer stored.Region.Close()
	return newBody[K](rolling.Copy(stored))
}

// stageSize is how many keys of a batch share one reading of the clock.
const stageSize = 1024

// staged calls use with the hashes of keys, a stage at a time, and how many came before.
func (b *body[K]) staged(keys []K, use func(hashes []uint64, done int) error) error {
	if b.filter == nil {
		return errZero
	}
	stage := stages.Get().(*[stageSize]uint64)
	defer stages.Put(stage)
	for done := 0; done < len(keys); done += stageSize {
		if err := use(b.hasher.HashInto(stage[:], keys[done:], nil), done); err != nil {
			return err
		}
	}
	return b.filter.Err()
}

var stages = sync.Pool{New: func() any { return new([stageSize]uint64) }}

func (b *body[K]) contains(key K) bool {
	return b.filter == nil || b.filter.Contains(b.hasher.Hash(key))
}

func (b *body[K]) containsBatch(keys []K, found []bool) (hits int) {
	found = found[:len(keys):len(found)]
	err := b.staged(keys, func(hashes []uint64, done int) error {
		hits += b.filter.ContainsBatch(hashes, found[done:])
		return nil
	})
	if err != nil {
		return core.AllFound(found)
	}
	return hits
}

func (b *body[K]) info() Info {
	f := b.filter
	if f == nil {
		return Info{}
	}
	count := f.Count() // first, since it drops what is due
	return Info{f.Window, count, f.Capacity, f.Rate, f.Bytes(), f.Seed, f.IgnoreCase}
}

func (b *body[K]) estimatedRate() float64 {
	if b.filter == nil {
		return 1
	}
	return b.filter.EstimatedRate()
}

func (b *body[K]) WriteTo(w io.Writer) (int64, error) {
	if b.filter == nil {
		return 0, errZero
	}
	return b.filter.Write(w, file.Header{Hashing: b.hasher.Hashing()})
}

func (b *body[K]) close() error {
	if b.filter == nil {
		return nil
	}
	return b.filter.Close()
}
