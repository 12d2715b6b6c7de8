package store

import (
	"errors"
	"fmt"
	"os"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// served is an open filter file of any kind, which the store serves or imports.
type served struct {
	keyed
	file *kinds.Filter
	size uint64

	layers   layers
	noLayers error // why this kind of filter cannot be dumped or imported, or nil if it can
}

func openServed(path string, opts ...file.Option) (*served, error) {
	f, err := kinds.Open(path, opts...)
	if err != nil {
		return nil, err
	}
	s := &served{file: f}
	s.keyed, err = newKeyed(f.Store, f.Hashing)
	if err == nil {
		s.layers, err = layersOf(f)
	}
	switch {
	case errors.Is(err, file.ErrKind):
		s.noLayers = fmt.Errorf("a %s has no dump: copy its file", f.Kind)
	case err != nil:
		f.Close()
		return nil, err
	}
	if stat, err := os.Stat(path); err == nil {
		s.size = uint64(stat.Size())
	}
	return s, nil
}

// layersOf returns a file's layers. If it has only RedisBloom's, it puts an empty one of ours above them.
func layersOf(f *kinds.Filter) (l layers, err error) {
	l.base, l.filter, err = f.Layers()
	if err != nil || l.filter != nil {
		return l, err
	}
	above, err := describeAbove(l.base.Header)
	if err != nil {
		return l, err
	}
	l.filter, err = scalable.Blank(above.Hashing, above.Layout)
	return l, err
}

func (s *served) hashWindow(w *core.Window, items [][]byte) ([]uint64, error) {
	return s.hash(w, items, s.file.Table())
}

func (s *served) lookup(items [][]byte, hashes []uint64, found []bool) error {
	return s.guard(func() error {
		s.contains(items, hashes, found)
		return nil
	})
}

func (s *served) info() Info {
	if s.noLayers == nil {
		return s.layers.info()
	}
	facts := s.store.Facts()
	return Info{Capacity: facts.Capacity, Size: s.size, Layers: 1, Count: facts.Count}
}

func (s *served) dumped() (layers, uint64, error) { return s.layers, s.serial, s.noLayers }

func (s *served) guard(read func() error) error { return s.file.Guard(read) }

// Intact lets a follower see that the file was overwritten.
func (s *served) Intact() error { return s.file.Intact() }

// Close lets go of the file.
func (s *served) Close() error { return s.file.Close() }
