package disk

import (
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// A temporary file with no name (O_TMPFILE) leaves nothing behind, however its process ends.
// But other processes cannot see its lock, so a claim stands in for that. A claim is a lock on
// one byte of the folder, at the offset that the file's name hashes to.
//
// A folder takes only shared locks, so two processes could make the same claim. To prevent
// that, a process makes its claim only while it holds the lock of the named temporary file.

// claim is the byte of a folder that stands for one path. A nil claim is never taken.
type claim struct {
	folder *os.File
	offset int64
}

func claimOn(path string) *claim {
	folder, name := filepath.Split(path)
	f, err := os.Open(folder + ".")
	if err != nil {
		return nil
	}
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return &claim{folder: f, offset: int64(hash.Sum64() >> 2)}
}

func (c *claim) lock(command int, kind int16) (unix.Flock_t, error) {
	defer runtime.KeepAlive(c.folder)
	lock := unix.Flock_t{Type: kind, Start: c.offset, Len: 1}
	err := unix.FcntlFlock(c.folder.Fd(), command, &lock)
	return lock, err
}

// isTaken reports whether another update holds the claim.
func (c *claim) isTaken() bool {
	if c == nil {
		return false
	}
	other, err := c.lock(unix.F_OFD_GETLK, unix.F_WRLCK)
	return err == nil && other.Type != unix.F_UNLCK
}

func (c *claim) take() bool {
	if c == nil {
		return false
	}
	_, err := c.lock(unix.F_OFD_SETLK, unix.F_RDLCK)
	return err == nil
}

func (c *claim) release() {
	if c != nil {
		_, _ = c.lock(unix.F_OFD_SETLK, unix.F_UNLCK) // as in Unlock
		c.folder.Close()
	}
}

func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }

// createUnnamed returns a locked file that link will give the name path, or nil
// where there are no such files, as on NFS or without /proc.
func createUnnamed(path string, mode fs.FileMode) *os.File {
	folder, _ := filepath.Split(path)
	fd, err := unix.Open(folder+".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return nil
	}
	f := os.NewFile(uintptr(fd), path)
	if _, err := os.Stat(procPath(f)); err != nil || TryLock(f) != nil {
		f.Close()
		return nil
	}
	return f
}

// link gives a file from createUnnamed its name.
func link(f *os.File) error {
	defer runtime.KeepAlive(f)
	for {
		err := unix.Linkat(unix.AT_FDCWD, procPath(f), unix.AT_FDCWD, f.Name(), unix.AT_SYMLINK_FOLLOW)
		if !errors.Is(err, fs.ErrExist) {
			return os.NewSyscallError("link", err)
		}
		if err := clearAbandoned(f.Name(), true); err != nil {
			return err
		}
	}
}
