// Package kinds is the one way to open, make and change a filter of any kind.
//
// Filter is for the command and the server, which hash keys from their text. Typed is
// for the public packages, whose keys are Go values. Both stand on a kind.Store.
package kinds

import (
	"fmt"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/counting"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/plain"
	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/kinds/static"
	"github.com/bloomline/bloomline/internal/mem"
)

// registry has every kind of filter.
var registry = []*kind.Kind{
	&plain.Kind,
	&scalable.Kind,
	&counting.Kind,
	&static.Kind,
	&rolling.Kind,
	&redisbloom.Kind,
}

func kindOf(number file.Kind) (*kind.Kind, error) {
	for _, k := range registry {
		if k.Number == number {
			return k, nil
		}
	}
	return nil, fmt.Errorf("%w: it holds a %s, not a %s", file.ErrKind, number, file.Filter)
}

// View returns the filter that a file holds, of whatever kind, for lookups.
func View(stored *file.File) (kind.Store, error) {
	k, err := kindOf(stored.Kind)
	if err != nil {
		return nil, err
	}
	return k.View(stored)
}

// edit returns the filter that a file in private memory holds, for changes.
func edit(stored *file.File) (kind.Store, error) {
	k, err := kindOf(stored.Kind)
	if err != nil {
		return nil, err
	}
	if k.Edit == nil {
		return nil, fmt.Errorf("%w: it holds a %s, which does not change", file.ErrKind, stored.Kind)
	}
	return k.Edit(stored)
}

// openStore calls open, and returns an error if the file is truncated while open reads it.
func openStore[S kind.Store](stored *file.File, open func(*file.File) (S, error)) (store S, err error) {
	err = mem.Guard(func() (err error) {
		store, err = open(stored)
		return err
	})
	return store, err
}

// Lookup sets found[i] to whether keys[i], whose hash is hashes[i], may be in a store.
func Lookup(store kind.Store, keys [][]byte, hashes []uint64, found []bool) {
	store.ContainsBatch(hashes, found)
	if byText := store.Access().ByText; byText != nil {
		byText(keys[:len(hashes)], found)
	}
}
