package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/bloomline/bloomline/internal/file/disk"
)

// The two kinds of file, each of which is numbered by a generation. Snapshot N replaces
// all journals before journal N. Generation 0 has no snapshot.
const (
	journalFile  = "journal"
	snapshotFile = "snapshot"
)

var (
	fileName = regexp.MustCompile(`^(journal|snapshot)-(\d{10})$`)
	// temporaryName matches what disk.Replace leaves when its process is killed.
	temporaryName = regexp.MustCompile(`^\.(journal|snapshot)-\d{10}\.`)
)

func (j *Journal) path(kind string, generation uint64) string {
	return filepath.Join(j.dir, fmt.Sprintf("%s-%010d", kind, generation))
}

// Open locks the folder, which it creates if necessary, and passes each stored
// record to apply. The record is only valid during that call.
func Open(dir string, log *slog.Logger, apply func(record []byte) error) (*Journal, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir, lock: lock, stop: make(chan struct{})}
	if err := j.lockFolder(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if err := j.recover(log, apply); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	j.KeepSpare()
	j.syncing.Go(j.syncRegularly)
	return j, nil
}

func (j *Journal) lockFolder() error {
	err := disk.TryLock(j.lock)
	if errors.Is(err, disk.ErrInUse) {
		return fmt.Errorf("another server is using the folder %s", j.dir)
	}
	return err
}

// makeFolder makes dir and its parents so that they survive a power cut.
func makeFolder(dir string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return disk.SyncFolder(parent)
}

// list returns the generations of each kind of file, in order, and deletes temporary files.
func (j *Journal) list() (map[string][]uint64, error) {
	entries, err := os.ReadDir(j.dir)
	found := map[string][]uint64{}
	for _, entry := range entries {
		if m := fileName.FindStringSubmatch(entry.Name()); m != nil {
			generation, _ := strconv.ParseUint(m[2], 10, 64) // Ten digits always parse.
			found[m[1]] = append(found[m[1]], generation)
		} else if temporaryName.MatchString(entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(j.dir, entry.Name())))
		}
	}
	return found, err
}

// recover replays the newest snapshot and every journal after it, and then opens the newest journal for appending.
func (j *Journal) recover(log *slog.Logger, apply func(record []byte) error) error {
	found, err := j.list()
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return j.start(0)
	}
	first := slices.Max(append(found[snapshotFile], 0))
	last := slices.Max(append(found[journalFile], first))
	if err := j.checkComplete(found[journalFile], first, last); err != nil {
		return err
	}
	if first > 0 {
		if _, _, err := replayFile(j.path(snapshotFile, first), false, apply); err != nil {
			return err
		}
	}
	var size, torn int64
	for generation := first; generation <= last; generation++ {
		newest := generation == last
		size, torn, err = replayFile(j.path(journalFile, generation), newest, apply)
		if err != nil {
			return err
		}
		j.backlog.Add(size)
	}
	if torn > 0 {
		log.Warn("dropping a torn last record", "file", j.path(journalFile, last), "bytes", torn)
	}
	if err := j.resume(last, size); err != nil {
		return err
	}
	return j.prune(first)
}

// checkComplete returns an error unless every generation from first to last has its journal.
func (j *Journal) checkComplete(journals []uint64, first, last uint64) error {
	for generation := first; generation <= last; generation++ {
		if slices.Contains(journals, generation) {
			continue
		}
		missing := j.path(journalFile, generation)
		if generation == 0 {
			// Journal 0 is only ever deleted in favour of a snapshot.
			missing = j.path(snapshotFile, journals[0])
		}
		return fmt.Errorf("the folder is %w: %s is missing", ErrDamaged, missing)
	}
	return nil
}

// start creates an empty journal, and appends to that from now on.
func (j *Journal) start(generation uint64) error {
	path := j.path(journalFile, generation)
	err := disk.Replace(path, bytes.NewReader(fileHeader))
	if err == nil {
		err = j.resume(generation, int64(fileHeaderSize))
	}
	if err != nil {
		_ = os.Remove(path) // The previous journal stays the newest.
	}
	return err
}

// resume cuts a journal to size bytes, and appends to it from now on.
func (j *Journal) resume(generation uint64, size int64) error {
	f, err := os.OpenFile(j.path(journalFile, generation), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// Sync, because what a killed process wrote may still be only in the page cache.
	if err := errors.Join(f.Truncate(size), f.Sync()); err != nil {
		return errors.Join(err, f.Close())
	}
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	if j.file != nil {
		_ = j.file.Close() // Rotate has synced it.
	}
	j.file = osFile{f}
	j.generation = generation
	j.size = size
	j.reserved = 0
	return nil
}

// prune deletes the files that a snapshot has replaced.
func (j *Journal) prune(snapshot uint64) error {
	found, err := j.list()
	for kind, generations := range found {
		for _, generation := range generations {
			if generation < snapshot {
				err = errors.Join(err, os.Remove(j.path(kind, generation)))
			}
		}
	}
	return err
}
