package redisfilter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
)

// load repeats jobs until it is stopped. A job's error fails the test.
type load struct {
	rounds []atomic.Int64
	stop   func()
}

func startLoad(t *testing.T, jobs ...func() error) *load {
	var stopped atomic.Bool
	var wg sync.WaitGroup
	l := &load{make([]atomic.Int64, len(jobs)), func() { stopped.Store(true); wg.Wait() }}
	t.Cleanup(l.stop)
	for i, job := range jobs {
		wg.Go(func() {
			for failed := false; !stopped.Load(); l.rounds[i].Add(1) {
				if err := job(); err != nil && !failed {
					t.Error(err)
					failed = true
				}
				time.Sleep(time.Millisecond) // leave the servers some CPU
			}
		})
	}
	return l
}

// awaitProgress returns once every job has finished another round.
func (l *load) awaitProgress() {
	for i := range l.rounds {
		for before := l.rounds[i].Load(); l.rounds[i].Load() == before; {
			time.Sleep(time.Millisecond)
		}
	}
}

var errFalseNegative = errors.New("false negative")

func allPresent(ctx context.Context, f *Filter[int], keys []int) error {
	n, err := countPresent(ctx, f, keys)
	if n != len(keys) {
		return fmt.Errorf("%w: found %d of %d keys", errFalseNegative, n, len(keys))
	}
	return err
}

// awaitAll is wantAll for a client that may fail until it has learnt of a failover.
func awaitAll(t *testing.T, f *Filter[int], keys []int) {
	t.Helper()
	var err error
	testenv.Eventually(t, "an answer", func() bool {
		err = allPresent(t.Context(), f, keys)
		return err == nil || errors.Is(err, errFalseNegative)
	})
	testenv.Check(t, err)
}

func pulledHolds(ctx context.Context, client redis.UniversalClient, name string, keys []int) error {
	pulled, err := Pull(ctx, client, name)
	if err != nil {
		return err
	}
	var buf bytes.Buffer
	if _, err := pulled.WriteTo(&buf); err != nil {
		return err
	}
	local, err := blocked.Read[int](&buf)
	if err == nil && local.ContainsBatch(keys, make([]bool, len(keys))) != len(keys) {
		return fmt.Errorf("%w in a pulled filter", errFalseNegative)
	}
	return err
}

// traffic adds ever new keys, and looks up the latest that were acknowledged.
// It counts errors, and fails only on a false negative.
type traffic struct {
	f             *Filter[int]
	first         int
	added, errors atomic.Int64
}

func (tr *traffic) keys() []int { return span(tr.first, tr.first+int(tr.added.Load())) }

func (tr *traffic) jobs(ctx context.Context) []func() error {
	const batch, most = 50, 400_000 // a fast machine must not overfill the filter
	tolerate := func(err error) error {
		if err != nil && !errors.Is(err, errFalseNegative) {
			tr.errors.Add(1)
			return nil
		}
		return err
	}
	return []func() error{
		func() error {
			next := tr.first + int(tr.added.Load())
			err := tr.f.AddBatch(ctx, span(next, next+batch))
			if err == nil && tr.added.Load() < most {
				tr.added.Add(batch)
			}
			return tolerate(err)
		},
		func() error {
			end := tr.first + int(tr.added.Load())
			return tolerate(allPresent(ctx, tr.f, span(max(tr.first, end-4*batch), end)))
		},
	}
}

// verify demands every acknowledged key, of a filter that is far from saying yes to all.
func (tr *traffic) verify(t *testing.T) {
	t.Helper()
	awaitAll(t, tr.f, tr.keys())
	if n, err := countPresent(t.Context(), tr.f, span(-1000, 0)); err != nil || n > 100 {
		t.Errorf("%d of 1000 absent keys were found after %d adds: %v", n, tr.added.Load(), err)
	}
	t.Logf("%d keys acknowledged, none lost; %d calls failed", tr.added.Load(), tr.errors.Load())
}

func TestCluster(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	cluster := testredis.StartCluster(t, true)
	t.Run("racing creation", func(t *testing.T) { raceToCreate(t, cluster.ClusterClient, "raced") })
	t.Run("pushes", func(t *testing.T) { pushUnderLoad(t, cluster.ClusterClient, "pushed") })
	t.Run("lost descriptor", func(t *testing.T) { loseDescriptor(t, cluster.ClusterClient) })
	t.Run("client that prefers replicas", func(t *testing.T) { avoidReplicas(t, cluster) })
	t.Run("reshard under load", func(t *testing.T) { reshardUnderLoad(t, cluster) })
	t.Run("killed primary", func(t *testing.T) {
		killPrimaryUnderLoad(t, cluster)
		avoidDemotedPrimary(t, cluster)
	})
}

// waiting returns a handle that waits for a replica, on a filter of 61 shards.
func waiting(t *testing.T, cluster *testredis.Cluster, name string) *Filter[int] {
	f, err := New[int](t.Context(), cluster.ClusterClient, name, 1_000_000, 0.001, patient,
		func(s *settings) { s.shardBlocks = 512 })
	testenv.Check(t, err)
	for _, primary := range cluster.Primaries {
		if len(keysOn(t, primary, name+":*")) == 0 {
			t.Fatalf("%s has no shard", primary.Addr)
		}
	}
	return f
}

// preferringReplicas wraps its client, as a user's instrumentation might.
func preferringReplicas(t *testing.T, cluster *testredis.Cluster) redis.UniversalClient {
	client := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{cluster.Nodes[0].Addr}, ReadOnly: true, ReadTimeout: testredis.Patience,
	})
	t.Cleanup(func() { client.Close() })
	return struct{ *redis.ClusterClient }{client}
}

var servedReads = regexp.MustCompile(`cmdstat_get\w*:calls=[1-9].*`)

func wantNoReads(t *testing.T, replica *testredis.Node) {
	t.Helper()
	if stats := servedReads.FindString(replica.Must(t, "info", "commandstats").String()); stats != "" {
		t.Errorf("a replica answered: %s", stats)
	}
}

// The client still takes the node for a primary, which would serve it stale reads.
func avoidDemotedPrimary(t *testing.T, cluster *testredis.Cluster) {
	f, err := Open[int](t.Context(), preferringReplicas(t, cluster), "survivor")
	testenv.Check(t, err)
	demoted := cluster.Primaries[0]
	cluster.Promote(t, demoted.Replica)
	demoted.Await(t, "master_link_status:up", "info", "replication")
	demoted.Must(t, "config", "resetstat")
	awaitAll(t, f, span(0, 2000))
	wantNoReads(t, demoted)
}

func avoidReplicas(t *testing.T, cluster *testredis.Cluster) {
	ctx, client := t.Context(), preferringReplicas(t, cluster)
	f := filled(t, client)
	wantAll(t, f, span(0, 5000))
	testenv.Check(t, errors.Join(pulledHolds(ctx, client, "f", span(0, 5000)), Delete(ctx, client, "f")))
	for _, primary := range cluster.Primaries {
		wantNoReads(t, primary.Replica)
	}
}

// Sentinel's cluster client is made like this, over servers that are no cluster.
func TestClientWithItsOwnSlotMap(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	primary := testredis.StartReplicated(t)
	client := redis.NewClusterClient(&redis.ClusterOptions{
		RouteRandomly: true,
		ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
			nodes := []redis.ClusterNode{{Addr: primary.Addr}, {Addr: primary.Replica.Addr}}
			return []redis.ClusterSlot{{End: 16383, Nodes: nodes}}, nil
		},
	})
	defer client.Close()
	wantAll(t, filled(t, client), span(0, 5000))
	wantNoReads(t, primary.Replica)
}

func reshardUnderLoad(t *testing.T, cluster *testredis.Cluster) {
	ctx := t.Context()
	careful := &traffic{f: waiting(t, cluster, "moved")}
	f, err := Open[int](ctx, cluster.ClusterClient, "moved")
	testenv.Check(t, err)
	plain := &traffic{f: f, first: 1 << 30}
	plainLoad, carefulLoad := startLoad(t, plain.jobs(ctx)...), startLoad(t, careful.jobs(ctx)...)

	from, to := cluster.Primaries[0], cluster.Primaries[1]
	before, bulk := keysOn(t, from, "moved*"), 0
	moving := before[:min(len(before), 6)]
	for _, key := range moving {
		cluster.MoveKey(t, key, from, to, func() {
			plainLoad.awaitProgress()
			bulk += 2000 // enough for masks, which the moving slot refuses
			testenv.Check(t, f.AddBatch(ctx, span(1<<29+bulk-2000, 1<<29+bulk)))
		})
		carefulLoad.awaitProgress()
	}
	testenv.Eventually(t, "some adds", func() bool { return plain.added.Load() > 0 && careful.added.Load() > 0 })
	plainLoad.stop()
	carefulLoad.stop()
	if n := to.Exists(ctx, moving[0]).Val(); n != 1 {
		t.Errorf("%q did not move", moving[0])
	}
	wantAll(t, f, span(1<<29, 1<<29+bulk))
	plain.verify(t)
	careful.verify(t)
}

func killPrimaryUnderLoad(t *testing.T, cluster *testredis.Cluster) {
	f := waiting(t, cluster, "survivor")
	hasty, err := Open[int](t.Context(), cluster.ClusterClient, "survivor", WithWait(1, 500*time.Millisecond))
	testenv.Check(t, err)
	tr := &traffic{f: hasty}
	load := startLoad(t, tr.jobs(t.Context())...)
	bulk := span(1<<29, 1<<29+5000) // enough for masks
	testenv.Check(t, f.AddBatch(t.Context(), bulk))
	testenv.Eventually(t, "some adds", func() bool { return tr.added.Load() >= 2000 })
	cluster.KillPrimary(t, cluster.Primaries[2])
	// The promoted node has no replica, so none of its writes may pass for safe.
	testenv.Eventually(t, "a refusal", func() bool {
		return errors.Is(hasty.AddBatch(t.Context(), span(1<<30, 1<<30+500)), ErrNotReplicated)
	})
	load.stop()
	tr.verify(t)
	wantAll(t, tr.f, bulk)
	_, err = New[int](t.Context(), cluster.ClusterClient, "newcomer", 100, 0.01)
	testenv.Check(t, err)
}
