package redisfilter

import (
	"context"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
)

// A batch sets the same bits and leaves no other key, with masks or without the
// right to any command that they need.
func TestLargeBatches(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		// Two masks for the first shard, and too few probes for one in the second.
		const capacity, batch = 2_200_000, 6000
		local := localFilter(t, capacity, 1, nil)
		testenv.Check(t, Push(ctx, server.Client, "f", local))
		for i, denied := range []string{"-ping", "-eval", "-getbit", "-del", "-setrange", "-bitop"} {
			server.Must(t, "acl", "setuser", denied, "on", ">word", "~f", "~f:blf:*", "+@all", denied)
			client := redis.NewClient(&redis.Options{Addr: server.Addr, Username: denied, Password: "word"})
			f, err := Open[int](ctx, client, "f")
			testenv.Check(t, err)
			keys := span(i*batch, (i+1)*batch)
			local.AddBatch(keys)
			testenv.Check(t, f.AddBatch(ctx, keys))
			testenv.Check(t, client.Close())
			wantTidy(t, server)
		}
		wantPulled(t, server.Client, "f", local)
		stats := server.InfoMap(ctx, "commandstats").Item("Commandstats", "cmdstat_bitop")
		if !strings.HasPrefix(stats, "calls=2,") {
			t.Errorf("BITOP: %q, want the first batch's two calls", stats)
		}
	})
}

func TestBatchOfSeveralWindows(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		const capacity, rate = 100_000, 1e-9 // three blocks a key
		f, err := New[int](ctx, server.Client, "f", capacity, rate, WithSeed(1))
		testenv.Check(t, err)
		local, err := blocked.New[int](capacity, rate, blocked.WithSeed(1))
		testenv.Check(t, err)
		keys := span(0, addWindow/3+100)
		local.AddBatch(keys)
		testenv.Check(t, f.AddBatch(ctx, keys))
		wantPulled(t, server.Client, "f", local)
	})
}
