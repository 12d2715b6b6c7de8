package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/mmap"
)

// Serve answers lookups of a name from a file, and from each that replaces it.
// Nothing of it goes into the folder. Call it without the lock.
func (s *Store) Serve(name, path string) error {
	s.Lock()
	defer s.Unlock()
	if s.DB(0).live([]byte(name)) != nil {
		return fmt.Errorf("cannot serve %s: the name %q is taken", path, name)
	}
	if s.keys.dbs[0].byName[name] != nil {
		if err := s.commit(begin(s.record, opDelete, 0, name)); err != nil {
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
	if err == nil {
		s.keys.put(&entry{name: name, file: follower, expiry: Never})
	}
	return err
}

// importAnew does not advise DEL: an add before the restart would give the name an empty filter, which then stays.
const importAnew = "to take the file in, import it under a new name, then RENAME"

// Import copies a file into database 0, once. At later starts the folder has the filter, and
// the file may have changed or gone. Call it without the lock.
func (s *Store) Import(name, path string) error {
	s.Lock()
	defer s.Unlock()
	before, known := s.imported[name]
	again := known && before == path
	e := s.DB(0).live([]byte(name))
	if again && e != nil && !e.loading() {
		s.config.Log.Info("imported before, so the file is not read; "+importAnew, "name", name, "file", path)
		return nil
	}
	src, err := openServed(path)
	if err != nil && again {
		s.config.Log.Warn("the imported filter was deleted, and its file cannot take its place", "name", name, "error", err)
		return nil
	} else if err != nil && e != nil && !e.loading() {
		return fmt.Errorf("%w; the folder has a filter named %q already: to keep that, drop the --import", err, name)
	} else if err != nil {
		return err
	}
	defer src.Close()
	err = src.guard(func() error {
		switch {
		case src.noLayers != nil:
			return fmt.Errorf("a %s cannot be imported; serve it with --file", src.file.Kind)
		case e == nil || e.loading():
			return s.DB(0).copyIn([]byte(name), src)
		case e.file == nil && e.covers(src.layers):
			return nil
		case e.file == nil && !known && e.filter.Hashing().SameHashes(src.layers.filter.Hashing()):
			// Only the seed tells that it came from this file, if the folder is older than the record of imports.
			s.config.Log.Warn("the file has keys that the name's filter lacks; "+importAnew, "name", name, "file", path)
			return nil
		}
		return errors.New("the name has another filter; to keep that, drop the --import; " + importAnew)
	})
	if err == nil {
		err = s.commit(append(begin(s.record, opImported, 0, name), path...))
	}
	if err != nil {
		return fmt.Errorf("cannot import %s as %q: %w", path, name, err)
	}
	return diskError(s.journal.Sync())
}

// copyIn loads a filter as a dump would, so a crash leaves it partly loaded, for the next start to load again.
func (d DB) copyIn(name []byte, from *served) error {
	what := from.layers.describe()
	last := what.pieces() - 1
	err := d.create(name, what, lack{missing: last + 1})
	for i := 0; i <= last && err == nil; i++ {
		var record []byte
		err = from.guard(func() error { // before the commit, so that no overwritten file ever counts as whole
			if bits := from.layers.piece(i); i == last || !isEmpty(bits) {
				record = pieceRecord(d.record, d.index, name, i, bits)
			}
			return nil
		})
		if err == nil && record != nil {
			err = d.commit(record)
		}
	}
	return err
}

// covers reports whether l is part, but for later adds.
func (l layers) covers(part layers) bool {
	if part.base != nil {
		if l.base == nil || !bytes.Equal(l.base.Stored, part.base.Stored) || !bytes.Equal(l.base.Bits(), part.base.Bits()) {
			return false
		} else if !part.hasAdds() {
			return true
		}
	}
	if !l.filter.Hashing().SameHashes(part.filter.Hashing()) || l.filter.Len() < part.filter.Len() {
		return false
	}
	for i, p := range part.filter.Tables() {
		w := l.filter.Table(i)
		if w.Lines != p.Lines ||
			!slices.EqualFunc(mem.View[uint64](w.Bytes()), mem.View[uint64](p.Bytes()), func(w, p uint64) bool { return p&^w == 0 }) {
			return false
		}
	}
	return true
}
