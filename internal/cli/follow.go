package cli

import (
	"io"

	"github.com/bloomline/bloomline/mmap"
)

// openCurrent opens a file once or, with follow, whenever it is replaced. Call
// current for each batch, and closeFile when no batch is running.
func openCurrent[T io.Closer](
	e *env, path string, follow bool, open func(string, ...mmap.Option) (T, error),
) (current func() T, closeFile func(), err error) {
	if !follow {
		opened, err := open(path)
		return func() T { return opened }, func() { opened.Close() }, err
	}
	follower, err := mmap.Follow(path, open, mmap.OnReload(func(err error) {
		if err != nil {
			e.warnf("%v", err)
		}
	}))
	if err != nil {
		return nil, nil, err
	}
	return follower.Current, func() { follower.Close() }, nil
}
