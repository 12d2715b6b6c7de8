package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrScratch reports a temporary file that could not be made, written or read.
var ErrScratch = errors.New("cannot keep a temporary file")

// Scratch is a temporary file without a name, so that it cannot outlive the process.
type Scratch struct {
	file *os.File
	dir  string
}

// NewScratch returns an empty file on the disk that has dir.
func NewScratch(dir string) (*Scratch, error) {
	f, err := os.CreateTemp(dir, ".bloomline-scratch-")
	s := &Scratch{file: f, dir: dir}
	if err != nil {
		return nil, s.failure(err)
	}
	_ = os.Remove(f.Name()) // Windows refuses, and Close tries again
	return s, nil
}

// failure wraps err in ErrScratch. It names the folder, since the file's name means nothing to the user.
func (s *Scratch) failure(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%w in %s: %w", ErrScratch, s.dir, err)
}

// WriteAt implements io.WriterAt.
func (s *Scratch) WriteAt(b []byte, offset int64) (int, error) {
	n, err := s.file.WriteAt(b, offset)
	return n, s.failure(err)
}

// ReadAt reads what was written. The end of the file is an error like any other.
func (s *Scratch) ReadAt(b []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(b, offset)
	return n, s.failure(err)
}

// Close gives back the disk space.
func (s *Scratch) Close() {
	if s.file.Close() == nil {
		_ = os.Remove(s.file.Name())
	}
}
