package redisfilter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/guard"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
)

func TestSameBitsAndAnswersAsALocalFilter(t *testing.T) {
	onLoneServer(t, func(_ context.Context, server *testredis.Node) {
		for _, rate := range []float64{0.1, 1e-4, 1e-9} { // one, two and three blocks
			compareWithLocal(t, server.Client, rate, func(i int) int { return i })
		}
		compareWithLocal(t, server.Client, 0.01, func(i int) string { return fmt.Sprint("key", i) })
		resp2 := redis.NewClient(&redis.Options{Addr: server.Addr, Protocol: 2})
		defer resp2.Close()
		compareWithLocal(t, resp2, 0.01, func(i int) netip.Addr {
			return netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)})
		})
	})
}

func compareWithLocal[K blocked.Key](t *testing.T, client redis.UniversalClient, rate float64, key func(int) K) {
	ctx, name := t.Context(), fmt.Sprintf("%T at %v", key(0), rate)
	remote, err := New[K](ctx, client, name, 1000, rate, WithSeed(7), smallShards)
	testenv.Check(t, err)
	local, err := blocked.New[K](1000, rate, blocked.WithSeed(7))
	testenv.Check(t, err)
	keys := make([]K, 9000)
	for i := range keys {
		keys[i] = key(i)
	}
	const added = 3000 // overfull, so that some of a key's blocks hit and others miss
	local.AddBatch(keys[:added])
	testenv.Check(t, remote.Add(ctx, keys[0]))
	testenv.Check(t, remote.AddBatch(ctx, nil))
	testenv.Check(t, remote.AddBatch(ctx, keys[1:added]))
	wantPulled(t, client, name, local)

	got, want := make([]bool, len(keys)), make([]bool, len(keys))
	count, err := remote.ContainsBatch(ctx, keys, got)
	if err != nil || count != local.ContainsBatch(keys, want) || !slices.Equal(got, want) || count == len(keys) {
		t.Errorf("%s: %d positives, unlike the local filter's: %v", name, count, err)
	}
	for i := added - 20; i < added+20; i++ {
		if hit, err := remote.Contains(ctx, keys[i]); err != nil || hit != want[i] {
			t.Errorf("%s: Contains(%v) = %v, %v", name, keys[i], hit, err)
		}
	}
}

func TestPushAndPullFullShards(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		keys := span(0, 10_000)
		local := localFilter(t, 5_000_000, 1, keys)
		testenv.Check(t, Push(ctx, server.Client, "f", local))
		wantPulled(t, server.Client, "f", local)
		f, err := Open[int](ctx, server.Client, "f")
		testenv.Check(t, err)
		wantAll(t, f, keys)
		shards := keysOn(t, server, "f:*")
		if used := server.MemoryUsage(ctx, shards[0]).Val(); len(shards) != 3 || used > 4<<20+1000 {
			t.Errorf("%d shards, and the first takes %d bytes", len(shards), used)
		}
	})
}

func TestOtherSettingsAreRefused(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		first, err := New[string](ctx, server.Client, "f", 100, 0.01, WithSeed(1), IgnoreCase())
		testenv.Check(t, err)
		testenv.Check(t, first.Add(ctx, "Ada"))
		same, err := New[[]byte](ctx, server.Client, "f", 100, 0.01, IgnoreCase())
		testenv.Check(t, err)
		if hit, err := same.Contains(ctx, []byte("ADA")); err != nil || !hit || same.Created() || !first.Created() {
			t.Errorf("got %v, %v; created: %v, %v", hit, err, first.Created(), same.Created())
		}
		_, err = New[string](ctx, server.Client, "f", 101, 0.01, IgnoreCase())
		wantError(t, err, ErrMismatch, "100 keys")
		_, err = New[string](ctx, server.Client, "f", 100, 0.02, IgnoreCase())
		wantError(t, err, ErrMismatch, "0.02")
		_, err = New[string](ctx, server.Client, "f", 100, 0.01)
		wantError(t, err, ErrMismatch, "IgnoreCase")
		_, err = New[string](ctx, server.Client, "f", 100, 0.01, IgnoreCase(), WithSeed(2))
		wantError(t, err, ErrMismatch, "seed")
		_, err = New[int](ctx, server.Client, "f", 100, 0.01)
		wantError(t, err, ErrMismatch, "int")
		_, err = Open[int](ctx, server.Client, "f")
		wantError(t, err, ErrMismatch, "")
		_, err = Open[int](ctx, server.Client, "g")
		wantError(t, err, ErrNotFound, `"g"`)
	})
}

// None of these reaches a server, so there is no client.
func TestBadArguments(t *testing.T) {
	ctx, none := t.Context(), (*redis.Client)(nil)
	wantError(t, Delete(ctx, none, ""), nil, "empty")
	wantError(t, Delete(ctx, none, "{f}"), nil, "braces")
	wantError(t, Delete(ctx, none, "f", WithWait(1, 0)), nil, "1ms")
	wantError(t, Delete(ctx, struct{ redis.UniversalClient }{}, "f", WithWait(1, time.Second)), nil, "waiting takes a")
	wantError(t, Delete(ctx, none, "f", WithSeed(1)), nil, "only New")
	_, err := New[int](ctx, none, "f", 100, 2)
	wantError(t, err, nil, "rate")
	data := testenv.Bytes(t, localFilter(t, 1000, 1, nil))
	wantError(t, Push(ctx, none, "f", bytes.NewReader(data[:len(data)-1])), file.ErrTruncated, "")
	wantError(t, Push(ctx, none, "f", bytes.NewReader(slices.Concat(data, data))), file.ErrMalformed, "follow")
	data[len(data)-100]++
	wantError(t, Push(ctx, none, "f", bytes.NewReader(data)), file.ErrChecksum, "")
}

func TestOtherDataIsLeftAlone(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		server.Must(t, "set", "text", "hello")
		server.Must(t, "set", "empty", "")
		server.Must(t, "set", "json", `{"user": 1}`)
		server.Must(t, "rpush", "list", "a")
		neighbour := filled(t, server.Client)
		before := keysOn(t, server, "*")
		for _, name := range []string{"text", "empty", "json", "list"} {
			_, err := New[int](ctx, server.Client, name, 100, 0.01)
			wantError(t, err, ErrForeign, name)
			wantError(t, Push(ctx, server.Client, name, localFilter(t, 100, 1, nil)), ErrForeign, name)
			wantError(t, Delete(ctx, server.Client, name), ErrForeign, name)
		}
		for _, name := range []string{"*", "?", "[f]", `\f`} {
			_, err := New[int](ctx, server.Client, name, 100, 0.01)
			testenv.Check(t, errors.Join(err, Delete(ctx, server.Client, name)))
		}
		if after := keysOn(t, server, "*"); !slices.Equal(before, after) {
			t.Errorf("the keys %q became %q", before, after)
		}
		wantAll(t, neighbour, span(0, 5000))
	})
}

func TestLostShardIsNeverANo(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		f, keys := filled(t, server.Client), span(0, 5000)
		shard := keysOn(t, server, "f:*")[3]
		size := server.StrLen(ctx, shard).Val()
		check := func() {
			t.Helper()
			failed := 0
			for _, key := range keys[:400] {
				hit, err := f.Contains(ctx, key)
				if !hit {
					t.Fatalf("a false negative for %d: %v", key, err)
				} else if err != nil {
					wantError(t, err, ErrLost, shard)
					failed++
				}
			}
			if failed == 0 || failed > 100 {
				t.Fatalf("one shard in 20 is lost, and %d of 400 lookups failed", failed)
			}
			_, err := Pull(ctx, server.Client, "f")
			wantError(t, err, ErrLost, shard)
		}
		server.Must(t, "del", shard)
		check()
		wantError(t, f.AddBatch(ctx, keys), ErrLost, shard)
		check()
		if server.Exists(ctx, shard).Val() != 0 {
			t.Error("the add left a stray key")
		}
		// A writer that died could not remove the key that it had made.
		server.Must(t, "setbit", shard, 8*size-1, 1)
		check()
		wantError(t, f.AddBatch(ctx, keys), ErrLost, shard)

		testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 5000, 1, keys)))
		wantAll(t, f, keys)
		wantTidy(t, server)
	})
}

func TestEviction(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		server.Must(t, "config", "set", "maxmemory", "8mb", "maxmemory-policy", "allkeys-random")
		f, keys := filled(t, server.Client), span(0, 5000)
		for i := 0; len(keysOn(t, server, "f:*")) > 15; i++ {
			server.Must(t, "set", fmt.Sprint("cached", i), make([]byte, 100_000))
		}
		for range 2 {
			n, err := countPresent(ctx, f, keys)
			if wantError(t, err, ErrLost, ""); n != len(keys) {
				t.Errorf("%d of %d keys may be present", n, len(keys))
			}
			wantError(t, f.AddBatch(ctx, keys), ErrLost, "")
		}

		// A push that evicts its own shards must not become current.
		tooLarge := localFilter(t, 10_000_000, 1, nil)
		err := Push(ctx, server.Client, "big", tooLarge, func(s *settings) { s.shardBlocks = 4000 })
		if left := keysOn(t, server, "big*"); err == nil || len(left) > 0 {
			t.Errorf("got %v, and %q is left", err, left)
		}
	})
}

func TestFullServer(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		f := filled(t, server.Client)
		server.Must(t, "config", "set", "maxmemory", "12mb")
		wantError(t, Push(ctx, server.Client, "f", localFilter(t, 10_000_000, 1, nil)), nil, "OOM")
		wantTidy(t, server)
		server.Must(t, "config", "set", "maxmemory", "1")
		wantAll(t, f, span(0, 5000))
		wantError(t, f.Add(ctx, -1), nil, "OOM")
		testenv.Check(t, Delete(ctx, server.Client, "f"))
		if left := keysOn(t, server, "*"); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	})
}

func TestWait(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	ctx, primary := t.Context(), testredis.StartReplicated(t)
	filled(t, primary.Client, patient)
	mirror, err := Open[int](ctx, primary.Replica.Client, "f")
	testenv.Check(t, err)
	wantAll(t, mirror, span(0, 5000))

	primary.Replica.Must(t, "replicaof", "no", "one")
	hasty := WithWait(1, 10*time.Millisecond)
	f, err := Open[int](ctx, primary.Client, "f", hasty)
	testenv.Check(t, err)
	// The second add sets no new bit, but WAIT needs it to be a change.
	changes := func() string {
		return primary.InfoMap(ctx, "persistence").Item("Persistence", "rdb_changes_since_last_save")
	}
	for range 2 {
		before := changes()
		if wantError(t, f.Add(ctx, -1), ErrNotReplicated, "0 of 1"); changes() == before {
			t.Error("the add gave replicas nothing to acknowledge")
		}
	}
	wantError(t, Push(ctx, primary.Client, "f", localFilter(t, 100, 1, nil), hasty), ErrNotReplicated, "")
	wantAll(t, f, span(0, 5000))
	wantTidy(t, primary)
}

func TestBehindGuard(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		var queries atomic.Int64
		load := func(_ context.Context, id int) (int, error) {
			if queries.Add(1); id >= 5000 {
				return 0, guard.ErrNotFound
			}
			return id, nil
		}
		f := filled(t, server.Client, WithSeed(1))
		g := guard.New(f, load)
		g.SetTrusted(true)
		askAround := func() int64 {
			queries.Store(0)
			for id := 4800; id < 5200; id++ {
				if _, err := g.Get(ctx, id); (err == nil) != (id < 5000) {
					t.Fatalf("Get(%d): %v", id, err)
				}
			}
			return queries.Load()
		}
		if n := askAround(); n > 202 {
			t.Errorf("200 rows and 200 unknown ids took %d queries", n)
		}

		server.Must(t, "flushall")
		if n := askAround(); n != 400 || g.Stats().FilterErrors != 400 {
			t.Errorf("without the filter: %d queries, %+v", n, g.Stats())
		}
		err := g.Write(ctx, 5000, func(context.Context) error { return errors.New("the row was written") })
		wantError(t, err, ErrLost, "")
	})
}
