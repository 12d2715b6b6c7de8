// Package input reads the files, or the standard input, that users give to the command.
//
// Source opens each input and decompresses it if necessary. Reader.Process then cuts it into
// chunks of whole lines. Workers handle those on every core, and commit their results in
// the input's order.
package input

import (
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// Chunk is what a Worker is given.
type Chunk = lines.Chunk

// Source opens inputs by name. The name "-" stands for Stdin.
type Source struct {
	Stdin    io.Reader
	Progress io.Writer // the terminal for a progress bar, or nil
	// Output is the file that is written while the inputs are read, or nil. It is
	// refused as an input, because reading it might never end.
	Output fs.FileInfo
	// GoOn, if set, is called with each input's error, and says whether to read the remaining inputs.
	GoOn func(error) bool
	// Memory, if set, is the most that unpacking may take. An input that needs more is refused.
	Memory uint64
}

// Reader is one open input.
type Reader struct {
	lines.Reader
	closers []io.Closer
}

// Each calls read with the text of every name in turn, or of Stdin if there is none.
func (s Source) Each(names []string, read func(*Reader) error) error {
	return s.EachRaw(names, func(r *Reader) error {
		if err := r.DecodeText(); err != nil {
			return err
		}
		return read(r)
	})
}

// EachRaw is like Each, but only decompresses.
func (s Source) EachRaw(names []string, read func(*Reader) error) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	shared, err := s.newDecoders()
	if err != nil {
		return err
	}
	for _, name := range names {
		err := s.readOne(name, shared, read)
		if err != nil && (s.GoOn == nil || !s.GoOn(err)) {
			return err
		}
	}
	return nil
}

// readOne opens an input, calls read with it, and closes it.
func (s Source) readOne(name string, shared decoders, read func(*Reader) error) error {
	r := &Reader{Reader: lines.Reader{Name: "(standard input)"}}
	defer r.close()
	src := s.Stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return err
		}
		r.Name = name
		r.closers = append(r.closers, f)
		src = f
	}

	size := int64(-1)
	var whole *io.SectionReader
	if f, stat := regularFile(src); f != nil {
		if os.SameFile(stat, s.Output) {
			return fmt.Errorf("%s is both an input and the output", r.Name)
		}
		r.Stored = true
		size = stat.Size()
		whole = io.NewSectionReader(f, 0, size)
	}
	if s.Progress != nil && !IsTerminal(src) {
		bar := NewProgress(s.Progress, r.Name, size)
		r.closers = append(r.closers, bar)
		src = io.TeeReader(src, bar)
	}

	r.From(src)
	if err := s.unpack(r, shared, whole); err != nil {
		return r.Named(s.explain(err))
	}
	return read(r)
}

// regularFile returns the file behind src, or nil if src is a pipe, a terminal or the like.
func regularFile(src io.Reader) (*os.File, fs.FileInfo) {
	f, ok := src.(*os.File)
	if !ok {
		return nil, nil
	}
	stat, err := f.Stat()
	if err != nil || !stat.Mode().IsRegular() {
		return nil, nil
	}
	return f, stat
}

func (r *Reader) close() {
	for _, c := range r.closers {
		_ = c.Close() // Nothing was written, so nothing can be lost.
	}
}
