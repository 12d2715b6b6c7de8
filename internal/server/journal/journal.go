// Package journal keeps a sequence of records in a folder, so that they survive
// a crash. It is the server's write-ahead log, and does not know what a record means.
//
// # Frames
//
// Each record is appended behind a frame that holds its length and checksum. A crash
// can only spoil the end of the newest file. So Open drops a bad record there as torn,
// and refuses a bad record anywhere else as damage. Every finished file ends in an end
// mark, which shows that nothing was cut off it.
//
// # Groups
//
// The records between Begin and Commit take effect together or not at all. Each has
// the flag "more", and Commit appends an empty record without that flag. Open holds
// flagged records back until it meets an unflagged one:
//
//	A  B(more)  C(more)  (empty)  D(more)  <crash>
//
// Here Open applies A, B and C, and drops D.
//
// # Snapshots
//
// A snapshot is a shorter sequence of records that leads to the same state as all
// the earlier ones. It is written in two steps, so that appends can go on meanwhile:
//
//	before:         snapshot-4  journal-4
//	after Rotate:   snapshot-4  journal-4              journal-5
//	after Snapshot:                        snapshot-5  journal-5
//
// Open replays the highest snapshot and then every journal from the same number on,
// which gives the same state after a crash at any of these steps.
//
// # Syncs and disk space
//
// Append only hands a record to the operating system. A goroutine syncs twice a second,
// and CatchUp makes a caller wait if the disk falls behind. Space is reserved before it
// is written, so that a full disk refuses a group before its first record and not halfway.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/file/disk"
)

const (
	// maxUnsynced is how old the oldest unsynced record may get before CatchUp waits.
	maxUnsynced = time.Second
	// syncInterval leaves half of that time for the sync itself.
	syncInterval = maxUnsynced / 2
)

// device is what a Journal needs of its newest file. Tests put a failing disk behind it.
type device interface {
	WriteAt(p []byte, at int64) (int, error)
	// Allocate sets space aside, or returns errors.ErrUnsupported.
	Allocate(at, size int64) error
	Truncate(size int64) error
	Sync() error
	Close() error
}

type osFile struct{ *os.File }

// Allocate does not change the file's length. If records overwrote zeros instead, a power
// cut could keep a later record and lose an earlier one, which would look like damage.
func (f osFile) Allocate(at, size int64) error { return disk.Allocate(f.File, at, size) }

// Journal is an open folder. Only one goroutine at a time may write to it, by calling
// Reserve, KeepSpare, Append, Begin, Grouping, Commit, Ready or Rotate. The other
// methods may be called at any time.
type Journal struct {
	dir  string
	lock *os.File

	// These fields belong to the goroutine that is writing.
	generation    uint64   // of the newest file
	size          int64    // where the newest file's last whole record ends
	reserved      int64    // the offset up to which that file has disk space
	cannotReserve bool     // the file system does not support reservations
	group         group    // the group that is being written
	deferred      [][]byte // records of a half-written group that the disk has yet to take
	groupUnended  bool     // the last record in the file has flagMore
	partialWrite  bool     // a failed write may have left bytes past size
	buf           []byte

	syncMu  sync.Mutex // is held during a sync, and while file is replaced
	file    device
	backlog atomic.Int64 // bytes of journal since the last snapshot

	mu              sync.Mutex // guards the five fields below
	written         uint64     // the number of records written
	synced          uint64     // how many of those are known to be on the disk
	oldestUnsynced  time.Time  // when the first of the others was written
	oldestUncovered time.Time  // when the first record since the latest sync began was written, or zero
	syncErr         error      // the first failed sync, which is final

	stop    chan struct{} // is closed to end syncRegularly
	syncing sync.WaitGroup
}

// group is the state between Begin and Commit.
type group struct {
	open  bool
	begun bool  // at least one of its records is in the file
	err   error // why the reservation or a record failed
}

// Append hands a record to the operating system, so that it outlives this process.
// After an error the record is not in the journal, and a later call may work.
func (j *Journal) Append(record []byte) error {
	if len(record) > MaxRecord {
		return fmt.Errorf("a record of %d bytes is too long", len(record))
	}
	if j.group.open {
		return j.appendToGroup(record)
	}
	if err := j.Reserve(Reservation{Records: 1, Bytes: int64(len(record)), Grows: true}); err != nil {
		return err
	}
	return j.write(record, 0)
}

func (j *Journal) appendToGroup(record []byte) error {
	g := &j.group
	if g.err == nil {
		g.err = j.write(record, flagMore)
	}
	switch {
	case g.err == nil:
		g.begun = true
	case g.begun:
		// The caller has already acted on the group's first records, so it is too
		// late to refuse. The rest wait in memory until the disk works again.
		j.deferred = append(j.deferred, bytes.Clone(record))
	default:
		return g.err
	}
	return nil
}

// Begin starts a group of records, of which a crash keeps all or none. The same holds
// for a full disk: if the reservation or the first record fails, Append refuses every
// record of the group, and otherwise it refuses none.
func (j *Journal) Begin(r Reservation) {
	err := j.Reserve(r)
	if err == nil && j.cannotReserve {
		err = j.probe(r.size())
	}
	j.group = group{open: true, err: err}
}

// Grouping reports whether Begin has been called, and Commit not yet.
func (j *Journal) Grouping() bool { return j.group.open }

// Commit ends the group. If it fails, the next record or Commit that succeeds ends it.
func (j *Journal) Commit() error {
	j.group = group{}
	if !j.groupUnended {
		return nil
	}
	return j.write(nil, 0)
}

// Ready returns nil if a restart would replay all records so far. Callers check it before
// they acknowledge a write that needs no record, such as adding an item a second time.
func (j *Journal) Ready() error {
	if err := j.Err(); err != nil || j.group.open {
		return err
	}
	return j.Commit()
}

// write appends the deferred records, if there are any, and then this one.
func (j *Journal) write(record []byte, flags uint32) error {
	for len(j.deferred) > 0 {
		if err := j.writeFrame(j.deferred[0], flagMore); err != nil {
			return err
		}
		j.deferred = j.deferred[1:]
	}
	j.deferred = nil
	return j.writeFrame(record, flags)
}

func (j *Journal) writeFrame(record []byte, flags uint32) error {
	if err := j.Err(); err != nil {
		return err
	}
	if j.partialWrite {
		if err := j.trim(); err != nil {
			return err
		}
	}
	j.buf = appendFramed(j.buf[:0], record, flags)
	if _, err := j.file.WriteAt(j.buf, j.size); err != nil {
		j.partialWrite = true
		return err
	}
	j.size += int64(len(j.buf))
	j.backlog.Add(int64(len(j.buf)))
	j.groupUnended = flags&flagMore != 0
	j.countWritten()
	return nil
}

// countWritten notes that one more record is waiting for a sync.
func (j *Journal) countWritten() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.oldestUncovered.IsZero() {
		j.oldestUncovered = time.Now()
	}
	if j.written == j.synced {
		j.oldestUnsynced = j.oldestUncovered
	}
	j.written++
}

// Err returns the error of a failed sync, if there was one. Such a failure is final: the
// operating system may have dropped the pages, and would report the next sync as a success.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.syncErr
}

// Sync waits until every record so far is on the disk. Concurrent calls share the work.
func (j *Journal) Sync() error {
	j.mu.Lock()
	wanted := j.written
	j.mu.Unlock()

	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.syncErr != nil || j.synced >= wanted {
		return j.syncErr
	}
	covered := j.written
	j.oldestUncovered = time.Time{}
	j.mu.Unlock() // Appends go on during the sync.
	err := j.file.Sync()
	j.mu.Lock()
	if err != nil {
		j.syncErr = fmt.Errorf("no more writes until a restart: %w", err)
		return j.syncErr
	}
	j.synced = covered
	j.oldestUnsynced = j.oldestUncovered
	return nil
}

// CatchUp waits for a sync if the disk has fallen a second behind. Calling it
// before each acknowledgement limits what a power cut can lose to that second.
func (j *Journal) CatchUp() error {
	if j.CaughtUp() {
		return nil
	}
	return j.Sync()
}

// CaughtUp reports whether CatchUp would return nil without waiting.
func (j *Journal) CaughtUp() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.syncErr != nil {
		return false
	}
	return j.written == j.synced || time.Since(j.oldestUnsynced) < maxUnsynced
}

func (j *Journal) syncRegularly() {
	tick := time.NewTicker(syncInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			_ = j.Sync() // The next write reports a failure.
		case <-j.stop:
			return
		}
	}
}

// Backlog returns the bytes of journal that a snapshot would replace.
func (j *Journal) Backlog() int64 { return j.backlog.Load() }

// finish marks the newest file's end, so that damage to its last record is not mistaken for
// a torn write. It also frees the reserved space, which the next journal and a snapshot may need.
func (j *Journal) finish() error {
	return errors.Join(j.write(nil, flagEnd), j.trim(), j.Sync())
}

// Close syncs the journal and unlocks the folder.
func (j *Journal) Close() error {
	close(j.stop)
	j.syncing.Wait()
	_ = j.write(nil, flagEnd) // Nothing is lost if a full disk has no space for the mark.
	return errors.Join(j.Sync(), j.file.Close(), j.lock.Close())
}
