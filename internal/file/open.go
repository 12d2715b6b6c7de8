package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/mem"
)

// Options say how a file is opened and followed.
type Options struct {
	SkipVerify bool
	// CopyUpTo is the size up to which a sealed file is copied, not mapped.
	CopyUpTo uint64
	// Accept, if set, may refuse a file by its header.
	Accept func(Header) error

	Interval time.Duration
	OnReload func(error)
}

// Option changes Options.
type Option func(*Options)

// Collect applies opts in order.
func Collect(opts []Option) (o Options) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// maxAttempts bounds how often a file may change under one Open.
const maxAttempts = 100

// Open opens a file for reading. It holds no descriptor afterwards, but on overlayfs.
func Open(path string, opts ...Option) (*File, error) {
	o := Collect(opts)
	mark := disk.MarkReader(path)
	f, err := open(path, o)
	// Only a plain filter has shared writers, and a follower reopens its file when one comes.
	if mark != nil && err == nil && f.Region.IsFile() && f.Kind == Filter && (o.CopyUpTo == 0 || f.Live) {
		f.Region.Keep(mark)
	} else if mark != nil {
		mark.Close()
	}
	return f, err
}

func open(path string, o Options) (*File, error) {
	fd, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer fd.Close()
	f, err := load(fd, o, false)
	return f, Named(path, err)
}

// Peek reads only a file's header.
func Peek(path string) (Header, error) {
	fd, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer fd.Close()
	l, err := readLayout(fd)
	return l.Header, Named(path, err)
}

// Named puts the path before an error that does not name a file yet.
func Named(path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func load(fd *os.File, o Options, writable bool) (*File, error) {
	info, err := fd.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return ReadWhole(fd)
	}
	l, err := readLayout(fd)
	if err != nil {
		return nil, err
	}
	if err := l.fills(uint64(info.Size())); err != nil {
		return nil, err
	}
	if o.Accept != nil {
		if err := o.Accept(l.Header); err != nil {
			return nil, err
		}
	}
	trailer, err := readTrailer(fd, info.Size())
	for attempt := 1; err == nil; attempt++ {
		var f *File
		if f, err = l.load(fd, trailer, o, writable); !errors.Is(err, ErrChecksum) || attempt == maxAttempts {
			return f, err
		}
		// A shared writer changes the trailer before any bit, and bits only turn
		// on, so it never returns to its old value over changed data.
		mismatch, before := err, trailer
		if trailer, err = readTrailer(fd, info.Size()); err == nil && trailer == before {
			err = mismatch
		}
	}
	return nil, err
}

func (l layout) load(fd *os.File, trailer uint64, o Options, writable bool) (*File, error) {
	if trailer == 0 { // A mapping would take that for a cut.
		return nil, fmt.Errorf("%w: it ends in zeros", ErrChecksum)
	}
	var region *mem.Region
	var err error
	if writable || mem.CanMap && (l.size > o.CopyUpTo || trailer == liveMark) {
		region, err = mapFile(fd, l.size, writable)
	} else {
		region, err = readAll(io.NewSectionReader(fd, 0, int64(l.size)), l.size)
	}
	if err != nil {
		return nil, err
	}
	f := l.over(region)
	f.Live, f.checksum = trailer == liveMark, trailer
	if !o.SkipVerify {
		err = f.verify(trailer)
	}
	if err == nil {
		err = f.confirm()
	}
	if err != nil {
		region.Close()
		return nil, err
	}
	return f, nil
}

// mapFile watches the header's checksum, since whatever writes over a file starts there.
func mapFile(fd *os.File, size uint64, writable bool) (*mem.Region, error) {
	region, err := mem.Map(fd, size, writable, atChecksum)
	if errors.Is(err, mem.ErrFault) {
		err = ErrOverwritten
	}
	return region, err
}

// confirm fails if the header that was parsed is not that of the bytes in memory.
func (f *File) confirm() error {
	same := false
	_ = mem.Guard(func() error { same = bytes.HasPrefix(f.Region.Bytes(), f.prefix); return nil })
	if !same {
		return ErrOverwritten
	}
	return f.Intact()
}

func readTrailer(fd *os.File, size int64) (uint64, error) {
	var trailer [trailerSize]byte
	_, err := fd.ReadAt(trailer[:], max(size-trailerSize, 0))
	return le.Uint64(trailer[:]), readError(err)
}
