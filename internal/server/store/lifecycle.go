package store

import (
	"cmp"
	"errors"
	"fmt"
)

const maxName = 4096

var errReadOnly = errors.New("the filter is served from a file (--file), and cannot be changed")

func checkName(name []byte) error {
	if len(name) > maxName {
		return fmt.Errorf("a filter's name is longer than %d bytes", maxName)
	}
	return nil
}

// changeable returns a name's entry, or nil if it has none. A served file is an error.
func (d DB) changeable(name []byte) (*entry, error) {
	e := d.live(name)
	if e != nil && e.file != nil {
		return nil, errReadOnly
	}
	return e, nil
}

// Expiry returns when a filter expires, and whether it exists.
func (d DB) Expiry(name []byte) (at int64, found bool) {
	if e := d.live(name); e != nil {
		return e.expiry, true
	}
	return 0, false
}

// Memory returns the bytes that a filter counts toward the limit, and whether it exists.
func (d DB) Memory(name []byte) (bytes uint64, found bool) {
	if e := d.live(name); e != nil {
		return e.memory.total + uint64(len(name)), true
	}
	return 0, false
}

// change commits a record about a filter that must exist.
func (d DB) change(name, record []byte) error {
	e, err := d.changeable(name)
	if err != nil {
		return err
	}
	if e == nil {
		return ErrNotFound
	}
	return d.commit(record)
}

// SetExpiry sets when a filter expires.
func (d DB) SetExpiry(name []byte, at int64) error {
	return d.change(name, le.AppendUint64(d.beginRecord(opExpire, name), uint64(at)))
}

// Rename moves a filter and its expiry to another name, replacing any filter there.
func (d DB) Rename(from, to []byte) error {
	if _, err := d.changeable(to); err != nil {
		return err
	}
	if err := checkName(to); err != nil {
		return err
	}
	if longer := len(to) - len(from); longer > 0 && d.names().byName[string(to)] == nil {
		if err := d.checkMemory(uint64(longer)); err != nil {
			return err
		}
	}
	return d.change(from, append(d.beginRecord(opRename, from), to...))
}

// Delete deletes filters, and returns how many there were.
func (d DB) Delete(names [][]byte) (deleted int64, err error) {
	for _, name := range names {
		if _, err := d.changeable(name); err != nil {
			return 0, err
		}
	}
	err = d.deleteAtomically(names, func() error {
		for _, name := range names {
			if d.live(name) != nil {
				if err := d.commit(d.beginRecord(opDelete, name)); err != nil {
					return err
				}
				deleted++
			}
		}
		return diskError(d.journal.Ready())
	})
	return deleted, err
}

// ClearAll deletes every filter of every database, but the served files.
func (s *Store) ClearAll() error {
	return s.deleteAtomically(nil, func() error { return s.commit(beginRecord(s.record, opClearAll, 0, "")) })
}

// Clear is ClearAll for one database.
func (d DB) Clear() error {
	return d.deleteAtomically(nil, func() error { return d.commit(d.beginRecord(opClear, nil)) })
}

// deleteAtomically runs deletions as one change. They may use the space that the journal keeps for a full disk.
func (s *Store) deleteAtomically(names [][]byte, deletions func() error) error {
	var refused error
	err := s.Atomically(ReservationToDelete(names), func() { refused = deletions() })
	return cmp.Or(refused, err)
}

// Scan returns up to count names from a cursor on, and the next cursor, which is
// 0 at the end. A name that exists throughout a scan is returned once.
func (d DB) Scan(cursor, count int) (next int, names []string) {
	for next = cursor; next < len(d.names().slots); next++ {
		if e := d.names().slots[next]; e != nil && !d.keys.expired(e) {
			if len(names) == count {
				return next, names
			}
			names = append(names, e.name)
		}
	}
	return 0, names
}

// reap deletes the expired filters. It takes the lock for one at a time, so that clients are not held up.
func (s *Store) reap() {
	for s.stopping.Err() == nil {
		if !s.reapOne() {
			return
		}
	}
}

// reapOne deletes the filter that expired first, and reports whether it deleted one.
func (s *Store) reapOne() bool {
	s.Lock()
	defer s.Unlock()
	if len(s.keys.expiring) == 0 || !s.keys.expired(s.keys.expiring[0]) {
		return false
	}
	e := s.keys.expiring[0]
	name := []byte(e.name)
	deletion := func() error { return s.commit(beginRecord(s.record, opDelete, e.db, name)) }
	if err := s.deleteAtomically([][]byte{name}, deletion); err != nil {
		return false
	}
	s.expired++
	return true
}
