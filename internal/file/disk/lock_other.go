//go:build !unix && !windows

package disk

import (
	"errors"
	"io/fs"
	"os"
)

// Without locks, files can be read but not safely replaced or shared.

// TryLock fails.
func TryLock(*os.File) error { return errors.ErrUnsupported }

// SyncFolder fails.
func SyncFolder(string) error { return errors.ErrUnsupported }

// JoinWriters fails.
func JoinWriters(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// Unlock does nothing.
func Unlock(*os.File) {}

// UnlockAndClose closes f.
func UnlockAndClose(f *os.File) { f.Close() }

// IsDeleted is never true.
func IsDeleted(fs.FileInfo) bool { return false }

func excludeWriters(string) (*os.File, error)                { return nil, errors.ErrUnsupported }
func createTemp(string, fs.FileMode, bool) (*os.File, error) { return nil, errors.ErrUnsupported }
func openLockFile(string, fs.FileMode) (*os.File, error)     { return nil, errors.ErrUnsupported }
func rename(*os.File, string, func() error) error            { return errors.ErrUnsupported }
func discard(*os.File)                                       {}
func inheritOwner(*os.File, fs.FileInfo)                     {}
