package redisfilter

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/core"
)

// No transaction spans a cluster's slots, so a filter is replaced in steps. A crash
// after any of them leaves a filter that works, and the next change cleans up.
//
//  1. List the new shards in the descriptor as pending.
//  2. Upload them.
//  3. Doom the old shards: set a bit that makes their handles check the descriptor.
//  4. In one update, make the new shards current and list the old ones as retired.
//  5. Delete the retired shards, and then their entries.

const (
	leaseLife   = 10 * time.Second
	leasePoll   = 20 * time.Millisecond
	cleanupTime = 5 * time.Second
)

// current returns the generation in use.
func (s *store) current(ctx context.Context) (*generation, error) {
	d, _, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	if d.Current == nil {
		return nil, ErrNotFound
	}
	return d.Current, nil
}

// confirm fails if g has been replaced. It asks Redis only if the marker is doomed, since
// otherwise no push has got that far. Call it after the commands whose results depend on it.
func (s *store) confirm(ctx context.Context, g *generation, firstMarker byte) error {
	if firstMarker&doomed == 0 {
		return nil
	}
	d, _, err := s.read(ctx)
	if err == nil && (d.Current == nil || d.Current.ID != g.ID) {
		return fmt.Errorf("%w: the filter was replaced", ErrLost)
	}
	return err
}

// successor returns the generation that was pushed over g, after a call on g has failed with
// lost. It refuses a newly created filter, and one older than g: they would say "no" to g's keys.
func (s *store) successor(ctx context.Context, g *generation, lost error) (*generation, error) {
	next, err := s.current(ctx)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, fmt.Errorf("%w: the filter no longer exists", ErrLost)
	case err != nil:
		return nil, fmt.Errorf("%w; looking for a replacement: %w", lost, err)
	case next.ID == g.ID:
		return nil, lost
	case next.Serial < g.Serial:
		return nil, fmt.Errorf("%w: Redis went back to an older filter, as after a restart or a failover; "+
			"push again", ErrLost)
	case !next.Pushed:
		return nil, fmt.Errorf("%w: an empty filter was created in its place; open that once it is filled", ErrLost)
	case g.IgnoreCase && !next.IgnoreCase:
		return nil, fmt.Errorf("%w: the filter that was pushed over it does not ignore letter case", ErrMismatch)
	}
	return next, nil
}

// create returns the current generation, after installing g if there is none.
func (s *store) create(ctx context.Context, g *generation) (*generation, error) {
	for {
		if existing, err := s.current(ctx); !errors.Is(err, ErrNotFound) {
			return existing, err
		}
		installed := false
		leased, err := s.tryLease(ctx, func() error {
			d, old, err := s.findLiveShards(ctx)
			if err != nil || d.Current != nil {
				return err
			}
			if err := s.refuseOrphans(ctx, old); err != nil {
				return err
			}
			installed = true
			return s.install(ctx, g, nil, old)
		})
		if errors.Is(err, ErrOvertaken) {
			continue
		}
		if err != nil || installed {
			return g, err
		}
		if !leased {
			if err := pause(ctx, leasePoll); err != nil {
				return nil, err
			}
		}
	}
}

// refuseOrphans fails if old handles can still use any of the shards. A shard without
// markers does not count: an add through an old handle made it, after the filter was deleted.
func (s *store) refuseOrphans(ctx context.Context, old []shardSet) error {
	getFirst := func(key string, _ int) redis.Cmder { return getRecords(ctx, key, 0, 1) }
	hasMarker := func(cmd redis.Cmder) bool { return isRecord(cmd.(*redis.StringCmd).Val()) }
	for _, shards := range old {
		for cmds := range s.forShards(shards, getFirst) {
			if err := s.query(ctx, cmds...); err != nil {
				return err
			}
			if slices.ContainsFunc(cmds, hasMarker) {
				return fmt.Errorf("%w: shards remain, but not their descriptor; push or delete the filter", ErrLost)
			}
		}
	}
	return nil
}

// replace runs work once it has the lease, with the shards that handles may be using.
func (s *store) replace(ctx context.Context, work func(old []shardSet) error) error {
	for {
		leased, err := s.tryLease(ctx, func() error {
			_, old, err := s.findLiveShards(ctx)
			if err != nil {
				return err
			}
			return work(old)
		})
		if leased || err != nil {
			return err
		}
		if err := pause(ctx, leasePoll); err != nil {
			return err
		}
	}
}

// tryLease runs work unless another client is changing the filter. The lease only
// spares wasted uploads: should it run out, the descriptor still picks one winner.
func (s *store) tryLease(ctx context.Context, work func() error) (leased bool, err error) {
	key, holder := s.name+keyInfix+"lease", randomID()
	take := swap(ctx, key, "", holder, leaseLife)
	if err := s.client.Process(ctx, take); err != nil || !take.Val() {
		return false, err
	}
	renewing, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for pause(renewing, leaseLife/4) == nil {
			_ = s.client.Process(renewing, swap(renewing, key, "", holder, leaseLife))
		}
	})
	err = work()
	stop()
	renewer.Wait()
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	_ = s.client.Process(ctx, swap(ctx, key, holder, "", 0)) // or it expires
	return true, err
}

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
}

var (
	globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	shardSuffix = regexp.MustCompile(`^(` + idPattern + `):(\d{1,7})$`)
)

// findLiveShards returns the descriptor, and the shards that handles may be using.
//
// Without a current generation it scans for shards that the descriptor does not list. The
// descriptor is seldom read, so it is the first key that Redis evicts, and handles keep
// working without it.
func (s *store) findLiveShards(ctx context.Context) (d descriptor, old []shardSet, err error) {
	d, _, err = s.read(ctx)
	if err != nil {
		return d, nil, err
	}
	if d.Current != nil {
		return d, d.withCurrent(nil), nil
	}
	counts, err := s.scanShards(ctx)
	if d.Pending != nil {
		delete(counts, d.Pending.ID)
	}
	for _, shards := range d.Retired {
		delete(counts, shards.ID)
	}
	for id, count := range counts {
		old = append(old, shardSet{ID: id, Count: count})
	}
	return d, old, err
}

// scanShards searches every primary for the filter's shards. For each generation's ID it
// returns one more than the highest shard number.
func (s *store) scanShards(ctx context.Context) (map[string]int, error) {
	prefix := s.name + keyInfix
	var mu sync.Mutex // guards counts
	counts := map[string]int{}
	err := s.forEachPrimary(ctx, func(ctx context.Context, node redis.Cmdable) error {
		keys := node.Scan(ctx, 0, globEscaper.Replace(prefix)+"*", 5000).Iterator()
		for key := range keys.Vals(ctx) {
			if match := shardSuffix.FindStringSubmatch(strings.TrimPrefix(key, prefix)); match != nil {
				shard, _ := strconv.Atoi(match[2]) // at most 7 digits
				mu.Lock()
				counts[match[1]] = max(counts[match[1]], min(shard+1, maxShards))
				mu.Unlock()
			}
		}
		return keys.Err()
	})
	return counts, err
}

// install takes the five steps above, to put g in the place of old. Only a generation that
// was pushed may replace a current one.
func (s *store) install(ctx context.Context, g *generation, bits []byte, old []shardSet) (err error) {
	if !g.valid() {
		return fmt.Errorf("%w: a filter of %d blocks is past the limit of %d",
			core.ErrInvalid, g.Blocks, maxShards*g.ShardBlocks)
	}
	mine := g.shards()
	defer func() {
		if err != nil {
			s.abandon(ctx, mine)
		}
	}()
	err = s.updateAndSweep(ctx, func(d *descriptor) error {
		if d.Current != nil && !g.Pushed {
			return ErrOvertaken
		}
		if d.Pending == nil || *d.Pending != mine {
			d.retirePending()
			d.Pending = &mine
		}
		old = d.withCurrent(old) // which cannot change while ours is pending
		if d.Current != nil {
			g.Serial = max(g.Serial, d.Current.Serial+1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.upload(ctx, g, bits); err != nil {
		return err
	}
	if err := s.doom(ctx, old); err != nil {
		return err
	}
	return s.updateAndSweep(ctx, func(d *descriptor) error {
		switch {
		case d.Pending != nil && *d.Pending == mine:
			d.retire(old...)
			d.Current, d.Pending = g, nil
		case d.Current == nil || d.Current.ID != g.ID:
			return ErrOvertaken
		}
		return nil
	})
}

// abandon removes the shards of a failed install, unless they became current.
// If it fails too, the next change of the filter removes them.
func (s *store) abandon(ctx context.Context, shards shardSet) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	hasty := *s
	hasty.wait = false // a missing replica may be why the install failed
	_ = hasty.updateAndSweep(ctx, func(d *descriptor) error {
		if d.Pending != nil && *d.Pending == shards {
			d.Pending = nil
		}
		if d.Current == nil || d.Current.ID != shards.ID {
			d.retire(shards)
		}
		return nil
	})
}

// updateAndSweep changes the descriptor, and then deletes retired shards and their entries.
func (s *store) updateAndSweep(ctx context.Context, change func(*descriptor) error) error {
	d, err := s.update(ctx, change)
	if err != nil || len(d.Retired) == 0 {
		return err
	}
	swept := d.Retired
	if err := s.unlink(ctx, swept); err != nil {
		return err
	}
	_, err = s.update(ctx, func(d *descriptor) error {
		d.Retired = slices.DeleteFunc(d.Retired, func(set shardSet) bool { return slices.Contains(swept, set) })
		return nil
	})
	return err
}
