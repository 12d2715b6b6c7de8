package server

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func equal[T comparable](t *testing.T, cmd interface{ Result() (T, error) }, want T) {
	t.Helper()
	if got, err := cmd.Result(); err != nil || got != want {
		t.Errorf("%v: want %v", cmd, want)
	}
}

func TestGoRedis(t *testing.T) {
	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	https := httptest.NewTLSServer(nil)
	https.Close()
	for protocol, secure := range map[int]bool{2: false, 3: true} {
		options := redis.Options{
			Protocol: protocol, Password: "sesame", ClientName: "test", DialTimeout: patience, ReadTimeout: patience,
		}
		options.Addr, _ = start(t, func(c *Config) {
			withPassword(c)
			if secure {
				c.TLS = &tls.Config{Certificates: https.TLS.Certificates}
				options.TLSConfig = https.Client().Transport.(*http.Transport).TLSClientConfig
			}
		})
		r, ctx := redis.NewClient(&options), t.Context()
		equal(t, r.BFReserveExpansion(ctx, "f", 1e-9, 2, 4), "OK")
		equal(t, r.BFAdd(ctx, "f", "a"), true)
		var added, found *redis.BoolSliceCmd
		_, err := r.TxPipelined(ctx, func(p redis.Pipeliner) error {
			added = p.BFInsert(ctx, "f", &redis.BFInsertOptions{NoCreate: true}, "a", "b", 3)
			found = p.BFMExists(ctx, "f", "3", "z")
			return nil
		})
		if err != nil || !slices.Equal(append(added.Val(), found.Val()...), []bool{false, true, true, true, false}) {
			t.Errorf("%v, %v", added, found)
		}
		for dump := (redis.ScanDump{}); ; {
			dump, err = r.BFScanDump(ctx, "f", dump.Iter).Result()
			testenv.Check(t, err)
			if dump.Iter == 0 {
				break
			}
			equal(t, r.BFLoadChunk(ctx, "copy", dump.Iter, dump.Data), "OK")
		}
		equal(t, r.BFExists(ctx, "copy", "b"), true)
		equal(t, r.BFCard(ctx, "copy"), 3)
		wantInfo := redis.BFInfo{Capacity: 10, Size: 128, Filters: 2, ItemsInserted: 3, ExpansionRate: 4}
		equal(t, r.BFInfo(ctx, "copy"), wantInfo)
		equal(t, r.Expire(ctx, "f", time.Hour), true)
		if commands, err := r.Command(ctx).Result(); err != nil || !commands["bf.exists"].ReadOnly {
			t.Errorf("COMMAND: %v", err)
		}
		if info, err := r.ClientInfo(ctx).Result(); err != nil || info.Name != "test" {
			t.Errorf("CLIENT INFO: %+v, %v", info, err)
		}
		testenv.Check(t, r.Close())
	}
}

// outside runs a client program, with the port of a new server as its last argument.
func outside(t *testing.T, stdin, program string, args ...string) string {
	addr, _ := start(t, withPassword)
	_, port, _ := net.SplitHostPort(addr)
	cmd := exec.Command(program, append(args, port)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func TestRedisCLI(t *testing.T) {
	testenv.SkipIfShort(t)
	cli := testenv.Tool(t, "redis-cli")
	t.Setenv("REDISCLI_AUTH", "sesame")
	const script = "BF.RESERVE f 1e-9 10\r\nBF.MADD f a b a\r\nBF.EXISTS f c\r\n"
	for flag, want := range map[string]string{
		"-2":     "OK 1 1 0 0",
		"-3":     "OK (true) (true) (false) (false)",
		"--pipe": "errors: 0, replies: 3",
	} {
		if got := outside(t, script, cli, flag, "-h", "127.0.0.1", "-p"); !strings.HasSuffix(got, want) {
			t.Errorf("%s: %q", flag, got)
		}
	}
}

func TestPython(t *testing.T) {
	testenv.SkipIfShort(t)
	const python = "/usr/bin/python3" // the one that sees Debian's packages
	if exec.Command(python, "-c", "import redis").Run() != nil {
		testenv.Missing(t, "python3-redis")
	}
	if got := outside(t, "", python, "testdata/client.py"); got != "ok" {
		t.Error(got)
	}
}

func TestNode(t *testing.T) {
	testenv.SkipIfShort(t)
	if _, err := os.Stat("testdata/node/node_modules/redis"); err != nil {
		testenv.Missing(t, "`npm install` in internal/server/testdata/node")
	}
	if got := outside(t, "", testenv.Tool(t, "node"), "testdata/node/client.js"); got != "ok" {
		t.Error(got)
	}
}
