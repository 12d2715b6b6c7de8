package kinds

import (
	"fmt"
	"io"
	"os"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/file/disk"
)

// Watcher shows the progress of a long read.
type Watcher interface {
	Load(src io.Reader, size int64, load func(io.Reader) error) error
}

// Load returns a private copy of the filter at path, to be changed.
func Load(path string, watcher Watcher) (*Filter, error) {
	fd, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer fd.Close()
	stat, err := fd.Stat()
	if err != nil {
		return nil, err
	}
	var source *file.File
	err = watcher.Load(fd, stat.Size(), func(r io.Reader) (err error) {
		source, err = file.ReadWhole(r)
		return err
	})
	if err != nil {
		return nil, file.Named(path, err)
	}
	f, err := fromFile(source, path, edit)
	if err == nil {
		f.source = nil // Nothing can write over a private copy, and some kinds have closed it.
	}
	return f, err
}

// UpdateShared changes a plain filter's file in place. It is for a file to which programs
// are adding, whose keys would be lost if it were replaced. change works on a private copy,
// which is merged into the file only if all went well.
func UpdateShared(path string, change func(*Filter) error) (err error) {
	shared, err := file.OpenShared(path)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := shared.Close(); err == nil {
			err = closeErr
		}
	}()
	live, err := fromFile(shared.File, path, edit)
	if err != nil {
		return err
	}
	private, err := live.Empty()
	if err != nil {
		return err
	}
	defer private.Close()
	if err := private.union(live); err != nil {
		return err
	}
	if err := change(private); err != nil {
		return err
	}
	if !live.Lengths.Includes(private.Lengths) {
		return fmt.Errorf("%s: %w, so it cannot take digests of a new length", path, disk.ErrInUse)
	}
	// The others may have used up the capacity meanwhile.
	if err := private.union(live); err != nil {
		return err
	}
	if err := private.CheckCapacity(); err != nil {
		return err
	}
	return live.read(func() error { return live.Table().UnionAtomic(private.Table()) })
}

// union adds the keys of a matching plain filter, to which programs may be adding.
func (f *Filter) union(other *Filter) error {
	f.Count = max(f.Count, other.Count) // the two may hold the same keys
	f.Lengths = f.Lengths.With(other.Lengths)
	if other.Lengths == 0 { // unknown
		f.Lengths = 0
	}
	return other.read(func() error { return f.Table().Union(other.Table()) })
}

// Union returns a filter with the keys of all the plain filters at paths, of which
// there must be at least one. If two differ, the error is core.ErrMismatch.
func Union(paths []string) (*Filter, error) {
	var all *Filter
	merge := func(path string) error {
		next, err := Open(path)
		if err != nil {
			return err
		}
		defer next.Close()
		if next.Kind != file.Filter {
			return fmt.Errorf("%s holds a %s, and only plain filters merge; give its keys to `bloomline add` instead",
				path, next.Kind)
		}
		if all == nil {
			all, err = next.Empty()
			if err != nil {
				return err
			}
		}
		if err := core.Match(all.Header, next.Header); err != nil {
			return fmt.Errorf("%s and %s: %w", paths[0], path, err)
		}
		return all.union(next)
	}
	for _, path := range paths {
		if err := merge(path); err != nil {
			return nil, err
		}
	}
	return all, all.CheckCapacity()
}
