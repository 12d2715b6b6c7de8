package file

import (
	"errors"
	"fmt"
	"io"
)

// errTrailing reports bytes after a file's end. They may be a second filter, whose keys
// would be lost if they were ignored.
var errTrailing = fmt.Errorf("%w: bytes follow its end", ErrMalformed)

// ReadWhole is Read for a stream that must end where the file does.
func ReadWhole(r io.Reader) (*File, error) {
	f, err := Read(r)
	if err != nil {
		return nil, err
	}
	_, err = io.ReadFull(r, make([]byte, 1))
	if errors.Is(err, io.EOF) {
		return f, nil
	}
	if err == nil {
		err = errTrailing
	}
	f.Region.Close()
	return nil, err
}
