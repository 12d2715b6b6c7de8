package store

import (
	"maps"
	"time"

	"github.com/bloomline/bloomline/internal/server/journal"
)

// compactor returns a job that writes a snapshot when SaveSoon has asked for one, or once the
// journal is larger than the filters. By that rule, snapshots never write more to the disk
// than the journal does, however large a filter is.
func (s *Store) compactor() func() {
	var failedAt int64 // the journal's size at the last failure; a retry waits until it has grown by MinJournal
	return func() {
		s.RLock()
		backlog, memory := s.journal.Backlog(), int64(s.keys.memory.total)
		s.RUnlock()
		if backlog < failedAt {
			failedAt = 0 // A SAVE has succeeded since.
		}
		if backlog < max(memory, failedAt+s.config.MinJournal) && !s.saveWanted.Load() {
			return
		}
		failedAt = 0
		if err := s.Save(); err != nil && s.stopping.Err() == nil {
			s.config.Log.Error("cannot write a snapshot; the journal goes on", "error", err)
			failedAt = backlog
		}
	}
}

// SaveSoon asks for a Save in the background, unless one is under way. It needs no lock.
func (s *Store) SaveSoon() (asked bool) { return s.savers.Load() == 0 && !s.saveWanted.Swap(true) }

// frozen is a filter's description at the moment when the journal was rotated. Its bits go on changing.
type frozen struct {
	creation
	layers
}

// Save replaces the journal with a snapshot. Changes go on meanwhile. Call it without the lock.
func (s *Store) Save() error {
	s.savers.Add(1)
	s.saving.Lock()
	defer s.saving.Unlock()
	s.saveWanted.Store(false)
	began := time.Now()
	changes := s.changes.Load()
	cut, filters, err := s.freeze()
	if err == nil {
		err = s.journal.Snapshot(cut, func(emit func([]byte) error) error { return s.emitAll(filters, emit) })
	}
	s.Lock()
	defer s.Unlock()
	s.savers.Add(-1)
	s.journal.KeepSpare()
	s.saveErr = err
	if err == nil {
		s.saves++
		s.savedAt = time.Now()
		s.saveTook = time.Since(began)
		s.changes.Add(-changes)
	}
	return diskError(err)
}

// freeze starts a new journal, and lists the filters as they are at that point.
func (s *Store) freeze() (cut journal.Cut, filters []frozen, err error) {
	// Syncing first leaves little for the sync in Rotate, which holds up every client.
	if err := s.journal.Sync(); err != nil {
		return cut, nil, err
	}
	s.Lock()
	defer s.Unlock()
	for e := range s.keys.all {
		if e.file == nil {
			c := creation{db: e.db, name: e.name, expiry: e.expiry, lack: e.lack, description: e.describe()}
			filters = append(filters, frozen{c, e.layers})
		}
	}
	cut, err = s.journal.Rotate()
	return cut, filters, err
}

// emitAll emits the records of a snapshot. It lets clients go on adding, so the bits may
// include adds from after the cut. That is harmless: adds only set bits, and the new
// journal has those adds too.
func (s *Store) emitAll(filters []frozen, emit func(record []byte) error) error {
	var buf []byte
	for _, f := range filters {
		var err error
		if buf, err = s.emitFilter(f, buf, emit); err != nil {
			return err
		}
	}
	s.RLock()
	imported := maps.Clone(s.imported)
	s.RUnlock()
	for name, path := range imported {
		if err := emit(append(beginRecord(buf, opImported, 0, name), path...)); err != nil {
			return err
		}
	}
	s.Lock()
	defer s.Unlock()
	return s.journal.Ready()
}

// emitFilter emits one filter, and holds the lock only while it copies a piece.
// It builds the records in buf, and returns that memory for the next call.
func (s *Store) emitFilter(f frozen, buf []byte, emit func(record []byte) error) ([]byte, error) {
	record := f.record(buf)
	if err := emit(record); err != nil {
		return nil, err
	}
	pieces := f.pieces()
	for i := range pieces {
		if err := s.stopping.Err(); err != nil {
			return nil, err
		}
		bits := f.piece(i)
		s.RLock()
		record = pieceRecord(record, f.db, f.name, i, bits)
		s.RUnlock()
		if copied := record[len(record)-len(bits):]; isEmpty(copied) {
			continue
		}
		if err := emit(record); err != nil {
			return nil, err
		}
	}
	if f.filter.Err() == nil {
		return record, nil
	}
	// The filter was deleted since the cut, so some of its bits were read as zeros. Mark it as
	// not loaded: if a repair cuts the deletion off the journal, it must give errors and not "no".
	f.missingPieces = pieces
	return record, emit(f.record(record))
}
