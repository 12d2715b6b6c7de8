package store

import (
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/parse/keytext"
)

// source is what lookups, BF.INFO and dumps read: one of the store's own filters, or a served file.
type source interface {
	// stage hashes a window of items, up to one that is not of the filter's kind.
	stage(w *core.Window, items [][]byte) ([]uint64, error)
	// lookup fails if the bits' file was overwritten under it.
	lookup(items [][]byte, hashes []uint64, found []bool) error
	info() Info

	// dumped returns the layers for a dump, and a number that tells them from any that take their place.
	dumped() (l layers, serial uint64, err error)
	// guard runs a read of those layers' bits.
	guard(read func() error) error
}

// keyed is a filter of any kind that takes items as clients send them.
type keyed struct {
	store   kind.Store
	hash    keytext.Hasher
	digests core.Hasher[[]byte] // zero unless the keys are hex
	serial  uint64
}

var serials atomic.Uint64

func newKeyed(store kind.Store, hashing file.Hashing) (k keyed, err error) {
	k = keyed{store: store, serial: serials.Add(1)}
	if k.hash, err = keytext.NewHasher(hashing); err == nil && hashing.Keys == file.Hex {
		k.digests, err = core.NewHasher[[]byte](hashing)
	}
	return k, err
}

func (k *keyed) contains(items [][]byte, hashes []uint64, found []bool) {
	kinds.Lookup(k.store, items, hashes, found)
	k.digests.FindUndecoded(items, found, k.store.Contains)
}

// owned is a filter in the store's own memory.
type owned struct {
	keyed
	layers
}

func (o *owned) stage(w *core.Window, items [][]byte) ([]uint64, error) {
	return o.hash(w, items, o.filter.Table(o.filter.Len()-1))
}

func (o *owned) lookup(items [][]byte, hashes []uint64, found []bool) error {
	o.contains(items, hashes, found)
	return nil
}

func (o *owned) dumped() (layers, uint64, error) { return o.layers, o.serial, nil }

func (o *owned) guard(read func() error) error { return read() }

// Close frees the bits.
func (o *owned) Close() error { return o.store.Close() }
