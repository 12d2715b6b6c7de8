package dedupe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/file/disk"
)

// A save writes the whole filter, so saves grow rarer as it grows: on average
// they cost the disk at most saveRate bytes a second.
const (
	minInterval = time.Second
	saveRate    = 1e6
)

func saveInterval(f *filter) time.Duration {
	return max(minInterval, time.Duration(float64(f.size())/saveRate)*time.Second)
}

// state is the file that remembers across runs. One run at a time holds it.
type state struct {
	update *disk.Update
	output *os.File // nil unless the output is a regular file
	exists bool     // the file holds a filter
	saved  progress // at the last save, or at the start
}

// progress is a value that changes whenever the filter does, so an idle run need not save.
type progress struct {
	printed uint64 // lines in this run
	newest  int64  // the newest time of any row, even of one that was not printed
}

func progressOf(f *filter, printed uint64) progress {
	if f.rolling == nil {
		return progress{printed: printed}
	}
	return progress{printed: printed, newest: f.rolling.Newest()}
}

func openState(o Options, out io.Writer) (*state, *filter, error) {
	output, outputInfo := regularFile(out)
	if info, err := os.Stat(o.State); err == nil && os.SameFile(info, outputInfo) {
		return nil, nil, fmt.Errorf("%s: the state would replace the output; give each its own file", o.State)
	}
	update, err := disk.TryBegin(o.State)
	if errors.Is(err, disk.ErrInUse) {
		return nil, nil, fmt.Errorf("%w; only one dedupe at a time can use a state file", err)
	}
	if err != nil {
		return nil, nil, err
	}
	filter, err := load(o)
	s := &state{update: update, output: output, exists: filter != nil}
	if err != nil {
		err = file.Named(o.State, err)
	} else if !s.exists {
		filter, err = newFilter(o)
	}
	if err != nil {
		s.release()
		return nil, nil, err
	}
	s.saved = progressOf(filter, 0)
	return s, filter, nil
}

func regularFile(out io.Writer) (*os.File, fs.FileInfo) {
	if f, ok := out.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f, info
		}
	}
	return nil, nil
}

// load returns no filter if the file is missing, or empty as mktemp leaves it.
func load(o Options) (*filter, error) {
	f, err := os.Open(o.State)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() == 0 {
		return nil, err
	}
	stored, err := file.ReadWhole(f)
	if err != nil {
		return nil, err
	}
	return filterOf(stored, o)
}

func (s *state) save(f *filter, printed uint64) error {
	now := progressOf(f, printed)
	if s.exists && s.saved == now {
		return nil
	}
	// After a power cut the state must not know of lines that the output lost.
	if s.output != nil {
		if err := s.output.Sync(); err != nil {
			return err
		}
	}
	if err := s.update.Save(f); err != nil {
		return err
	}
	s.exists = true
	s.saved = now
	return nil
}

func (s *state) release() { s.update.Abort() }
