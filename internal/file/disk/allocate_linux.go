package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Allocate reserves disk space for a range of f, and leaves its length alone. It
// returns errors.ErrUnsupported where the file system cannot do that.
func Allocate(f *os.File, at, size int64) error {
	err := fallocate(f, at, size)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT), errors.Is(err, unix.EFBIG):
		return &os.PathError{Op: "extend", Path: f.Name(), Err: err}
	}
	return errors.ErrUnsupported
}

func fallocate(f *os.File, at, size int64) error {
	// The kernel does not check this kind of allocation against `ulimit -f`, but later writes would fail.
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && uint64(at+size) > limit.Cur {
		return unix.EFBIG
	}
	for {
		err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, at, size)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
