package redisfilter

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/bloomline/bloomline/internal/core"
)

// store is one filter's name on one client.
type store struct {
	client redis.UniversalClient
	name   string
	settings
}

// clusterClient is a *redis.ClusterClient, or a type that embeds one.
type clusterClient interface {
	Options() *redis.ClusterOptions
	MasterForKey(ctx context.Context, key string) (*redis.Client, error)
	ForEachMaster(ctx context.Context, visit func(context.Context, *redis.Client) error) error
	ReloadState(ctx context.Context)
}

// ringClient is a *redis.Ring, or a type that embeds one.
type ringClient interface{ Options() *redis.RingOptions }

func newStore(client redis.UniversalClient, name string, opts []Option) (*store, error) {
	s := &store{client: client, name: name, settings: settings{shardBlocks: maxShardBlocks}}
	for _, opt := range opts {
		opt(&s.settings)
	}
	switch {
	case name == "":
		return nil, core.Invalid("the name is empty")
	case strings.ContainsAny(name, "{}"):
		return nil, core.Invalid("a name takes no braces, which would put every shard on one node")
	case s.wait && (s.replicas < 1 || s.waitTimeout < time.Millisecond):
		return nil, core.Invalid(fmt.Sprintf("waiting takes at least 1 replica and 1ms, not %d and %v",
			s.replicas, s.waitTimeout))
	}
	switch client.(type) {
	case *redis.Client, clusterClient:
	case ringClient, redis.MultiDBCtrl:
		return nil, core.Invalid(fmt.Sprintf("a %T sends a key to another server when its own is down, "+
			"and a second, empty filter would be made there; use one server, Sentinel or a cluster", client))
	default:
		if s.wait {
			const wanted = "waiting takes a *redis.Client or a *redis.ClusterClient"
			return nil, core.Invalid(fmt.Sprintf("%s, not a %T", wanted, client))
		}
	}
	return s, nil
}

// existingStore is newStore for calls that do not choose how keys are hashed.
func existingStore(client redis.UniversalClient, name string, opts []Option) (*store, error) {
	s, err := newStore(client, name, opts)
	if err == nil && len(s.hashing) > 0 {
		return nil, core.Invalid("only New takes WithSeed and IgnoreCase; a filter that exists has its own")
	}
	return s, err
}

// inParallel calls job for 0 to n-1, and starts no more after one has failed.
// A few at once keep both sides busy and hide the round trips.
func inParallel(n int, job func(i int) error) error {
	if n == 1 {
		return job(0)
	}
	var group errgroup.Group
	var next atomic.Int64
	for range min(n, 4) {
		group.Go(func() error {
			for i := next.Add(1); i <= int64(n); i = next.Add(1) {
				if err := job(int(i - 1)); err != nil {
					next.Store(int64(n))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// pipeline sends cmds at once, and returns the first error. A nil reply counts as an error.
func pipeline(ctx context.Context, client redis.UniversalClient, cmds []redis.Cmder) error {
	_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error { return p.BatchProcess(ctx, cmds...) })
	return err
}

// A sender runs commands that name one slot each.
type sender func(ctx context.Context, client redis.UniversalClient, cmds []redis.Cmder) error

// query sends reads. It keeps them from a cluster's replicas even if the client
// prefers those, since one that lags would deny keys that were added.
func (s *store) query(ctx context.Context, cmds ...redis.Cmder) error {
	cluster, ok := s.client.(clusterClient)
	switch {
	case !ok || !cluster.Options().ReadOnly:
		return pipeline(ctx, s.client, cmds)
	case cluster.Options().ClusterSlots != nil: // as with Sentinel, whose nodes have no READONLY
		return route(ctx, cluster, cmds, pipeline)
	}
	return route(ctx, cluster, cmds, readIfPrimary)
}

// readIfPrimary suspends the connection's READONLY, so that a node that has become
// a replica redirects the reads.
func readIfPrimary(ctx context.Context, node redis.UniversalClient, cmds []redis.Cmder) error {
	suspend, resume := redis.NewStatusCmd(ctx, "readwrite"), redis.NewStatusCmd(ctx, "readonly")
	return pipeline(ctx, node, slices.Concat([]redis.Cmder{suspend}, cmds, []redis.Cmder{resume}))
}

// write sends changes. WAIT counts only what its own connection wrote, so each
// primary needs its own.
func (s *store) write(ctx context.Context, cmds ...redis.Cmder) error {
	if len(cmds) == 0 {
		return nil
	}
	if !s.wait {
		return pipeline(ctx, s.client, cmds)
	}
	if cluster, ok := s.client.(clusterClient); ok {
		return route(ctx, cluster, cmds, s.writeAndWait)
	}
	return s.writeAndWait(ctx, s.client, cmds)
}

// route sends each primary its commands, in place of the client's own routing. It retries
// while a slot is migrating.
func route(ctx context.Context, cluster clusterClient, cmds []redis.Cmder, send sender) error {
	for delay := 5 * time.Millisecond; ; delay *= 2 {
		err := sendToPrimaries(ctx, cluster, cmds, send)
		if err == nil {
			return nil
		}
		cluster.ReloadState(ctx)
		// A slot that is on the move will soon have one owner again.
		moving := redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ")
		if !moving || delay > 2*time.Second {
			return err
		}
		if err := pause(ctx, delay); err != nil {
			return err
		}
	}
}

func sendToPrimaries(ctx context.Context, cluster clusterClient, cmds []redis.Cmder, send sender) error {
	byNode := map[*redis.Client][]redis.Cmder{}
	for _, cmd := range cmds {
		node, err := cluster.MasterForKey(ctx, keyOf(cmd))
		if err != nil {
			return err
		}
		cmd.SetErr(nil) // left by an earlier attempt
		byNode[node] = append(byNode[node], cmd)
	}
	var group errgroup.Group
	for node, cmds := range byNode {
		group.Go(func() error { return send(ctx, node, cmds) })
	}
	return group.Wait()
}

func keyOf(cmd redis.Cmder) string {
	if cmd.Name() == "eval" {
		return cmd.Args()[3].(string)
	}
	return cmd.Args()[1].(string)
}

func (s *store) writeAndWait(ctx context.Context, node redis.UniversalClient, cmds []redis.Cmder) error {
	wait := redis.NewIntCmd(ctx, "wait", s.replicas, s.waitTimeout.Milliseconds())
	if err := pipeline(ctx, node, append(cmds[:len(cmds):len(cmds)], wait)); err != nil {
		return err
	}
	if wait.Val() < int64(s.replicas) {
		return fmt.Errorf("%w: %d of %d within %v", ErrNotReplicated, wait.Val(), s.replicas, s.waitTimeout)
	}
	return nil
}

// forEachPrimary visits the nodes at the same time.
func (s *store) forEachPrimary(ctx context.Context, visit func(context.Context, redis.Cmdable) error) error {
	cluster, ok := s.client.(clusterClient)
	if !ok {
		return visit(ctx, s.client)
	}
	return cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		// A dead primary stays on the list after its replica has taken over.
		if err := visit(ctx, node); err != nil && mayOwnSlots(ctx, cluster, node) {
			return err
		}
		return nil
	})
}

// mayOwnSlots reports whether the client would send any key to node. Comparing addresses
// with the cluster's list would not do, since a node has more than one address.
func mayOwnSlots(ctx context.Context, cluster clusterClient, node *redis.Client) bool {
	const everySlot = 109_758 // the numbers below this, as keys, reach all 16,384
	for key := range everySlot {
		if owner, err := cluster.MasterForKey(ctx, strconv.Itoa(key)); err != nil || owner == node {
			return true
		}
	}
	return false
}
