//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// flock is flock(2), repeated if a signal interrupts it. With LOCK_NB, it returns ErrInUse
// if someone else holds the lock.
func flock(f *os.File, how int) error {
	defer runtime.KeepAlive(f)
	for {
		err := unix.Flock(int(f.Fd()), how)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return ErrInUse
		}
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("flock", err) // nil if err is nil
		}
	}
}

// TryLock takes a file's exclusive lock until it is closed, or returns ErrInUse.
func TryLock(f *os.File) error { return flock(f, unix.LOCK_EX|unix.LOCK_NB) }

// Unlock releases a file's lock. Closing the file is not enough, since a mapping, or a
// child process between fork and exec, keeps it open.
func Unlock(f *os.File) {
	_ = flock(f, unix.LOCK_UN) // cannot fail on an open file
}

// UnlockAndClose is Unlock, then Close.
func UnlockAndClose(f *os.File) {
	Unlock(f)
	f.Close()
}

// openLocked opens and locks the file at path. If that file was replaced during the
// wait for the lock, it starts again with the new one.
func openLocked(path string, flag int, mode fs.FileMode, how int) (*os.File, error) {
	for {
		f, err := os.OpenFile(path, flag, mode)
		if err != nil {
			return nil, err
		}
		if err := flock(f, how); err != nil {
			f.Close()
			return nil, err
		}
		held, err := f.Stat()
		now, _ := os.Stat(path)
		if err == nil && os.SameFile(held, now) {
			return f, nil
		}
		UnlockAndClose(f)
		if err != nil {
			return nil, err
		}
	}
}

// openToExclude opens a file that is only to be locked. It asks for write access if it
// may, because NFS gives an exclusive lock only to a descriptor that could write.
func openToExclude(path string, flag, how int) (*os.File, error) {
	f, err := openLocked(path, flag|os.O_RDWR, 0, how)
	if errors.Is(err, fs.ErrPermission) {
		return openLocked(path, flag|os.O_RDONLY, 0, how)
	}
	return f, err
}

// JoinWriters opens a file to be changed in place, and keeps updates out until it
// is unlocked. It waits for one that is under way.
func JoinWriters(path string) (*os.File, error) {
	return openLocked(path, os.O_RDWR, 0, unix.LOCK_SH)
}

// excludeWriters takes the exclusive lock of the file at path. It returns nil if there is no file.
func excludeWriters(path string) (*os.File, error) {
	// Try the shared lock first. If even that fails, an update or a sealing writer is in the way,
	// and will soon be gone. If only the exclusive lock fails, it is a shared writer.
	f, err := openToExclude(path, 0, unix.LOCK_SH|unix.LOCK_NB)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, ErrInUse):
		return nil, ErrBusy
	case err != nil:
		return nil, err
	}
	if err := TryLock(f); err != nil {
		UnlockAndClose(f)
		return nil, err
	}
	return f, nil
}

// createTemp creates and locks the temporary file. It never uses a file that is already
// there, since anyone who shares the folder could have planted it.
func createTemp(path string, mode fs.FileMode, wait bool) (*os.File, error) {
	for {
		temp, err := openLocked(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode, unix.LOCK_EX)
		if !errors.Is(err, fs.ErrExist) {
			return temp, err
		}
		if err := clearAbandoned(path, wait); err != nil {
			return nil, err
		}
	}
}

// clearAbandoned removes a temporary file that is still there when its lock comes free.
func clearAbandoned(path string, wait bool) error {
	how := unix.LOCK_EX
	if !wait {
		how |= unix.LOCK_NB
	}
	abandoned, err := openToExclude(path, unix.O_NOFOLLOW|unix.O_NONBLOCK, how)
	if err == nil {
		err = os.Remove(path)
		UnlockAndClose(abandoned)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// openLockFile returns no file. Only Windows needs a separate lock file: here the temporary
// file can stay open and locked while it is renamed.
func openLockFile(string, fs.FileMode) (*os.File, error) { return nil, nil }

// rename moves temp to path, unless check fails.
func rename(temp *os.File, path string, check func() error) error {
	if err := check(); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// discard deletes a temporary file. It unlocks the file last, since the next update may then reuse the name.
func discard(temp *os.File) {
	os.Remove(temp.Name())
	UnlockAndClose(temp)
}

// IsDeleted reports whether a file has lost its last name.
func IsDeleted(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}

// inheritOwner gives f the old file's owner and group, as far as the system allows.
func inheritOwner(f *os.File, old fs.FileInfo) {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok {
		return
	}
	if err := f.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
		_ = f.Chown(-1, int(stat.Gid)) // only root can give a file away, so keep at least the group
	}
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
