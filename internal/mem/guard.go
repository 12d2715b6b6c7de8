package mem

import (
	"errors"
	"runtime/debug"
)

// ErrFault reports an access to a part of a mapped file that is no longer there.
var ErrFault = errors.New("the file was cut short, or its disk failed, while it was in use")

// Guard runs f, and turns a memory fault in this goroutine into ErrFault. It is
// cheap enough to call for each batch, but not for each key.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			err = ErrFault
			return
		}
		if cause != nil {
			panic(cause)
		}
	}()
	return f()
}
