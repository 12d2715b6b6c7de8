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
	} else if err != nil {
		return err
	}
	hashing, err := core.NewHashing[[]byte](nil)
	if err != nil {
		return err
	}
	return d.create(name, description{Hashing: hashing, Layout: layout}, lack{})
}

// create takes the memory before it logs, so the journal holds nothing that cannot be made.
func (d DB) create(name []byte, what description, lacking lack) error {
	if err := checkName(name); err != nil {
		return err
	}
	needed := what.footprint().total + uint64(len(name))
	if old := d.names().byName[string(name)]; old != nil {
		needed -= min(needed, old.memory.total+uint64(len(name)))
	}
	if err := d.afford(needed); err != nil {
		return err
	}
	c := creation{d.index, string(name), Never, lacking, what}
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

// readable returns the whole filter that a name has now.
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

// Scratch is memory that one caller lends to its calls.
type Scratch struct {
	window core.Window
	hashes []uint64
	seen   []uint16
}

// Contains sets found[i] for the first done items. A missing filter holds nothing.
func (d DB) Contains(name []byte, items [][]byte, found []bool, scratch *Scratch) (done int, err error) {
	src, err := d.readable(name)
	if errors.Is(err, ErrNotFound) {
		clear(found)
		return len(items), nil
	}
	for done < len(items) && err == nil {
		var hashes []uint64
		hashes, err = src.stage(&scratch.window, items[done:])
		if err := src.lookup(items[done:done+len(hashes)], hashes, found[done:]); err != nil {
			return 0, err
		}
		done += len(hashes)
	}
	return done, err
}

// addWindow is the most items behind one record.
const addWindow = 2048

// Add adds items, to a filter made from spec if there is none, and sets added[i]
// for the first done of them.
func (d DB) Add(name []byte, spec Spec, items [][]byte, added []bool, scratch *Scratch) (done int, err error) {
	if err := d.journal.Reserve(ReservationToAdd(name, len(items))); err != nil {
		return 0, d.noteWrite(err)
	}
	e, err := d.addable(name, spec)
	for done < len(items) && err == nil {
		hashes, rest := scratch.hashes[:0], items[done:min(len(items), done+addWindow)]
		var refused error
		for len(hashes) < len(rest) && refused == nil {
			var staged []uint64
			staged, refused = e.stage(&scratch.window, rest[len(hashes):])
			hashes = append(hashes, staged...)
		}
		scratch.hashes = hashes
		var n int
		if n, err = d.addHashes(e, rest[:len(hashes)], hashes, added[done:], scratch); err == nil {
			err = refused
		}
		done += n
	}
	return done, err
}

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

// addHashes finds the new hashes before it sets a bit, since they go to the journal first.
func (s *Store) addHashes(e *entry, items [][]byte, hashes []uint64, added []bool, scratch *Scratch) (done int, err error) {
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
	for ; stored > 0 || !added[done]; done++ {
		if added[done] {
			stored--
		}
	}
	return done, err
}

// keepFresh turns "found" into "new" in place, false for repeats, and moves the new hashes to the front.
func (scratch *Scratch) keepFresh(hashes []uint64, answers []bool) (fresh []uint64) {
	size := 4 << bits.Len(uint(len(hashes)))
	scratch.seen = slices.Grow(scratch.seen[:0], size)[:size]
	seen := scratch.seen // open addressing; 1 + an index in fresh
	clear(seen)
	fresh = hashes[:0]
	for i, hash := range hashes {
		at := int(hash) & (size - 1)
		for seen[at] != 0 && fresh[seen[at]-1] != hash {
			at = (at + 1) & (size - 1)
		}
		if answers[i] = !answers[i] && seen[at] == 0; answers[i] {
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
	record := begin(s.record, opAdd, e.db, e.name)
	for _, hash := range hashes {
		record = le.AppendUint64(record, hash)
	}
	if err := s.log(record); err != nil {
		return 0, err
	}
	return len(hashes), e.filter.Insert(hashes)
}

func (s *Store) grow(e *entry) error {
	layout := e.filter.Layout()
	if layout.Expansion == 0 {
		return ErrFull
	}
	next, err := layout.Next()
	if err != nil {
		return err
	}
	if err := s.afford(layerFootprint(next.Size()).total); err != nil {
		return err
	}
	defer s.keys.remeasure(e)
	return memoryError(e.filter.Grow())
}
