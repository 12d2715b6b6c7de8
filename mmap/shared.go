package mmap

import (
	"errors"
	"io/fs"
	"os"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/mem"
)

// Shared is a filter's file to which any goroutine of any process adds in place,
// with no lock. A key is visible to all as soon as Add returns, and survives the
// death of any process. After Sync it survives a power cut. Lookups are those
// of its [Reader].
//
// Each new key dirties a page, which the system writes back whole. For many
// adds, keep the file on tmpfs, or build in memory and Save.
type Shared[K blocked.Key] struct {
	Reader[K]
	file *file.Shared
}

// OpenShared opens a filter's file for lookups and adds. Until the last writer
// closes it, the file is live: it has no checksum, and cannot be replaced.
//
// Its errors are those of [Open], with ErrKind for any but a plain filter. It also returns
// ErrInUse if a reader has the file open that would not see the adds, and
// [errors.ErrUnsupported] on systems that do not map files.
func OpenShared[K blocked.Key](path string, opts ...Option) (*Shared[K], error) {
	shared, err := file.OpenShared(path, opts...)
	if err != nil {
		return nil, err
	}
	body, err := kinds.TypedOf[K](shared.File, kinds.View)
	if err != nil {
		return nil, errors.Join(file.Named(path, err), shared.Close())
	}
	return &Shared[K]{Reader: Reader[K]{body}, file: shared}, nil
}

// CreateShared is OpenShared, but first creates an empty filter if there is no
// file. Of processes that start together, one creates and all share. A file
// made with other arguments is left alone, and gives [blocked.ErrMismatch].
//
// Its other errors are [blocked.ErrInvalid], and those of [OpenShared] and [Save].
func CreateShared[K blocked.Key](
	path string, capacity uint64, rate float64, opts ...blocked.Option,
) (*Shared[K], error) {
	empty, err := emptyFilter[K](capacity, rate, opts)
	if err != nil {
		return nil, err
	}
	defer empty.Table.Close()
	s, err := OpenShared[K](path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createIfMissing(path, &empty)
		// ErrInUse means that another process has made the file, and is adding to it already.
		if err == nil || errors.Is(err, ErrInUse) {
			s, err = OpenShared[K](path)
		}
	}
	if err != nil {
		return nil, err
	}
	wanted := empty.Header()
	wanted.Seed = core.Apply(s.file.Hashing, opts).Seed // the file's own, unless opts name one
	if err := core.Match(s.file.Header, wanted); err != nil {
		return nil, errors.Join(file.Named(path, err), s.Close())
	}
	return s, nil
}

// emptyFilter returns a filter that is only to be written. It takes no memory, since a file
// may be larger than the process's limit.
func emptyFilter[K blocked.Key](capacity uint64, rate float64, opts []blocked.Option) (f core.Filter[K], err error) {
	hashing, err := core.NewHashing[K](opts)
	if err != nil {
		return f, err
	}
	shape, err := core.Plan(capacity, rate)
	if err != nil {
		return f, err
	}
	zeros, err := mem.Zeros(shape.Blocks * core.BlockSize)
	if err != nil {
		return f, err
	}
	table := core.Table{Shape: shape}
	return core.FilterOf[K](&file.File{Header: table.Header(hashing), Sections: [][]byte{zeros.Bytes()}, Region: zeros})
}

func createIfMissing[K blocked.Key](path string, empty *core.Filter[K]) error {
	update, err := disk.Begin(path)
	if err != nil {
		return err
	}
	defer update.Abort()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return update.Commit(empty)
}

// Add adds a key. Its errors are those of [Reader.Intact].
func (s *Shared[K]) Add(key K) error {
	if s.open() { // otherwise the add could damage a file that was written over this one
		s.body.Plain.AddAtomic(key)
	}
	return s.stillOpen()
}

// AddBatch adds keys. After an error, which is one of [Reader.Intact], any of them may be missing.
func (s *Shared[K]) AddBatch(keys []K) error {
	if s.open() {
		s.body.Plain.AddBatchAtomic(keys)
	}
	return s.stillOpen()
}

// stillOpen returns the result of an add, which is lost if Close began during it.
func (s *Shared[K]) stillOpen() error {
	if !s.open() {
		return s.Intact()
	}
	return nil
}

// open reports whether adds reach the file. It is false for the zero value.
func (s *Shared[K]) open() bool { return s.file != nil && !s.file.Region.Closed() }

// Sync returns when every key added so far is on disk. If the file was deleted,
// or another was renamed over it, Sync and Close return [fs.ErrNotExist].
// Its other errors are the disk's, and those of [Reader.Intact].
func (s *Shared[K]) Sync() error { return s.file.Sync() }

// Close syncs the file, and seals it with a checksum if no other writer has it
// open. It is safe under running calls: an add that returned nil is in the file.
// Its errors are those of [Shared.Sync], but closing twice is no error.
func (s *Shared[K]) Close() error { return s.file.Close() }
