package scalable

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/mmap"
)

// Reader answers from a scalable filter's file, for any goroutine.
type Reader[K blocked.Key] struct{ body body[K] }

// Open maps a scalable filter's file for reading, and verifies its checksum. It suits
// [mmap.Follow]. Its errors are those of [mmap.Open], with [mmap.ErrKind] for any other kind.
func Open[K blocked.Key](path string, opts ...mmap.Option) (*Reader[K], error) {
	b, err := kinds.OpenTyped[K](path, opts, scalable.View)
	if err != nil {
		return nil, err
	}
	return &Reader[K]{b}, nil
}

// Contains reports whether a key may have been added. False is certain. It takes no lock.
func (r *Reader[K]) Contains(key K) bool { return r.body.Contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true. It is
// faster, since the keys' cache misses overlap. It panics if found is shorter than keys.
func (r *Reader[K]) ContainsBatch(keys []K, found []bool) int {
	return r.body.ContainsBatch(keys, found)
}

// EstimatedCount returns about how many distinct keys the filter holds. It reads every bit.
func (r *Reader[K]) EstimatedCount() uint64 { return r.body.Fill().Count }

// EstimatedRate returns the false-positive rate at present. It reads every bit.
func (r *Reader[K]) EstimatedRate() float64 { return r.body.Fill().Rate }

// WriteTo writes the filter's file. It returns w's error, or one of [Reader.Intact].
func (r *Reader[K]) WriteTo(w io.Writer) (int64, error) { return r.body.WriteTo(w) }

// Close lets go of the file now, rather than when r is collected. It is safe under running
// calls. Afterwards Contains is true of every key. It fails only if the system cannot unmap the file.
func (r *Reader[K]) Close() error { return r.body.Close() }

// Info describes the filter.
func (r *Reader[K]) Info() Info { return infoOf(&r.body) }

// MarshalText returns the file in base64, for a [Filter] to unmarshal. Its errors are those of [Reader.Intact].
func (r Reader[K]) MarshalText() ([]byte, error) { return core.MarshalText(&r) }

// Intact returns nil if all answers so far came from the file's own bits. Otherwise it returns
// [mmap.ErrClosed], or [mmap.ErrOverwritten] if the file was truncated or overwritten in place.
func (r *Reader[K]) Intact() error { return r.body.Intact() }
