package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/mmap"
)

// Serve answers the lookups of a name from a file, and later from each file that replaces it.
// The filter is not copied into the folder. Call it without the lock.
func (s *Store) Serve(name, path string) error {
	s.Lock()
	defer s.Unlock()
	if s.DB(0).live([]byte(name)) != nil {
		return fmt.Errorf("cannot serve %s: the name %q is taken", path, name)
	}
	if s.keys.dbs[0].byName[name] != nil { // An expired filter still has the name.
		if err := s.commit(beginRecord(s.record, opDelete, 0, name)); err != nil {
			return err
		}
	}
	follower, err := mmap.Follow(path, openServed, mmap.OnReload(func(err error) {
		if err != nil {
			s.config.Log.Warn("a reload failed", "name", name, "error", err)
		} else {
			s.config.Log.Info("answering from the new file", "name", name, "file", path)
		}
	}))
	if err != nil {
		return err
	}
	s.keys.put(&entry{name: name, file: follower, expiry: Never})
	return nil
}

// importAnew is advice for the user. It does not suggest DEL, because an add between that and
// the restart would give the name an empty filter, which would then stay.
const importAnew = "to take the file in, import it under a new name, then RENAME"

// Import copies a file into database 0, once. At later starts the folder has the filter, and
// the file may have changed or gone. Call it without the lock.
func (s *Store) Import(name, path string) error {
	s.Lock()
	defer s.Unlock()
	earlierPath, recorded := s.imported[name]
	importedBefore := recorded && earlierPath == path
	e := s.DB(0).live([]byte(name))
	hasFilter := e != nil && !e.loading()
	if importedBefore && hasFilter {
		s.config.Log.Info("imported before, so the file is not read; "+importAnew, "name", name, "file", path)
		return nil
	}

	src, err := openServed(path)
	switch {
	case err != nil && importedBefore:
		s.config.Log.Warn("the imported filter was deleted, and its file cannot take its place",
			"name", name, "error", err)
		return nil
	case err != nil && hasFilter:
		return fmt.Errorf("%w; the folder has a filter named %q already: to keep that, drop the --import", err, name)
	case err != nil:
		return err
	}
	defer src.Close()

	err = src.guard(func() error { return s.importFrom(src, name, path) })
	if err == nil {
		err = s.commit(append(beginRecord(s.record, opImported, 0, name), path...))
	}
	if err != nil {
		return fmt.Errorf("cannot import %s as %q: %w", path, name, err)
	}
	return diskError(s.journal.Sync())
}

// importFrom copies an open file to a free name. If the name has a filter
// already, it only checks that the filter came from this file.
func (s *Store) importFrom(src *served, name, path string) error {
	e := s.DB(0).live([]byte(name))
	_, recorded := s.imported[name]
	switch {
	case src.noLayers != nil:
		return fmt.Errorf("a %s cannot be imported; serve it with --file", src.file.Kind)
	case e == nil || e.loading():
		return s.DB(0).copyIn([]byte(name), src)
	case e.file == nil && e.covers(src.layers):
		return nil
	case e.file == nil && !recorded && e.filter.Hashing().SameHashes(src.layers.filter.Hashing()):
		// In a folder from before imports were recorded, only the seed shows that the filter came from this file.
		s.config.Log.Warn("the file has keys that the name's filter lacks; "+importAnew, "name", name, "file", path)
		return nil
	}
	return errors.New("the name has another filter; to keep that, drop the --import; " + importAnew)
}

// copyIn loads a filter piece by piece, as from a dump. A crash leaves it marked
// as partly loaded, and the next start loads it again.
func (d DB) copyIn(name []byte, from *served) error {
	what := from.layers.describe()
	pieces := what.pieces()
	if err := d.create(name, what, lack{missingPieces: pieces}); err != nil {
		return err
	}
	for i := range pieces {
		// The guard ends before the commit, so a file that was overwritten meanwhile never counts as whole.
		var record []byte
		err := from.guard(func() error {
			// An empty piece needs no record, unless it is the last, which completes the filter.
			if bits := from.layers.piece(i); i == pieces-1 || !isEmpty(bits) {
				record = pieceRecord(d.record, d.index, name, i, bits)
			}
			return nil
		})
		if err == nil && record != nil {
			err = d.commit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// covers reports whether l is a copy of original, perhaps with more items added since.
func (l layers) covers(original layers) bool {
	if original.base != nil {
		if !l.hasBaseOf(original) {
			return false
		}
		if !original.hasAdds() {
			return true
		}
	}
	if !l.filter.Hashing().SameHashes(original.filter.Hashing()) || l.filter.Len() < original.filter.Len() {
		return false
	}
	for i, theirs := range original.filter.Tables() {
		ours := l.filter.Table(i)
		if ours.Lines != theirs.Lines || !hasAllBits(ours.Bytes(), theirs.Bytes()) {
			return false
		}
	}
	return true
}

// hasBaseOf reports whether l has the same layers from RedisBloom as other, which must have some.
func (l layers) hasBaseOf(other layers) bool {
	return l.base != nil &&
		bytes.Equal(l.base.Stored, other.base.Stored) &&
		bytes.Equal(l.base.Bits(), other.base.Bits())
}

// hasAllBits reports whether the two have one length, and every bit that is set in part is set in whole.
func hasAllBits(whole, part []byte) bool {
	return slices.EqualFunc(mem.View[uint64](whole), mem.View[uint64](part), func(w, p uint64) bool {
		return p&^w == 0
	})
}
