package store

import (
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/parse/keytext"
)

// source is a filter that takes items as clients send them.
type source struct {
	layers   // none for a file of a kind that has no Bloom layers
	hash     keytext.Hasher
	digests  core.Hasher[[]byte] // zero unless the keys are hex
	mapped   *kinds.Filter       // nil unless the bits are a file's
	fileSize uint64
	serial   uint64 // tells it from a source of the same seed that takes its place
}

var serials atomic.Uint64

func newSource(hashing file.Hashing) (source, error) {
	s := source{serial: serials.Add(1)}
	var err error
	if s.hash, err = keytext.NewHasher(hashing); err == nil && hashing.Keys == file.Hex {
		s.digests, err = core.NewHasher[[]byte](hashing)
	}
	return s, err
}

// stage hashes a window of items, up to one that is not of the filter's kind.
func (s *source) stage(w *core.Window, items [][]byte) ([]uint64, error) {
	if s.filter == nil {
		return s.hash(w, items, nil)
	}
	return s.hash(w, items, s.filter.Table(s.filter.Len()-1))
}

// lookup fails if the bits' file was overwritten under it.
func (s *source) lookup(items [][]byte, hashes []uint64, found []bool) error {
	return s.guard(func() error {
		if s.filter == nil {
			return s.mapped.LookupKeys(items, hashes, found)
		}
		s.contains(items, hashes, found)
		s.digests.FindUndecoded(items, found, s.filter.Contains)
		return nil
	})
}

// guard runs a read of the bits.
func (s *source) guard(read func() error) error {
	if s.mapped == nil {
		return read()
	}
	return s.mapped.Guard(read)
}

func (s *source) info() Info {
	if s.filter == nil {
		return Info{Capacity: s.mapped.Capacity, Size: s.fileSize, Layers: 1, Count: s.mapped.Held()}
	}
	l := s.filter.Layout()
	info := Info{l.Capacity(), l.Size(), uint64(len(l.Layers)), l.Count(), l.Expansion}
	if base := s.base; base != nil {
		if info.Count == 0 {
			info.Layers = 0 // until then, all but the size is what RedisBloom said
		}
		info.Capacity = base.CapacityWith(l)
		info.Size, info.Layers, info.Count = info.Size+base.Bytes, info.Layers+uint64(len(base.Layers)), info.Count+base.Items
	}
	return info
}

// Close frees the bits.
func (s *source) Close() error {
	if s.mapped != nil {
		return s.mapped.Close()
	}
	return s.close()
}
