// Package testredis starts Redis on loopback for tests and benchmarks: alone,
// with a replica, or as a cluster.
package testredis

import (
	"context"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func init() { logging.Disable() } // tests kill servers on purpose

// Patience is the clients' timeout for a reply, which only ends a hung test.
const Patience = time.Minute

// Node is a running server, and a client for it alone.
type Node struct {
	*redis.Client
	Addr    string
	Cmd     *exec.Cmd
	Replica *Node

	busPort string
}

// Start starts a server, with further arguments of its own.
func Start(t testing.TB, args ...string) *Node {
	t.Helper()
	return start(t, "redis-server", args)
}

// StartValkey is Start for what only Valkey 9 has.
func StartValkey(t testing.TB, args ...string) *Node {
	t.Helper()
	return start(t, "valkey-server", args)
}

func start(t testing.TB, program string, args []string) *Node {
	t.Helper()
	addr, cmd := testenv.RedisLike(t, program, append([]string{"--repl-diskless-sync-delay", "0"}, args...)...)
	n := &Node{Client: redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: Patience}), Addr: addr, Cmd: cmd}
	t.Cleanup(func() { n.Close() })
	return n
}

// Must runs a command that has to succeed.
func (n *Node) Must(t testing.TB, args ...any) *redis.Cmd {
	t.Helper()
	cmd := n.Do(context.Background(), args...)
	testenv.Check(t, cmd.Err())
	return cmd
}

// Restart kills the server as kill -9 does, and starts it from its last snapshot.
func (n *Node) Restart(t testing.TB) {
	t.Helper()
	testenv.Kill(n.Cmd)
	killed := n.Cmd
	n.Cmd = testenv.Serve(t, "Ready to accept connections", func() *exec.Cmd {
		return exec.Command(killed.Path, killed.Args[1:]...)
	})
}

func (n *Node) port() string {
	_, port, _ := net.SplitHostPort(n.Addr) // it is our own
	return port
}

func (n *Node) id(t testing.TB) string { return n.Must(t, "cluster", "myid").Val().(string) }

// Await waits until the reply to a command contains text.
func (n *Node) Await(t testing.TB, text string, args ...any) {
	t.Helper()
	testenv.Eventually(t, text+" from "+n.Addr, func() bool {
		reply, _ := n.Do(context.Background(), args...).Text()
		return strings.Contains(reply, text)
	})
}

// StartReplicated starts a server and its replica.
func StartReplicated(t testing.TB) *Node {
	t.Helper()
	primary := Start(t)
	primary.Replica = Start(t, "--replicaof", "127.0.0.1", primary.port())
	primary.awaitReplica(t)
	return primary
}

func (n *Node) awaitReplica(t testing.TB) {
	n.Replica.Await(t, "master_link_status:up", "info", "replication")
	// A replica that is online gets no writes until its first report, a second later.
	conn := n.Conn()
	defer conn.Close()
	testenv.Eventually(t, "the replica of "+n.Addr, func() bool {
		ctx := context.Background()
		return conn.FlushAll(ctx).Err() == nil && conn.Wait(ctx, 1, time.Second).Val() == 1
	})
}

const slots = 16384

// Cluster is three primaries, and a client for them all.
type Cluster struct {
	*redis.ClusterClient
	Primaries []*Node
	Nodes     []*Node // the primaries, then their replicas; none that was killed
}

// StartCluster starts a cluster, with or without a replica for each primary.
func StartCluster(t testing.TB, replicated bool) *Cluster {
	t.Helper()
	const primaries = 3
	c := &Cluster{}
	for i := 0; i < primaries || replicated && i < 2*primaries; i++ {
		n := Start(t, "--cluster-enabled", "yes", "--cluster-allow-replica-migration", "no")
		n.busPort = n.ConfigGet(context.Background(), "cluster-port").Val()["cluster-port"]
		n.Must(t, "cluster", "set-config-epoch", i+1)
		if i < primaries {
			n.Must(t, "cluster", "addslotsrange", i*slots/primaries, (i+1)*slots/primaries-1)
		}
		for _, other := range c.Nodes {
			n.Must(t, "cluster", "meet", "127.0.0.1", other.port(), other.busPort)
		}
		c.Nodes = append(c.Nodes, n)
	}
	c.Primaries = c.Nodes[:primaries]
	for i, replica := range c.Nodes[primaries:] {
		c.Primaries[i].Replica = replica
		replica.Await(t, c.Primaries[i].id(t), "cluster", "nodes")
		replica.Must(t, "cluster", "replicate", c.Primaries[i].id(t))
	}
	for _, n := range c.Nodes {
		n.Await(t, "cluster_state:ok", "cluster", "info")
		for _, primary := range c.Primaries {
			if primary.Replica != nil {
				n.Await(t, "slave "+primary.id(t), "cluster", "nodes")
			}
		}
		if n.Replica != nil {
			n.awaitReplica(t)
		}
	}
	var addrs []string
	for _, n := range c.Nodes {
		addrs = append(addrs, n.Addr)
	}
	c.ClusterClient = redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs, ReadTimeout: Patience})
	t.Cleanup(func() { c.Close() })
	return c
}

// MoveKey moves the slot of a key as `redis-cli --cluster reshard` does. It calls
// midway while the keys have moved and the slot has not, so that clients get ASK.
func (c *Cluster) MoveKey(t testing.TB, key string, from, to *Node, midway func()) {
	t.Helper()
	slot := from.Must(t, "cluster", "keyslot", key).Val()
	keys := from.Must(t, "cluster", "getkeysinslot", slot, 1000).Val().([]any)
	if len(keys) == 0 {
		return // it left with another key of its slot
	}
	to.Must(t, "cluster", "setslot", slot, "importing", from.id(t))
	from.Must(t, "cluster", "setslot", slot, "migrating", to.id(t))
	from.Must(t, append([]any{"migrate", "127.0.0.1", to.port(), "", 0, 10_000, "keys"}, keys...)...)
	midway()
	for _, n := range slices.Concat([]*Node{to, from}, c.Primaries) {
		n.Must(t, "cluster", "setslot", slot, "node", to.id(t))
	}
}

// KillPrimary kills a primary, and promotes its replica. An election would need a
// node timeout so short that a slow disk or a busy CPU could fail other nodes too.
func (c *Cluster) KillPrimary(t testing.TB, primary *Node) {
	t.Helper()
	c.Nodes = slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n == primary })
	testenv.Kill(primary.Cmd)
	c.Promote(t, primary.Replica)
}

// Promote puts a replica in its primary's place, and waits until every node knows.
func (c *Cluster) Promote(t testing.TB, replica *Node) {
	t.Helper()
	replica.Must(t, "cluster", "failover", "takeover")
	promoted := regexp.MustCompile(replica.id(t) + ` .*master - .*connected \d`)
	for _, n := range c.Nodes {
		testenv.Eventually(t, "the promotion to reach "+n.Addr, func() bool {
			return promoted.MatchString(n.ClusterNodes(context.Background()).Val())
		})
	}
}
