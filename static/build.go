package static

import (
	"cmp"
	"iter"
	"runtime"
	"sync"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/spool"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/static"
)

// Build returns a filter of keys, with a false-positive rate of at most rate.
// Keys may repeat, and there may be none. Rates above 0.4% save no space.
//
// It works on every core, and meanwhile takes about 11 bytes of memory for each key.
// The command's build --static needs no memory for each key.
//
// It returns [blocked.ErrInvalid] or [blocked.ErrTooLarge].
func Build[K blocked.Key](keys []K, rate float64, opts ...blocked.Option) (*Filter[K], error) {
	return build(rate, opts, func(hasher *core.Hasher[K], b *static.Builder) error {
		workers := min(runtime.GOMAXPROCS(0), len(keys)/spool.Run+1)
		failures := make([]error, workers)
		// The workers take turns at the runs of keys.
		work := func(w int) {
			run := make([]uint64, min(len(keys), spool.Run))
			for at := w * spool.Run; at < len(keys) && failures[w] == nil; at += workers * spool.Run {
				failures[w] = b.Add(hasher.HashInto(run, keys[at:], nil))
			}
		}
		var others sync.WaitGroup
		for w := 1; w < workers; w++ {
			others.Go(func() { work(w) })
		}
		work(0)
		others.Wait()
		return cmp.Or(failures...)
	})
}

// BuildSeq is Build for keys that come one by one. It ranges over them once and
// keeps none, so they may share a buffer. Its errors are those of Build.
func BuildSeq[K blocked.Key](keys iter.Seq[K], rate float64, opts ...blocked.Option) (*Filter[K], error) {
	return build(rate, opts, func(hasher *core.Hasher[K], b *static.Builder) error {
		var hashes []uint64
		for key := range keys {
			hashes = append(hashes, hasher.Hash(key))
			if len(hashes) == spool.Run {
				if err := b.Add(hashes); err != nil {
					return err
				}
				hashes = hashes[:0]
			}
		}
		return b.Add(hashes)
	})
}

// build returns the filter of the hashes that fill adds to a new builder.
func build[K blocked.Key](
	rate float64, opts []blocked.Option, fill func(*core.Hasher[K], *static.Builder) error,
) (*Filter[K], error) {
	hashing, err := core.NewHashing[K](opts)
	if err != nil {
		return nil, err
	}
	hasher, err := core.NewHasher[K](hashing)
	if err != nil {
		return nil, err
	}
	b, err := static.NewBuilder(hashing, rate, spool.Limit{})
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if err := fill(&hasher, b); err != nil {
		return nil, err
	}
	if err := b.Solve(nil); err != nil {
		return nil, err
	}
	stored, err := b.File()
	if err != nil {
		return nil, err
	}
	return wrap(kinds.TypedOf[K](stored, static.Of))
}
