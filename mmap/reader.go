package mmap

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

// Reader answers from the file of a filter of any kind, for any goroutine. All the readers
// of a file share one copy in the page cache, and see shared writers' keys at once.
type Reader[K blocked.Key] struct{ body kinds.Typed[K, kind.Store] }

// Open maps a filter's file for reading, and verifies its checksum. The filter may be
// plain, scalable, counting, static or rolling, or one pulled from RedisBloom.
//
// It returns an [io/fs.PathError], ErrOverwritten, or one of the errors of [FromBytes].
func Open[K blocked.Key](path string, opts ...Option) (*Reader[K], error) {
	return wrap(kinds.OpenTyped[K](path, opts, kinds.View))
}

// FromBytes is Open for a file that the program holds, as from go:embed or a
// database. The reader answers from data itself, which must not change. It copies
// only data that is not aligned to 8 bytes, and never on amd64 or, with the
// vector kernels, arm64.
//
// It returns ErrMagic, ErrVersion, ErrKind, ErrKeyKind, ErrTruncated, ErrChecksum,
// ErrMalformed or ErrTooLarge.
func FromBytes[K blocked.Key](data []byte, opts ...Option) (*Reader[K], error) {
	return wrap(kinds.BorrowTyped[K](data, opts, kinds.View))
}

func wrap[K blocked.Key](body kinds.Typed[K, kind.Store], err error) (*Reader[K], error) {
	if err != nil {
		return nil, err
	}
	return &Reader[K]{body}, nil
}

// Contains reports whether a key may have been added. False is certain. It takes no lock.
func (r *Reader[K]) Contains(key K) bool {
	return inlined(func() bool {
		if r.body.Plain.Table != nil {
			return r.body.Plain.Contains(key)
		}
		return r.body.Contains(key)
	})
}

// inlined calls lookup. It is here for speed: the compiler has a far larger budget for inlining
// a function literal that is called once than a method. So a plain filter's lookup goes from
// its caller straight to the kernel.
func inlined(lookup func() bool) bool { return lookup() }

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true. It is
// faster, since the keys' cache misses overlap. It panics if found is shorter than keys.
func (r *Reader[K]) ContainsBatch(keys []K, found []bool) int {
	return r.body.ContainsBatch(keys, found)
}

// EstimatedCount returns about how many distinct keys the filter holds. It reads every bit.
func (r *Reader[K]) EstimatedCount() uint64 { return r.body.Fill().Count }

// EstimatedRate returns the false-positive rate at present. It reads every bit.
func (r *Reader[K]) EstimatedRate() float64 { return r.body.Fill().Rate }

// WriteTo writes a sealed copy of the file as it is now. It returns w's error, or one of [Reader.Intact].
func (r *Reader[K]) WriteTo(w io.Writer) (int64, error) { return r.body.WriteTo(w) }

// Close lets go of the file now, rather than when r is collected. It is safe under running
// calls. Afterwards Contains is true of every key. It fails only if the system cannot unmap the file.
func (r *Reader[K]) Close() error { return r.body.Close() }

// Info describes the filter. For one of several layers, it gives the capacity
// and size of all of them, and the lines of the newest.
func (r *Reader[K]) Info() blocked.Info { return blocked.Info(r.body.Info()) }

// MarshalText returns the file in base64, for a filter of its kind to unmarshal.
// Its errors are those of [Reader.Intact].
func (r Reader[K]) MarshalText() ([]byte, error) { return core.MarshalText(&r) }

// Intact returns nil if all answers so far came from the file's own bits. Otherwise it returns
// ErrClosed, or ErrOverwritten if the file was truncated or overwritten in place. In both cases
// Contains is true of every key; open the file again, or use [Follow].
func (r *Reader[K]) Intact() error { return r.body.Intact() }
