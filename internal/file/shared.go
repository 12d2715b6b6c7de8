package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/mem"
)

// Shared is a filter's file, mapped for adds in place by several processes.
type Shared struct {
	*File
	path string     // absolute
	mu   sync.Mutex // guards fd
	fd   *os.File   // holds the writers' shared lock; nil once closed
}

// OpenShared opens a filter for adds, and marks it live before it returns. It
// waits for an update of the path that is under way.
func OpenShared(path string, opts ...Option) (*Shared, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	fd, err := disk.JoinWriters(path)
	if err != nil {
		return nil, Named(path, err)
	}
	f, err := load(fd, Collect(opts), true)
	if err != nil {
		disk.UnlockAndClose(fd)
		return nil, Named(path, err)
	}
	if err := goLive(f, fd); err != nil {
		f.Region.Close()
		disk.UnlockAndClose(fd)
		return nil, Named(path, err)
	}
	return &Shared{File: f, path: absolute, fd: fd}, nil
}

// goLive makes a file ready for adds in place, and marks it live on disk.
func goLive(f *File, fd *os.File) error {
	if err := f.Expect(Filter); err != nil {
		return err
	}
	if err := disk.CheckReaders(fd); err != nil {
		return err
	}
	// A sparse file has holes. On a full disk, writing to one through a mapping would fault.
	err := disk.Allocate(fd, 0, int64(len(f.Region.Bytes())))
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	f.Live = true
	return f.setTrailer(fd, liveMark)
}

// setTrailer stores value as the trailer, and returns when it is on disk.
func (f *File) setTrailer(fd *os.File, value uint64) error {
	var stored [1]uint64
	le.PutUint64(mem.Bytes(stored[:]), value)
	err := mem.Guard(func() error {
		atomic.StoreUint64(trailerOf(f.Region), stored[0])
		return nil
	})
	return errors.Join(err, f.flush(fd), f.Intact())
}

func (f *File) flush(fd *os.File) error {
	if err := f.Region.Flush(); err != nil {
		return err
	}
	return fd.Sync()
}

// Sync returns when the disk has every key added so far.
func (s *Shared) Sync() error {
	if s == nil {
		return ErrClosed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd == nil {
		return ErrClosed
	}
	return Named(s.fd.Name(), errors.Join(s.flush(s.fd), s.Intact(), s.checkReachable(s.fd)))
}

// checkReachable fails if the file is deleted, or another has taken its path. A file that
// was only renamed passes, since its keys can still be found under the new name.
func (s *Shared) checkReachable(fd *os.File) error {
	ours, err := fd.Stat()
	if err != nil {
		return err
	}
	now, err := os.Stat(s.path)
	isReplaced := err == nil && !os.SameFile(ours, now)
	if disk.IsDeleted(ours) || isReplaced {
		return fmt.Errorf("%w: it was deleted or replaced while open for adds, which are lost", fs.ErrNotExist)
	}
	return nil
}

// Close syncs the file, and seals it if no other writer has it open.
func (s *Shared) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd == nil {
		return nil
	}
	fd := s.fd
	s.fd = nil
	defer disk.UnlockAndClose(fd)
	// From here no add of ours can reach the file, or report success.
	if err := errors.Join(s.Intact(), s.Region.Close()); err != nil {
		return Named(fd.Name(), err)
	}
	return Named(fd.Name(), errors.Join(s.leave(fd), s.checkReachable(fd)))
}

// leave syncs the file, and seals it if we are the last writer. It maps the file anew,
// because Close has already blanked the mapping that adds use.
func (s *Shared) leave(fd *os.File) error {
	region, err := mapFile(fd, uint64(len(s.Region.Bytes())), true)
	if err != nil {
		return err
	}
	defer region.Close()
	f := &File{Header: s.Header, Region: region, prefix: s.prefix}
	if err := errors.Join(f.flush(fd), f.checkPrefix()); err != nil {
		return err
	}
	// Unlock first. Otherwise two writers that leave together could each see the other's
	// lock, and neither would seal the file.
	disk.Unlock(fd)
	err = disk.TryLock(fd)
	if errors.Is(err, disk.ErrInUse) {
		return nil
	}
	if err != nil {
		return err
	}
	// Another writer may have died with bits unwritten, which must reach the
	// disk before a checksum that covers them.
	if err := f.flush(fd); err != nil {
		return err
	}
	sum, err := checksum(f.body())
	if err != nil {
		return err
	}
	return f.setTrailer(fd, sum)
}
