package redisfilter

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/guard"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
)

// inLane returns a handle whose lane does not depend on other tests.
func inLane(t *testing.T, client redis.UniversalClient, lane int) *Filter[int] {
	t.Helper()
	f, err := Open[int](t.Context(), client, "f")
	testenv.Check(t, err)
	f.view.Load().lane = lane
	return f
}

func wantWentBack(t *testing.T, f *Filter[int], keys []int) {
	t.Helper()
	for _, key := range keys {
		_, err := f.Contains(t.Context(), key)
		wantError(t, err, ErrLost, "went back")
	}
}

func TestHandleNeverMovesToAnOlderFilter(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		push := func(keys []int) { testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 1000, 1, keys))) }
		push(span(0, 100))
		server.Must(t, "save")
		push(span(100, 200))
		f := opened(t, server)
		server.Restart(t)
		wantWentBack(t, f, span(100, 110))
		wantError(t, f.Add(ctx, 1), ErrLost, "older")
		push(span(200, 300))
		wantAll(t, f, span(200, 300))
	})
}

func TestPushFromASlowClockIsStillNewer(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		_, err := filled(t, server.Client).store.update(ctx, func(d *descriptor) error {
			d.Current.Serial = 1 << 62
			return nil
		})
		testenv.Check(t, err)
		f := opened(t, server)
		testenv.Check(t, Push(ctx, server.Client, "f", localFilter(t, 100, 1, span(-9, 0))))
		wantAll(t, f, span(-9, 0))
	})
}

// Whoever has seen the lost state notices, however many writes came since, and then
// every handle knows until a refill.
func TestRestartFromASnapshot(t *testing.T) {
	type scene struct{ writer, reader, latecomer, idle *Filter[int] }
	for name, c := range map[string]struct {
		lost   []int
		notice func(*testing.T, scene, []int)
	}{
		"writer's lookup": {span(5000, 5001), func(t *testing.T, s scene, lost []int) {
			wantWentBack(t, s.writer, lost)
		}},
		"after masks": {span(5000, 7000), func(t *testing.T, s scene, lost []int) {
			wantWentBack(t, s.writer, lost[:1])
		}},
		"reader's lookup": {span(5000, 5001), func(t *testing.T, s scene, lost []int) {
			wantWentBack(t, s.reader, lost)
		}},
		"handle opened between": {span(5000, 5001), func(t *testing.T, s scene, lost []int) {
			wantWentBack(t, s.latecomer, lost)
		}},
		"writer's next add": {span(5000, 5001), func(t *testing.T, s scene, _ []int) {
			testenv.Check(t, s.writer.AddBatch(t.Context(), span(0, 2000)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
				filled(t, server.Client)
				s := scene{
					writer: inLane(t, server.Client, 1),
					reader: opened(t, server),
					idle:   inLane(t, server.Client, 2),
				}
				server.Must(t, "save")
				testenv.Check(t, s.writer.AddBatch(ctx, c.lost))
				wantAll(t, s.reader, c.lost)
				s.latecomer = opened(t, server)
				server.Restart(t)
				for range 5 {
					testenv.Check(t, s.idle.AddBatch(ctx, span(0, 2000)))
				}

				c.notice(t, s, c.lost)
				wantWentBack(t, s.idle, span(0, 50))
				wantWentBack(t, opened(t, server), span(0, 50))
				_, err := Pull(ctx, server.Client, "f")
				wantError(t, err, ErrLost, "went back")

				wantError(t, s.idle.Refill(ctx, func(context.Context) error { return errCrash }), errCrash, "")
				testenv.Check(t, s.idle.Refill(ctx, func(ctx context.Context) error {
					wantWentBack(t, s.reader, c.lost[:1])
					return s.reader.Refill(ctx, func(ctx context.Context) error { return s.idle.AddBatch(ctx, c.lost) })
				}))
				testenv.Check(t, s.writer.AddBatch(ctx, span(0, 2000)))
				for _, f := range []*Filter[int]{s.writer, s.reader, s.latecomer, s.idle} {
					wantAll(t, f, span(0, 5000+len(c.lost)))
				}
			})
		})
	}
}

func TestRestartThatLosesNothingIsNoLoss(t *testing.T) {
	onLoneServer(t, func(_ context.Context, server *testredis.Node) {
		f := filled(t, server.Client)
		server.Must(t, "save")
		server.Restart(t)
		wantAll(t, f, span(0, 5000))
	})
}

// The add makes up the lane's count, and its handle never hears the reply.
func TestAddRecordsALossByItself(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		filled(t, server.Client)
		var deaf atomic.Bool
		writer := inLane(t, tapped(t, server, func(_ []redis.Cmder, send func() error) error {
			if err := send(); !deaf.Load() {
				return err
			}
			return errCrash
		}), 1)
		server.Must(t, "save")
		testenv.Check(t, writer.Add(ctx, 1))
		server.Restart(t)
		deaf.Store(true)
		wantError(t, writer.Add(ctx, 1), errCrash, "")
		wantWentBack(t, opened(t, server), []int{1})
	})
}

func TestSecondLossDuringARefill(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		f := filled(t, server.Client)
		loseAnAdd := func(ctx context.Context) error {
			server.Must(t, "save")
			defer server.Restart(t)
			return f.Add(ctx, -1)
		}
		testenv.Check(t, loseAnAdd(ctx))
		wantError(t, f.Refill(ctx, loseAnAdd), ErrLost, "went back")
		wantWentBack(t, opened(t, server), []int{-1})
	})
}

func TestReadOnlyHandleNoticesAndRecovers(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		writer := filled(t, server.Client)
		reader := inLane(t, tapped(t, server, func(cmds []redis.Cmder, send func() error) error {
			if cmds[0].Name() == "bitfield" {
				return errCrash
			}
			return send()
		}), 1)
		server.Must(t, "save")
		testenv.Check(t, writer.Add(ctx, -1))
		wantAll(t, reader, []int{-1})
		server.Restart(t)
		wantWentBack(t, reader, []int{-1, -1})
		testenv.Check(t, writer.Refill(ctx, func(ctx context.Context) error { return writer.Add(ctx, -1) }))
		wantAll(t, reader, []int{-1})
	})
}

func TestGuardHidesNoRowAfterAFailover(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	ctx, primary := t.Context(), testredis.StartReplicated(t)
	filled(t, primary.Client, patient)
	var promoted atomic.Bool
	client := tapped(t, primary, func(cmds []redis.Cmder, send func() error) error {
		if promoted.Load() {
			return pipeline(ctx, primary.Replica.Client, cmds)
		}
		return send()
	})
	rows := span(0, 5200)
	g := guard.New(inLane(t, client, 1), func(_ context.Context, id int) (int, error) {
		if id < 0 {
			return 0, guard.ErrNotFound
		}
		return id, nil
	})
	g.SetTrusted(true)
	commit := func(context.Context) error { return nil }
	primary.Replica.Must(t, "replicaof", "no", "one")
	testenv.Check(t, g.WriteBatch(ctx, rows[5000:5100], commit))
	promoted.Store(true)
	wantRows := func() {
		t.Helper()
		for _, id := range rows[5000:] {
			_, err := g.Get(ctx, id)
			testenv.Check(t, err)
		}
	}
	testenv.Check(t, g.WriteBatch(ctx, rows[5100:], commit))
	wantRows()

	testenv.Check(t, g.Fill(ctx, func(_ context.Context, add func(int) error) (err error) {
		for _, id := range rows {
			err = errors.Join(err, add(id))
		}
		return err
	}))
	wantRows()
	if stats := g.Stats(); stats.FilterErrors != 200 || stats.Passed != 200 {
		t.Errorf("200 lookups before the fill and 200 after: %+v", stats)
	}
}
