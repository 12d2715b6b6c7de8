package store

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// Spec describes a new filter. The zero Spec makes none.
type Spec struct {
	Capacity  uint64
	Rate      float64
	Expansion uint64 // 0 for a filter that does not grow
}

// Reserve makes an empty filter.
func (d DB) Reserve(name []byte, spec Spec) error {
	if d.live(name) != nil {
		return ErrExists
	}
	layout, err := scalable.Plan(spec.Capacity, spec.Rate, spec.Expansion)
	if errors.Is(err, scalable.ErrFull) {
		return fmt.Errorf("with 64-bit hashes, a scalable filter cannot keep a rate of %g for %d items: "+
			"raise the rate, or lower the capacity", spec.Rate, spec.Capacity)
	}
	if err != nil {
		return err
	}
	hashing, err := core.NewHashing[[]byte](nil)
	if err != nil {
		return err
	}
	return d.create(name, description{Hashing: hashing, Layout: layout}, lack{})
}

// create makes a filter with no bit set. It allocates the memory before it writes
// the record, so that the journal never holds a filter that cannot be made.
func (d DB) create(name []byte, what description, lacking lack) error {
	if err := checkName(name); err != nil {
		return err
	}
	needed := what.footprint().total + uint64(len(name))
	if old := d.names().byName[string(name)]; old != nil {
		needed -= min(needed, old.memory.total+uint64(len(name)))
	}
	if err := d.checkMemory(needed); err != nil {
		return err
	}
	c := creation{db: d.index, name: string(name), expiry: Never, lack: lacking, description: what}
	e, err := c.entry()
	if err != nil {
		return memoryError(err)
	}
	if err := d.log(c.record(d.record)); err != nil {
		_ = e.Close()
		return err
	}
	d.keys.put(e)
	return nil
}

// readable returns a name's filter, unless that is missing or only partly loaded.
func (d DB) readable(name []byte) (source, error) {
	switch e := d.live(name); {
	case e == nil:
		return nil, ErrNotFound
	case e.loading():
		return nil, ErrLoading
	case e.file != nil:
		return e.file.Current(), nil
	default:
		return &e.owned, nil
	}
}

// Info is what BF.INFO tells of a filter.
type Info struct{ Capacity, Size, Layers, Count, Expansion uint64 }

// Info describes a filter.
func (d DB) Info(name []byte) (Info, error) {
	src, err := d.readable(name)
	if err != nil {
		return Info{}, err
	}
	return src.info(), nil
}

// Scratch is working memory for Contains and Add. A caller reuses one, to avoid allocations.
type Scratch struct {
	window core.Window
	hashes []uint64
	seen   []uint16
}

// Contains looks items up. It sets found[i] for the first done of them, which is
// all unless there is an error. A filter that does not exist holds nothing.
func (d DB) Contains(name []byte, items [][]byte, found []bool, scratch *Scratch) (done int, err error) {
	src, err := d.readable(name)
	if errors.Is(err, ErrNotFound) {
		clear(found)
		return len(items), nil
	}
	for done < len(items) && err == nil {
		var hashes []uint64
		hashes, err = src.hashWindow(&scratch.window, items[done:])
		if err := src.lookup(items[done:done+len(hashes)], hashes, found[done:]); err != nil {
			return 0, err
		}
		done += len(hashes)
	}
	return done, err
}

// addWindow is the largest number of items in one journal record.
const addWindow = 2048

// Add adds items to a filter, which it makes from spec if there is none. It sets added[i]
// to whether the item was new, for the first done items. That is all unless there is an error.
func (d DB) Add(name []byte, spec Spec, items [][]byte, added []bool, scratch *Scratch) (done int, err error) {
	if err := d.journal.Reserve(ReservationToAdd(name, len(items))); err != nil {
		return 0, d.noteWrite(err)
	}
	e, err := d.addable(name, spec)
	if err != nil {
		return 0, err
	}
	for window := range slices.Chunk(items, addWindow) {
		hashes, badItem := e.hashAll(window, scratch)
		n, err := d.addHashes(e, window[:len(hashes)], hashes, added[done:], scratch)
		done += n
		if err != nil {
			return done, err
		}
		if badItem != nil {
			return done, badItem
		}
	}
	return done, nil
}

// hashAll hashes items into scratch, up to the first that is not of the filter's key kind.
func (e *entry) hashAll(items [][]byte, scratch *Scratch) (hashes []uint64, err error) {
	hashes = scratch.hashes[:0]
	for len(hashes) < len(items) && err == nil {
		var more []uint64
		more, err = e.hashWindow(&scratch.window, items[len(hashes):])
		hashes = append(hashes, more...)
	}
	scratch.hashes = hashes
	return hashes, err
}

// addable returns the filter that an add goes to, and makes it if necessary.
func (d DB) addable(name []byte, spec Spec) (*entry, error) {
	switch e, err := d.changeable(name); {
	case err != nil:
		return nil, err
	case e != nil && e.loading():
		return nil, ErrLoading
	case e != nil:
		return e, diskError(d.journal.Ready())
	case spec == Spec{}:
		return nil, ErrNotFound
	}
	err := d.Reserve(name, spec)
	return d.live(name), err
}

// addHashes adds one window of items. It finds the new ones before it sets any
// bit, because their hashes must go to the journal first.
func (s *Store) addHashes(
	e *entry, items [][]byte, hashes []uint64, added []bool, scratch *Scratch,
) (done int, err error) {
	added = added[:len(hashes)]
	e.contains(items, hashes, added)
	fresh := scratch.keepFresh(hashes, added)
	stored := 0
	for stored < len(fresh) && err == nil {
		var n int
		n, err = s.insert(e, fresh[stored:])
		stored += n
	}
	if err == nil {
		return len(added), nil
	}
	// The items that are done end just before the first new one that was not stored.
	for ; stored > 0 || !added[done]; done++ {
		if added[done] {
			stored--
		}
	}
	return done, err
}

// keepFresh moves the hashes of new items to the front of hashes, and returns them. On entry,
// answers says whether the filter has each item. On return it says whether the item is new,
// which it is if the filter lacks it and it does not repeat an earlier one.
func (scratch *Scratch) keepFresh(hashes []uint64, answers []bool) (fresh []uint64) {
	size := 4 << bits.Len(uint(len(hashes)))
	scratch.seen = slices.Grow(scratch.seen[:0], size)[:size]
	// seen is a hash table with linear probing. A slot holds 1 + an index in fresh, or 0 if it is empty.
	seen := scratch.seen
	clear(seen)
	fresh = hashes[:0]
	for i, hash := range hashes {
		at := int(hash) & (size - 1)
		for seen[at] != 0 && fresh[seen[at]-1] != hash {
			at = (at + 1) & (size - 1)
		}
		answers[i] = !answers[i] && seen[at] == 0
		if answers[i] {
			fresh = append(fresh, hash)
			seen[at] = uint16(len(fresh))
		}
	}
	return fresh
}

// insert logs and adds as many hashes as fit in one layer.
func (s *Store) insert(e *entry, hashes []uint64) (n int, err error) {
	if e.base != nil && e.base.Full() {
		return 0, ErrFull
	}
	if e.filter.Space() == 0 {
		if err := s.grow(e); err != nil {
			return 0, err
		}
	}
	hashes = hashes[:min(uint64(len(hashes)), e.filter.Space())]
	record := beginRecord(s.record, opAdd, e.db, e.name)
	for _, hash := range hashes {
		record = le.AppendUint64(record, hash)
	}
	if err := s.log(record); err != nil {
		return 0, err
	}
	return len(hashes), e.filter.Insert(hashes)
}

// grow gives a filter another layer. That needs no record, since a replay of the adds grows it alike.
func (s *Store) grow(e *entry) error {
	layout := e.filter.Layout()
	if layout.Expansion == 0 {
		return ErrFull
	}
	next, err := layout.Next()
	if err != nil {
		return err
	}
	if err := s.checkMemory(layerFootprint(next.Size()).total); err != nil {
		return err
	}
	defer s.keys.remeasure(e)
	return memoryError(e.filter.Grow())
}
