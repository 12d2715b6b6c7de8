package disk

import (
	"bytes"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// When a file of a container's image is first opened for writing, overlayfs copies it.
// Mappings made before that stay on the original, so their readers would never see a
// shared writer's keys. The writer must therefore find out whether there are any.
//
// The two copies differ only in their birth times, and share only their locks. So a reader
// locks one byte, whose offset is its copy's birth time in nanoseconds. A writer that finds
// a lock at any other offset than its own copy's birth time refuses to start.

// birth returns when f was created, in Unix nanoseconds, or 0 if its file system does not say.
func birth(f *os.File) int64 {
	defer runtime.KeepAlive(f)
	var stat unix.Statx_t
	err := unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return max(0, stat.Btime.Sec*1e9+int64(stat.Btime.Nsec))
}

// mayLackData reports whether f may be a copy of the metadata alone, as a chmod makes under
// the mount option metacopy. Such a copy has a modification time from before its birth.
func mayLackData(f *os.File, born int64) bool {
	if info, err := f.Stat(); err != nil || info.ModTime().UnixNano() >= born {
		return false
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	byDefault, _ := os.ReadFile("/sys/module/overlay/parameters/metacopy")
	return bytes.Contains(mounts, []byte("metacopy=on")) || bytes.HasPrefix(byDefault, []byte("Y"))
}

func onOverlay(path string) bool {
	var system unix.Statfs_t
	return unix.Statfs(path, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// MarkReader takes a reader's lock. Call it before opening a file that is to be mapped.
// The lock lasts until the mark is closed. The mark is nil where none is needed.
func MarkReader(path string) (mark *os.File) {
	if !onOverlay(path) {
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil // the caller's own open deals with that
	}
	for {
		mark, err := os.Open(path)
		if err != nil {
			return nil
		}
		born := birth(mark)
		at := born
		if mayLackData(mark, born) {
			at = 0 // no copy's birth, so every writer is refused
		}
		lock := unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1}
		_ = unix.FcntlFlock(mark.Fd(), unix.F_OFD_SETLK, &lock) // a failure is no reason to refuse a reader
		if birth(mark) == born {
			return mark
		}
		mark.Close() // it was copied before the lock, which happens once
	}
}

// CheckReaders returns ErrInUse if a reader would never see what is written to f in place.
func CheckReaders(f *os.File) error {
	if !onOverlay(f.Name()) {
		return nil
	}
	defer runtime.KeepAlive(f)
	born := birth(f)
	// Look for a lock before our own byte, and then after it. A length of 0 means all that follows.
	for _, other := range []unix.Flock_t{{Start: 0, Len: born}, {Start: born + 1}} {
		if other.Start+other.Len == 0 {
			continue // no byte lies before offset 0
		}
		other.Type = unix.F_WRLCK
		err := unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &other)
		if err == nil && other.Type == unix.F_RDLCK && other.Len == 1 {
			// This copy has the data now. Touch it, so that mayLackData lets the next reader through.
			_ = unix.Futimes(int(f.Fd()), nil)
			return staleReader{}
		}
	}
	return nil
}

type staleReader struct{}

func (staleReader) Unwrap() error { return ErrInUse }

func (staleReader) Error() string {
	return "a reader has mapped the container image's copy of the file, and would never see the adds; " +
		"open that reader again, or keep the file on a volume"
}
