package redisfilter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
)

const leaseKey = "f" + keyInfix + "lease"

func TestRacingCreation(t *testing.T) {
	onLoneServer(t, func(_ context.Context, server *testredis.Node) {
		raceToCreate(t, server.Client, "f")
		wantTidy(t, server)
	})
}

// raceToCreate starts 16 instances, of which half ask for another capacity.
func raceToCreate(t *testing.T, client redis.UniversalClient, name string) {
	var mu sync.Mutex
	var agreed []int
	var creators []*Filter[int]
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			f, err := New[int](t.Context(), client, name, uint64(10_000+i%2), 0.001, smallShards)
			if errors.Is(err, ErrMismatch) {
				return
			} else if err != nil || f.Add(t.Context(), i) != nil {
				t.Errorf("instance %d failed: %v", i, err)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			if agreed = append(agreed, i); f.Created() {
				creators = append(creators, f)
			}
		})
	}
	wg.Wait()
	if len(creators) != 1 || len(agreed) != 8 {
		t.Fatalf("%d instances created it, and %v agreed", len(creators), agreed)
	}
	wantAll(t, creators[0], agreed)
}

func TestReadersAndWritersDuringPushes(t *testing.T) {
	onLoneServer(t, func(_ context.Context, server *testredis.Node) {
		pushUnderLoad(t, server.Client, "f")
		wantTidy(t, server)
	})
}

// pushUnderLoad has two pushers race. Each filter has its own seed and size, and
// all hold the same keys, so any mixture of two shows as a false negative.
func pushUnderLoad(t *testing.T, client redis.UniversalClient, name string) {
	ctx, keys := t.Context(), span(0, 1500)
	testenv.Check(t, Push(ctx, client, name, localFilter(t, 2000, 0, keys), smallShards))
	f, err := Open[int](ctx, client, name)
	testenv.Check(t, err)
	load := startLoad(t, func() error { return allPresent(ctx, f, keys) }, func() error {
		return f.AddBatch(ctx, span(-50, 0))
	}, func() error {
		return pulledHolds(ctx, client, name, keys)
	})
	var pushers sync.WaitGroup
	for pusher := range uint64(2) {
		pushers.Go(func() {
			for seed := 10 * pusher; seed < 10*pusher+5; seed++ {
				load.awaitProgress()
				if err := Push(ctx, client, name, localFilter(t, 2000+500*seed, seed, keys), smallShards); err != nil {
					t.Error(err)
				}
			}
		})
	}
	pushers.Wait()
	load.stop()
}

func TestReplacedHandle(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		writer := filled(t, server.Client)
		reader, err := Open[int](ctx, server.Client, "f")
		testenv.Check(t, err)
		local := localFilter(t, 3000, 9, span(7000, 8000))
		testenv.Check(t, Push(ctx, server.Client, "f", local))
		testenv.Check(t, writer.AddBatch(ctx, span(8000, 9000)))
		wantAll(t, reader, span(7000, 9000))
		local.AddBatch(span(8000, 9000))
		wantPulled(t, server.Client, "f", local)
		wantTidy(t, server)

		texts, err := blocked.New[string](100, 0.01)
		testenv.Check(t, errors.Join(err, Push(ctx, server.Client, "f", texts)))
		_, err = reader.Contains(ctx, 7000)
		wantError(t, err, ErrMismatch, "")

		testenv.Check(t, Delete(ctx, server.Client, "f"))
		wantError(t, writer.Add(ctx, 1), ErrLost, "no longer exists")
		if left := keysOn(t, server, "*"); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
		_, err = New[int](ctx, server.Client, "f", 3000, 0.001, WithSeed(9))
		testenv.Check(t, err)
		_, err = reader.Contains(ctx, 7000)
		wantError(t, err, ErrLost, "an empty filter")
	})
}

func TestLostDescriptor(t *testing.T) {
	onLoneServer(t, func(_ context.Context, server *testredis.Node) {
		loseDescriptor(t, server.Client)
		if left := keysOn(t, server, "*"); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	})
}

func TestRingOnlyPulls(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": server.Addr}})
		defer ring.Close()
		local := localFilter(t, 100, 1, span(0, 100))
		for _, client := range []redis.UniversalClient{ring, struct{ *redis.Ring }{ring}, (*redis.MultiDBClient)(nil)} {
			_, err := New[int](ctx, client, "f", 100, 0.01)
			wantError(t, err, blocked.ErrInvalid, "another server")
			wantError(t, Push(ctx, client, "f", local), blocked.ErrInvalid, "another server")
		}
		testenv.Check(t, Push(ctx, server.Client, "f", local))
		wantPulled(t, ring, "f", local)
	})
}

func loseDescriptor(t *testing.T, client redis.UniversalClient) {
	ctx, f := t.Context(), filled(t, client)
	testenv.Check(t, client.Del(ctx, "f").Err())
	wantAll(t, f, span(0, 5000))
	_, err := New[int](ctx, client, "f", 10_000, 0.001)
	wantError(t, err, ErrLost, "shards remain")

	testenv.Check(t, Push(ctx, client, "f", localFilter(t, 10_000, 1, span(5000, 6000)), smallShards))
	wantAll(t, f, span(5000, 6000))
	testenv.Check(t, client.Del(ctx, "f").Err())
	testenv.Check(t, Delete(ctx, client, "f"))
	_, err = f.Contains(ctx, 5000)
	wantError(t, err, ErrLost, "")
}

// Without its descriptor, only a search finds the shards that old handles use.
func TestDescriptorEvictedDuringPush(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		oldKeys, newKeys := span(0, 20), span(20, 40)
		var step, evictAt, crashAt atomic.Int64
		unlucky := tapped(t, server, func(_ []redis.Cmder, send func() error) error {
			n := step.Add(1)
			if n == evictAt.Load() {
				server.Del(ctx, "f")
			} else if n >= crashAt.Load() {
				return errCrash
			}
			return send()
		})
		for evictAt.Store(1); evictAt.Load() <= 16; evictAt.Add(1) {
			for _, stepsLeft := range []int64{1, 2, 3, 4, 6, 8, 1000} {
				testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 1000, 1, oldKeys), smallShards))
				old, err := Open[int](ctx, server.Client, "f")
				testenv.Check(t, err)
				step.Store(0)
				crashAt.Store(evictAt.Load() + stepsLeft)
				next := localFilter(t, 1000, 2, newKeys)
				err = Push(ctx, unlucky, "f", next, smallShards)
				server.Must(t, "del", leaseKey) // as time would
				if err != nil {
					when := fmt.Sprintf("evicted at step %d, and dead %d later", evictAt.Load(), stepsLeft)
					wantNoCreation(t, server, when)
					testenv.Check(t, Push(ctx, server.Client, "f", next, smallShards))
				}
				if err := allPresent(ctx, old, newKeys); err != nil && !errors.Is(err, ErrLost) {
					t.Fatalf("evicted at step %d: %v", evictAt.Load(), err)
				}
			}
		}
	})
}

// wantNoCreation fails the test if New makes an empty filter.
func wantNoCreation(t *testing.T, server *testredis.Node, when string) {
	t.Helper()
	if f, err := New[int](t.Context(), server.Client, "f", 1000, 0.001); err == nil && f.Created() {
		t.Fatalf("%s: an empty filter took its place", when)
	}
}

// An add through an old handle makes its shard again for a moment, without markers.
func TestOldWritersDoNotBlockCreation(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		filled(t, server.Client)
		shard := keysOn(t, server, "f:*")[3]
		testenv.Check(t, Delete(ctx, server.Client, "f"))
		server.Must(t, "setbit", shard, 100, 1)
		filled(t, server.Client)
		wantTidy(t, server)
	})
}

func TestHandleKeepsIgnoringCase(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		f, err := New[string](ctx, server.Client, "f", 100, 0.01, IgnoreCase())
		testenv.Check(t, err)
		exact, err := blocked.New[string](100, 0.01)
		testenv.Check(t, err)
		exact.Add("ada")
		testenv.Check(t, Push(ctx, server.Client, "f", exact))
		_, err = f.Contains(ctx, "ADA")
		wantError(t, err, ErrMismatch, "case")
	})
}

var errCrash = errors.New("crashed")

// mortal returns a client that dies once it has sent its budget of commands, also
// in the midst of a pipeline.
func mortal(t *testing.T, server *testredis.Node, budget *atomic.Int64) *redis.Client {
	return tapped(t, server, func(cmds []redis.Cmder, send func() error) error {
		short := -budget.Add(-int64(len(cmds)))
		if short <= 0 {
			return send()
		}
		_ = pipeline(t.Context(), server.Client, cmds[:max(0, len(cmds)-int(short))])
		return errCrash
	})
}

// A push dies before each of its commands in turn. Each kind of call has its own
// handle, and comes before any other client could finish the push's work.
func TestCrashedPush(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		oldKeys, newKeys, batch := span(0, 20), span(20, 40), span(100, 300) // enough for masks
		var budget atomic.Int64
		dying := mortal(t, server, &budget)
		sawOld, sawNew := 0, 0
		for steps, err := int64(0), errCrash; err != nil; steps++ {
			testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 2000, 1, oldKeys), smallShards))
			wantTidy(t, server)
			reader, adder, batcher := opened(t, server), opened(t, server), opened(t, server)

			budget.Store(steps)
			if err = Push(ctx, dying, "f", localFilter(t, 2000, 2, newKeys), smallShards); err != nil {
				wantError(t, err, errCrash, "")
			}
			keys := oldKeys
			if strings.Contains(server.Get(ctx, "f").Val(), `"seed":"2"`) {
				keys, sawNew = newKeys, sawNew+1
			} else {
				sawOld++
			}
			wantAll(t, reader, keys[:1])
			testenv.Check(t, errors.Join(adder.Add(ctx, -1), batcher.AddBatch(ctx, batch)))
			fresh := opened(t, server)
			testenv.Check(t, fresh.Add(ctx, -2))
			for _, f := range []*Filter[int]{fresh, reader} {
				wantAll(t, f, slices.Concat(keys, batch, []int{-1, -2}))
			}
			server.Must(t, "del", leaseKey) // as time would
		}
		if sawOld < 5 || sawNew < 3 {
			t.Errorf("%d crashes left the old filter, and %d the new one", sawOld, sawNew)
		}
	})
}

func TestCrashedDelete(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		var budget atomic.Int64
		dying := mortal(t, server, &budget)
		for steps, err := int64(0), errCrash; err != nil; steps++ {
			old, newErr := New[int](ctx, server.Client, "f", 2000, 0.001, smallShards)
			testenv.Check(t, newErr)
			budget.Store(steps)
			err = Delete(ctx, dying, "f")
			for key := range 20 {
				if err := old.Add(ctx, key); err != nil {
					wantError(t, err, ErrLost, "")
				} else {
					wantAll(t, opened(t, server), []int{key})
				}
			}
			server.Must(t, "del", leaseKey) // as time would
			testenv.Check(t, Delete(ctx, server.Client, "f"))
			if left := keysOn(t, server, "*"); len(left) > 0 {
				t.Fatalf("%q is left", left)
			}
		}
	})
}

// A call stalls after its first look at the descriptor, and a rival pushes meanwhile.
// The call then dies before it can delete anything.
func TestStalledCallStrandsNoHandleOfItsRival(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		for _, call := range []func(*redis.Client) error{
			func(c *redis.Client) error { return Push(ctx, c, "f", localFilter(t, 100, 3, nil)) },
			func(c *redis.Client) error { return Delete(ctx, c, "f") },
		} {
			testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 100, 1, nil)))
			var rival *Filter[int]
			err := call(tapped(t, server, func(cmds []redis.Cmder, send func() error) error {
				if cmds[0].Name() == "unlink" && strings.Contains(server.Get(ctx, "f").Val(), "retired") {
					return errCrash
				}
				err := send()
				if cmds[0].Name() == "get" && rival == nil {
					server.Must(t, "del", leaseKey)
					testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 100, 2, nil)))
					rival = opened(t, server)
				}
				return err
			}))
			wantError(t, err, nil, "")
			testenv.Check(t, rival.Add(ctx, 1))
			wantAll(t, opened(t, server), []int{1})
		}
	})
}

// A client repeats a command whose reply it did not get.
func TestEveryCommandSentTwice(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		stuttering := tapped(t, server, func(_ []redis.Cmder, send func() error) error {
			_ = send()
			return send()
		})
		f := filled(t, stuttering)
		testenv.Check(t, Push(ctx, stuttering, "f", localFilter(t, 2000, 2, span(5000, 6000)), smallShards))
		wantAll(t, f, span(5000, 6000))
		wantTidy(t, server)
	})
}

// duringUpload returns a client that calls interrupt before its first shard.
func duringUpload(t *testing.T, server *testredis.Node, interrupt func()) *redis.Client {
	var once sync.Once
	return tapped(t, server, func(cmds []redis.Cmder, send func() error) error {
		if cmds[0].Name() == "setnx" {
			once.Do(interrupt)
		}
		return send()
	})
}

func TestStalledCreatorLoses(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		var rival *Filter[int]
		stalling := duringUpload(t, server, func() {
			server.Must(t, "del", leaseKey)
			rival = filled(t, server.Client)
		})
		late, err := New[int](ctx, stalling, "f", 10_000, 0.001, smallShards)
		testenv.Check(t, err)
		if late.Created() || !rival.Created() {
			t.Error("the stalled creator claims the filter")
		}
		wantAll(t, late, span(0, 5000))
		wantTidy(t, server)
	})
}

func TestCancelledPushLeavesNothing(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		f := filled(t, server.Client)
		ctx, cancel := context.WithCancel(ctx)
		err := Push(ctx, duringUpload(t, server, cancel), "f", localFilter(t, 10_000, 1, nil), smallShards)
		wantError(t, err, context.Canceled, "")
		wantAll(t, f, span(0, 5000))
		wantTidy(t, server)
	})
}

func TestFewestPermissions(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		f := filled(t, server.Client)
		testenv.Check(t, f.store.doom(ctx, []shardSet{f.view.Load().shards()})) // as in the midst of a push
		server.Must(t, "acl", "setuser", "reader", "on", ">word", "~f", "~f:blf:*", "+get", "+getrange")
		client := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "reader", Password: "word"})
		defer client.Close()
		reader, err := Open[int](ctx, client, "f")
		testenv.Check(t, err)
		wantAll(t, reader, span(0, 5000))
		testenv.Check(t, pulledHolds(ctx, client, "f", span(0, 5000)))

		server.Must(t, "acl", "setuser", "reader", "+bitfield")
		testenv.Check(t, reader.AddBatch(ctx, span(5000, 6000)))
		wantAll(t, f, span(0, 6000))
	})
}
