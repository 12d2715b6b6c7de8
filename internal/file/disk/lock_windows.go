package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// TryLock takes a file's exclusive lock until it is closed, or returns ErrInUse.
func TryLock(f *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrInUse
	}
	return err
}

// Unlock does nothing: only shared writers need it.
func Unlock(*os.File) {}

// UnlockAndClose closes f, which unlocks it.
func UnlockAndClose(f *os.File) { f.Close() }

// JoinWriters fails.
func JoinWriters(string) (*os.File, error) {
	return nil, fmt.Errorf("shared adds: %w", errors.ErrUnsupported)
}

func excludeWriters(string) (*os.File, error) { return nil, nil }

// openLockFile keeps other updates of path out until the result is closed, or returns ErrBusy.
// The temporary file cannot do that here, since it must be closed to be renamed.
//
// The lock is the open file itself. Windows deletes it when it is closed or its process
// ends, and refuses a second handle that asks for the same, because Go's handles do not share deletion.
func openLockFile(path string, mode fs.FileMode) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE |
		windows.O_FILE_FLAG_DELETE_ON_CLOSE | windows.O_FILE_FLAG_OPEN_REPARSE_POINT
	// A file that is being deleted gives the same error as a folder that may not be written, but not for long.
	const patience = time.Second
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		lock, err := os.OpenFile(tempPath(path)+".lock", flags, mode)
		if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return nil, ErrBusy
		}
		if !errors.Is(err, windows.ERROR_ACCESS_DENIED) || time.Since(start) > patience {
			return lock, err
		}
	}
}

// createTemp needs no lock: Windows will not delete a file that is open.
func createTemp(path string, mode fs.FileMode, wait bool) (*os.File, error) {
	for {
		temp, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if !errors.Is(err, fs.ErrExist) {
			return temp, err
		}
		err = os.Remove(path)
		isOpen := errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		switch {
		case isOpen && !wait:
			return nil, ErrInUse
		case isOpen:
			time.Sleep(10 * time.Millisecond)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
}

// rename closes temp and moves it to path. Windows neither renames nor replaces an open
// file, so it retries while a reader or a virus scanner has one open. Each attempt
// follows a check, since that program may have written the file.
func rename(temp *os.File, path string, check func() error) error {
	const patience = 5 * time.Second
	if err := temp.Close(); err != nil {
		return err
	}
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err != nil {
			return err
		}
		err := os.Rename(temp.Name(), path)
		isTemporary := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !isTemporary || time.Since(start) > patience {
			return err
		}
	}
}

func discard(temp *os.File) {
	temp.Close()
	os.Remove(temp.Name())
}

// IsDeleted is never true: an open file keeps its name.
func IsDeleted(fs.FileInfo) bool { return false }

func inheritOwner(*os.File, fs.FileInfo) {}

// SyncFolder does nothing: Windows cannot sync a folder.
func SyncFolder(string) error { return nil }
