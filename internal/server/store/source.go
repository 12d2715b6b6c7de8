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
	// hashWindow hashes one window of items. It stops with an error at an item that is not of the filter's key kind.
	hashWindow(w *core.Window, items [][]byte) ([]uint64, error)
	// lookup sets found[i] for each hash. It fails if a served file was overwritten meanwhile.
	lookup(items [][]byte, hashes []uint64, found []bool) error
	info() Info

	// dumped returns the layers for a dump, and a number that differs for any filter that replaces them.
	dumped() (l layers, serial uint64, err error)
	// guard runs a read of those layers' bits, and fails as lookup does.
	guard(read func() error) error
}

// keyed is a filter of any kind that takes items as clients send them.
type keyed struct {
	store   kind.Store
	hash    keytext.Hasher
	digests core.Hasher[[]byte] // zero unless the keys are hex
	serial  uint64              // unique in this process
}

var serials atomic.Uint64

func newKeyed(store kind.Store, hashing file.Hashing) (k keyed, err error) {
	k = keyed{store: store, serial: serials.Add(1)}
	k.hash, err = keytext.NewHasher(hashing)
	if err == nil && hashing.Keys == file.Hex {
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

func (o *owned) hashWindow(w *core.Window, items [][]byte) ([]uint64, error) {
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
