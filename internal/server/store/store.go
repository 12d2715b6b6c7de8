// Package store holds the server's named filters, in memory and in a folder.
//
// Each change is first appended to the journal as a record, and only then made in
// memory. So clients never see a change that the disk refused, and Open rebuilds the
// filters by replaying the records. An add records only the hashes of its new items.
// In the background, the store deletes expired filters, replaces a long journal with
// a snapshot, and returns unused memory to the system.
//
// A name can also stand for a read-only filter file, which is not part of the folder.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/server/journal"
)

// These are the errors that callers tell apart. The first three are in RedisBloom's words, which clients match.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("item exists")
	ErrFull     = errors.New("non scaling filter is full")
	ErrLoading  = errors.New("the filter is only partly loaded: send the rest with BF.LOADCHUNK, or DEL it")
	ErrMemory   = errors.New("command not allowed: the filters would pass their memory limit")
	ErrDisk     = errors.New("cannot write to the disk")
)

// MinJournal is the usual value of Config.MinJournal.
const MinJournal = 64 << 20

// Config describes a store.
type Config struct {
	Dir       string
	MaxMemory uint64 // of all filters
	// ProcessMemory is what the whole process should keep to. If it is set, the store steers Go's collector.
	ProcessMemory uint64
	SyncAlways    bool // acknowledge a write only once it is on the disk
	// MinJournal is the size below which the journal causes no snapshot.
	MinJournal int64
	Log        *slog.Logger
}

// Store is an open folder of filters. Callers hold its lock, exclusively for a
// change, around every method that does not say otherwise.
type Store struct {
	sync.RWMutex
	config    Config
	journal   *journal.Journal
	keys      keyspace
	imported  map[string]string // the path of the file from which each name was imported
	collector collector
	record    []byte // the buffer in which records are built

	// These are for Stats. The store's lock guards them too.
	writeErr, saveErr error // of the last attempts
	saves, expired    int64
	savedAt           time.Time
	saveTook          time.Duration

	// The rest need no lock.
	changes     atomic.Int64 // records since the last snapshot began
	saving      sync.Mutex   // makes snapshots take turns
	savers      atomic.Int32 // how many calls of Save hold saving or wait for it
	saveWanted  atomic.Bool
	stopping    context.Context // ends when Close is called
	stop        context.CancelFunc
	maintaining sync.WaitGroup // the background jobs
}

// Open loads what the folder holds, even past the memory limit.
func Open(config Config) (*Store, error) {
	s := &Store{
		config:    config,
		collector: newCollector(config.ProcessMemory),
		imported:  map[string]string{},
		savedAt:   time.Now(),
	}
	if s.collector.ceiling > 0 {
		s.limitHeap(0) // Clients' buffers fill the heap even if there is never a filter.
	}
	var err error
	if s.journal, err = journal.Open(config.Dir, config.Log, s.apply); err != nil {
		s.keys.close()
		return nil, err
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.maintaining.Go(func() { s.every(time.Second, s.reap) })
	s.maintaining.Go(func() { s.every(100*time.Millisecond, s.compactor()) })
	s.maintaining.Go(func() { s.every(100*time.Millisecond, s.sweep) })
	return s, nil
}

// Lock takes the exclusive lock, and sets the clock by which filters expire. That clock stands
// still while anyone holds the lock, so no filter expires in the middle of a command or transaction.
func (s *Store) Lock() {
	s.RWMutex.Lock()
	s.keys.now = time.Now().UnixMilli()
}

// RLock takes the shared lock. If a filter is due to expire, it first sets the clock.
func (s *Store) RLock() {
	s.RWMutex.RLock()
	if s.keys.overdue() {
		s.RUnlock()
		s.advanceClock()
		s.RWMutex.RLock()
	}
}

// advanceClock takes the exclusive lock only because Lock sets the clock.
func (s *Store) advanceClock() {
	s.Lock()
	defer s.Unlock()
}

func (s *Store) every(interval time.Duration, job func()) {
	for {
		select {
		case <-time.After(interval):
			job()
		case <-s.stopping.Done():
			return
		}
	}
}

// Close syncs the journal, and gives up any snapshot under way. It needs no lock.
func (s *Store) Close() error {
	s.stop()
	s.maintaining.Wait()
	s.keys.close()
	return s.journal.Close()
}

// Config returns the store's configuration. It needs no lock.
func (s *Store) Config() Config { return s.config }

// WaitToAcknowledge waits until the changes so far are as safe as Config.SyncAlways
// promises, so that clients may be told of them. Call it without the lock.
func (s *Store) WaitToAcknowledge() error {
	if s.config.SyncAlways {
		return diskError(s.journal.Sync())
	}
	return diskError(s.journal.CatchUp())
}

// CanAcknowledge reports whether WaitToAcknowledge would return nil at once. It needs no lock.
func (s *Store) CanAcknowledge() bool { return !s.config.SyncAlways && s.journal.CaughtUp() }

// Broken reports whether the disk has failed for good, so that every change is refused.
func (s *Store) Broken() bool { return s.journal.Err() != nil }

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrDisk, err)
}

// Atomically runs changes so that a crash or a full disk keeps all or none of them.
// If the disk lacks the space, each of them fails. After an error, none may be acknowledged.
func (s *Store) Atomically(r Reservation, changes func()) error {
	if s.journal.Grouping() {
		changes()
		return nil
	}
	s.journal.Begin(r)
	changes()
	if err := s.journal.Commit(); err != nil {
		return s.noteWrite(err)
	}
	return nil
}

// log appends a record to the journal, and keeps its memory for the next record.
func (s *Store) log(record []byte) error {
	s.record = record[:0]
	err := s.journal.Append(record)
	if err == nil {
		s.changes.Add(1)
	}
	return s.noteWrite(err)
}

// noteWrite tells the operator when the disk fails or recovers.
func (s *Store) noteWrite(err error) error {
	if err != nil && s.writeErr == nil {
		s.config.Log.Error("refusing writes", "error", err)
	} else if err == nil && s.writeErr != nil {
		s.config.Log.Info("taking writes again")
	}
	s.writeErr = err
	return diskError(err)
}

// commit logs a record and then applies it, with the same code that a restart uses.
func (s *Store) commit(record []byte) error {
	if err := s.log(record); err != nil {
		return err
	}
	return s.apply(record)
}

// Stats is the state of a store.
type Stats struct {
	Counts       [Databases]Count
	Memory, Peak uint64
	Expired      int64 // filters so far

	Journal, Changes  int64 // bytes and records since the last snapshot
	Saves             int64
	Saving            bool
	SavedAt           time.Time // or when the store was opened
	SaveTook          time.Duration
	WriteErr, SaveErr error
}

// Stats describes the store.
func (s *Store) Stats() Stats {
	return Stats{
		Counts:   s.keys.counts(),
		Memory:   s.keys.memory.total,
		Peak:     s.keys.peak,
		Expired:  s.expired,
		Journal:  s.journal.Backlog(),
		Changes:  s.changes.Load(),
		Saves:    s.saves,
		Saving:   s.saveWanted.Load() || s.savers.Load() > 0,
		SavedAt:  s.savedAt,
		SaveTook: s.saveTook,
		WriteErr: errors.Join(s.writeErr, s.journal.Err()),
		SaveErr:  s.saveErr,
	}
}
