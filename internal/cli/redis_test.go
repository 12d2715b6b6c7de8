package cli

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
	"github.com/bloomline/bloomline/mmap"
)

// transfers runs push and pull around one filter file.
type transfers struct {
	*testing.T
	source, pulled string
}

func newTransfers(t *testing.T) transfers {
	f, err := blocked.New[string](5_000_000, 0.001, blocked.IgnoreCase()) // three shards
	testenv.Check(t, err)
	for i := range 1000 {
		f.Add(fmt.Sprint("key", i))
	}
	dir := t.TempDir()
	tr := transfers{t, filepath.Join(dir, "source.blf"), filepath.Join(dir, "pulled.blf")}
	testenv.Check(t, mmap.Save(tr.source, f))
	return tr
}

// run wants success if says is empty, and otherwise a failure that says it.
// Every password in these tests has "sesame" in it.
func (tr transfers) run(says string, args ...string) {
	tr.Helper()
	got := attempt("", args...)
	if says != "" {
		got.expectError(tr, says)
	}
	if says == "" && got != (outcome{}) || strings.Contains(got.stdout+got.stderr, "sesame") {
		tr.Errorf("%q: %+v", args, got)
	}
}

func (tr transfers) roundTrip(url string, pushFlags ...string) {
	tr.Helper()
	tr.run("", append([]string{"push", tr.source, url, "users"}, pushFlags...)...)
	tr.run("", "pull", url, "users", "-o", tr.pulled)
	tr.wantSameFiles()
}

func (tr transfers) wantSameFiles() {
	tr.Helper()
	source, err := os.ReadFile(tr.source)
	testenv.Check(tr, err)
	if pulled, err := os.ReadFile(tr.pulled); err != nil || !bytes.Equal(source, pulled) {
		tr.Errorf("the pulled file differs from the pushed one: %v", err)
	}
}

func TestPushAndPull(t *testing.T) {
	testenv.SkipIfShort(t)
	tr, server := newTransfers(t), testredis.Start(t)
	url := "redis://" + server.Addr
	tr.roundTrip(url + "/3")
	tr.run("no such filter", "pull", url, "users", "-o", tr.pulled)
	tr.roundTrip(url)
	tr.run("give -o its name", "pull", url, "users", "-o", "-")
	tr.run("HOST", "push", tr.source, strings.Replace(url, "127.0.0.1", "", 1), "users")
	server.Must(t, "del", server.Keys(t.Context(), "users:*:1").Val()[0])
	tr.run("evicted, deleted or lost", "pull", url, "users", "-o", tr.pulled)
	tr.wantSameFiles()
	tr.run("redis_test.go", "push", "redis_test.go", url, "users")
	tr.run("at least 1 replica", "push", "--wait=-1", tr.source, url, "users")

	lines := mailboxes(0, 1000)
	succeed(t, succeed(t, lines, "build", "-o", "-"), "push", "-", url, "piped")
	tr.run("", "pull", url, "piped", "-o", tr.pulled)
	expectAllFound(t, tr.pulled, lines)

	tr.roundTrip("redis://"+testredis.StartReplicated(t).Addr, "--wait", "1")
}

func TestPushAndPullOnACluster(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	tr, url := newTransfers(t), "redis://"+testredis.StartCluster(t, false).Nodes[1].Addr
	tr.roundTrip(url + "/0")
	tr.run("cluster mode", "push", tr.source, url+"/3", "users")
}

func TestClusterWithSeveralDatabases(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	tr, socket := newTransfers(t), filepath.Join(t.TempDir(), "s")
	node := testredis.StartValkey(t, "--cluster-enabled", "yes", "--cluster-databases", "4", "--unixsocket", socket)
	node.Must(t, "cluster", "addslotsrange", 0, 16383)
	node.Await(t, "cluster_state:ok", "cluster", "info")
	node.Must(t, "set", "users", "of database 0")
	tr.roundTrip("redis://" + node.Addr + "/3")
	tr.run("", "pull", "unix://"+socket+"?db=3", "users", "-o", tr.pulled)
	tr.run("no such filter", "pull", "redis://"+node.Addr+"?db=2", "users", "-o", tr.pulled)
	tr.run("not a filter", "push", tr.source, "unix://"+socket, "users")
	tr.run("out of range", "push", tr.source, "redis://"+node.Addr+"/4", "users")
}

// behindTLS returns the address of a proxy, since not every build of Redis has TLS.
func behindTLS(t *testing.T, addr string) string {
	donor := httptest.NewTLSServer(nil) // of a certificate that no system trusts
	donor.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: donor.TLS.Certificates})
	testenv.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either side may hang up
		to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", addr); err == nil {
				go relay(server, client)
				go relay(client, server)
			}
		}
	}()
	return listener.Addr().String()
}

func TestPushAndPullOverTLS(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	tr := newTransfers(t)
	place := "://:sesame@" + behindTLS(t, testredis.Start(t, "--requirepass", "sesame").Addr)
	tr.roundTrip("rediss" + place + "?skip_verify=true")
	tr.run("certificate", "push", tr.source, "rediss"+place, "users")
	tr.run("use rediss://", "push", tr.source, "redis"+place, "users")
}

func TestRedisPasswordsStayHidden(t *testing.T) {
	testenv.SkipIfShort(t)
	tr, addr := newTransfers(t), testredis.Start(t, "--requirepass", "open/sesame").Addr
	good := "redis://:open%2Fsesame@" + addr
	tr.roundTrip(good)
	t.Setenv("REDISCLI_AUTH", "open/sesame")
	tr.roundTrip("redis://" + addr)
	t.Setenv("REDISCLI_AUTH", "")

	withoutAuth := testredis.Start(t, "--rename-command", "hello", "", "--rename-command", "auth", "")
	longPassword := strings.Repeat("sesame", 50)
	tr.run("unknown command", "pull", "redis://:"+longPassword+"@"+withoutAuth.Addr, "users", "-o", tr.pulled)
	for url, says := range map[string]string{
		"redis://" + addr:                        "NOAUTH",
		"redis://:sesame@" + addr:                "WRONGPASS",
		"redis://:sesame@" + withoutAuth.Addr:    "unknown command",
		"redis://:sesame@" + addr + "?colour=1":  "colour",
		"redis://:sesame@" + addr + "/x":         "database",
		"redis://:open/sesame@" + addr:           "%2F",
		"redis://:sesame/@" + addr:               "%2F",
		"redis://:sesame%@" + addr:               "%25",
		"redis://" + addr + "#sesame@" + addr:    "%23",
		"redis://" + addr + "?sesame@" + addr:    "%3F",
		"redis://" + addr + "/sesame@" + addr:    "%2F",
		"http://user:sesame@" + addr:             "redis://",
		"user:sesame@" + addr:                    "redis://",
		"unix://:sesame@" + t.TempDir() + "/not": "dial unix",
	} {
		tr.run(says, "pull", url, "users", "-o", tr.pulled)
	}
	tr.run("open ", "push", good, tr.source, "users")
	for _, query := range []string{good + "?password=sesame", good + "?db=1&password=sesame@sesame"} {
		tr.run("open ", "push", query, tr.source, "users")
	}
	tr.run("unexpected argument", "push", tr.source, "a", "b", good)
	tr.run("no such filter", "pull", good, good, "-o", tr.pulled)
}
