package file

import (
	"errors"
	"fmt"
)

// The ways in which a file can be unusable. Package mmap documents them.
var (
	ErrMagic     = errors.New("not a Bloomline file")
	ErrVersion   = errors.New("written by a newer Bloomline")
	ErrKind      = errors.New("wrong kind of file")
	ErrKeyKind   = errors.New("wrong kind of key")
	ErrTruncated = errors.New("the file is cut short")
	ErrChecksum  = errors.New("the file is damaged: wrong checksum")
	ErrMalformed = errors.New("the file is malformed")
	ErrClosed    = errors.New("the filter is closed")

	ErrOverwritten = fmt.Errorf("%w, or was overwritten, while in use; replace it by renaming a new file over it",
		ErrTruncated)
)
