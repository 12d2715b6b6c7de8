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

	// These two are for mmap.Follow.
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

// Open opens a file for reading. It keeps no descriptor open, except on overlayfs:
// there a reader marks the file, to keep out writers whose adds it would not see.
func Open(path string, opts ...Option) (*File, error) {
	o := Collect(opts)
	mark := disk.MarkReader(path)
	f, err := open(path, o)
	if mark == nil {
		return f, err
	}
	if err == nil && f.expectsSharedAdds(o) {
		f.Region.Keep(mark)
	} else {
		mark.Close()
	}
	return f, err
}

// expectsSharedAdds reports whether f relies on its mapping to see the keys of shared writers.
// Only a plain filter has such writers. A follower reopens a sealed file when one comes.
func (f *File) expectsSharedAdds(o Options) bool {
	isFollowed := o.CopyUpTo != 0
	return f.Region.IsFile() && f.Kind == Filter && (!isFollowed || f.Live)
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

// load checks the prefix of an open file, and brings the file into memory.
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
	if err := l.checkSize(uint64(info.Size())); err != nil {
		return nil, err
	}
	if o.Accept != nil {
		if err := o.Accept(l.Header); err != nil {
			return nil, err
		}
	}
	return l.loadWithRetries(fd, o, writable)
}

// loadWithRetries tells a damaged file from one that a shared writer changed while it
// was being verified, and tries the second kind again.
//
// A writer changes the trailer before any bit. Bits only turn on, so the trailer never
// returns to its old value over changed data. A wrong checksum under an unchanged
// trailer is therefore damage.
func (l layout) loadWithRetries(fd *os.File, o Options, writable bool) (*File, error) {
	trailer, err := readTrailer(fd, int64(l.size))
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		f, loadErr := l.load(fd, trailer, o, writable)
		if !errors.Is(loadErr, ErrChecksum) || attempt == maxAttempts {
			return f, loadErr
		}
		now, err := readTrailer(fd, int64(l.size))
		if err != nil {
			return nil, err
		}
		if now == trailer {
			return nil, loadErr
		}
		trailer = now
	}
}

// load maps or copies the file, and verifies it against the given trailer.
func (l layout) load(fd *os.File, trailer uint64, o Options, writable bool) (*File, error) {
	if trailer == 0 { // The watch of a mapping would take that for a truncation.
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
	f := l.fileIn(region)
	f.Live = trailer == liveMark
	f.checksum = trailer
	if !o.SkipVerify {
		err = f.verify(trailer)
	}
	if err == nil {
		err = f.checkPrefix()
	}
	if err != nil {
		region.Close()
		return nil, err
	}
	return f, nil
}

// mapFile maps a file with a watch on the header's checksum, since an overwrite starts with the header.
func mapFile(fd *os.File, size uint64, writable bool) (*mem.Region, error) {
	region, err := mem.Map(fd, size, writable, atChecksum)
	if errors.Is(err, mem.ErrFault) {
		err = ErrOverwritten
	}
	return region, err
}

// checkPrefix fails if the header that was parsed is not that of the bytes in memory.
func (f *File) checkPrefix() error {
	same := false
	_ = mem.Guard(func() error { // after a fault, same stays false
		same = bytes.HasPrefix(f.Region.Bytes(), f.prefix)
		return nil
	})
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
