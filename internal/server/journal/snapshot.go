package journal

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/bloomline/bloomline/internal/file/disk"
)

// Cut is the point between two journals.
type Cut struct {
	generation uint64 // of the journal after it
	backlog    int64  // bytes of journal before it
}

// Rotate ends the newest journal and starts another.
func (j *Journal) Rotate() (Cut, error) {
	if err := j.finish(); err != nil {
		return Cut{}, err
	}
	if err := j.start(j.generation + 1); err != nil {
		return Cut{}, err
	}
	return Cut{generation: j.generation, backlog: j.Backlog()}, nil
}

// Snapshot replaces all records before the cut with those that produce emits.
//
// Appends may go on meanwhile, but no other Rotate or Snapshot. The emitted records may show
// the effects of those appends, so the journal is synced before the snapshot gets its name.
func (j *Journal) Snapshot(cut Cut, produce func(emit func(record []byte) error) error) error {
	if err := disk.Replace(j.path(snapshotFile, cut.generation), snapshot{j, produce}); err != nil {
		return err
	}
	j.backlog.Add(-cut.backlog)
	return j.prune(cut.generation)
}

// snapshot is the content of a snapshot file, which is produced as it is written.
type snapshot struct {
	journal *Journal
	produce func(emit func(record []byte) error) error
}

func (s snapshot) WriteTo(dst io.Writer) (written int64, err error) {
	w := bufio.NewWriterSize(dst, 1<<20)
	buf := slices.Clone(fileHeader) // The header goes out with the first record.
	write := func(record []byte, flags uint32) error {
		buf = appendFramed(buf, record, flags)
		n, err := w.Write(buf)
		written += int64(n)
		buf = buf[:0]
		return err
	}
	if err := s.produce(func(record []byte) error { return write(record, 0) }); err != nil {
		return written, err
	}
	err = errors.Join(write(nil, flagEnd), w.Flush(), s.journal.Sync())
	return written, err
}
