package redisfilter

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

// Push uploads a filter, and then puts it in the place of any other of that name
// in one step. Keys that were added only to the other one are gone.
//
// src is a filter of package blocked, concurrent or mmap, or an open filter file.
// It is copied and verified before Redis is touched.
//
// It returns src's error, one of mmap.FromBytes if src is not a sound plain filter,
// blocked.ErrInvalid for a bad argument, [ErrForeign], [ErrOvertaken], [ErrNotReplicated],
// or [ErrLost] if a shard is evicted during the upload.
func Push(ctx context.Context, client redis.UniversalClient, name string, src io.WriterTo, opts ...Option) (err error) {
	defer nameError(&err, name)
	s, err := existingStore(client, name, opts)
	if err != nil {
		return err
	}
	f, err := readFilter(src)
	if err != nil {
		return err
	}
	defer f.Region.Close()
	table, err := core.TableOf(f)
	if err != nil {
		return err
	}
	g := s.newGeneration(table.Shape, f.Hashing)
	g.Pushed, g.Count = true, f.Count
	return s.replace(ctx, func(old []shardSet) error { return s.install(ctx, g, table.Bytes(), old) })
}

func readFilter(src io.WriterTo) (*file.File, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		_, err := src.WriteTo(w)
		w.CloseWithError(err)
	}()
	return file.ReadWhole(r)
}

// Pull downloads a filter, with every key that was added before the call. The
// result writes a filter file: pass it to mmap.Save.
//
// It returns [ErrNotFound], [ErrForeign], [ErrLost], blocked.ErrTooLarge, or [ErrMismatch]
// if a filter that treats letter case differently is pushed meanwhile.
func Pull(ctx context.Context, client redis.UniversalClient, name string) (_ io.WriterTo, err error) {
	defer nameError(&err, name)
	s := &store{client: client, name: name} // any client will do, since nothing is made
	g, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	for {
		local, err := s.pull(ctx, g)
		if err == nil {
			return local, nil
		}
		if !errors.Is(err, ErrLost) {
			return nil, err
		}
		// A push may have replaced the filter during the download.
		g, err = s.successor(ctx, g, err)
		if err != nil {
			return nil, err
		}
	}
}

func (s *store) pull(ctx context.Context, g *generation) (*snapshot, error) {
	table, err := core.NewTable(core.Shape{Blocks: g.Blocks, Lines: g.Lines, Capacity: g.Capacity, Rate: g.Rate})
	if err != nil {
		return nil, err
	}
	if err := s.download(ctx, g, table.Bytes()); err != nil {
		return nil, errors.Join(err, table.Close())
	}
	header := table.Header(g.hashing())
	header.Count = g.Count
	return &snapshot{header, table}, nil
}

// snapshot is a downloaded filter.
type snapshot struct {
	header file.Header
	table  *core.Table
}

func (s *snapshot) WriteTo(w io.Writer) (int64, error) {
	return file.Write(w, s.header, [][]byte{s.table.Bytes()}, s.table.Region())
}

// Delete removes all that is left of a filter, if anything is. Its handles then
// return [ErrLost].
//
// It returns blocked.ErrInvalid for a bad argument, [ErrForeign], [ErrOvertaken] or [ErrNotReplicated].
func Delete(ctx context.Context, client redis.UniversalClient, name string, opts ...Option) (err error) {
	defer nameError(&err, name)
	s, err := existingStore(client, name, opts)
	if err != nil {
		return err
	}
	return s.replace(ctx, func(old []shardSet) error {
		// Shards first, so that no handle outlives the descriptor.
		if err := s.unlink(ctx, old); err != nil {
			return err
		}
		return s.updateAndSweep(ctx, func(d *descriptor) error {
			if d.Current != nil && !slices.Contains(old, d.Current.shards()) {
				return ErrOvertaken
			}
			d.Current = nil
			d.retirePending()
			return nil
		})
	})
}
