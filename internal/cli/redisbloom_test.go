package cli

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/mmap"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/server"
	"github.com/bloomline/bloomline/internal/server/resp"
	"github.com/bloomline/bloomline/internal/server/store"
	"github.com/bloomline/bloomline/internal/test/testdumps"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// replayRedisBloom answers TYPE and BF.SCANDUMP as RedisBloom did.
func replayRedisBloom(t *testing.T, d testdumps.Dump) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	replies, cursor := map[string]testdumps.Chunk{}, "0"
	for _, c := range d.Chunks {
		replies[cursor], cursor = c, fmt.Sprint(c.Cursor)
	}
	converse := func(conn net.Conn) {
		defer conn.Close()
		var out resp.Replies
		for in := resp.NewReader(conn, server.DefaultLimits.Command); ; {
			switch args, err := in.Next(); {
			case err != nil, args == nil && (out.Flush(conn) != nil || in.Fill() != nil):
				return
			case args == nil:
			case string(args[0]) == "type":
				out.Status("MBbloom--")
			case string(args[0]) == "BF.SCANDUMP":
				out.Array(2)
				out.Int(replies[string(args[2])].Cursor)
				out.Bulk(string(replies[string(args[2])].Data))
			default:
				out.Error("ERR unknown command")
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go converse(conn)
		}
	}()
	return "redis://" + listener.Addr().String()
}

func serveInProcess(t *testing.T, prepare func(*store.Store) error) (addr string) {
	log := slog.New(slog.DiscardHandler)
	config := store.Config{Dir: t.TempDir(), MaxMemory: 1 << 26, MinJournal: store.MinJournal, Log: log}
	filters, err := store.Open(config)
	testenv.Check(t, err)
	testenv.Check(t, prepare(filters))
	s, err := server.Listen(server.Config{Address: "127.0.0.1:0", Limits: server.DefaultLimits, Log: log})
	testenv.Check(t, err)
	done := make(chan error)
	go func(ctx context.Context) { s.Serve(ctx, filters); done <- filters.Close() }(t.Context())
	t.Cleanup(func() { testenv.Check(t, <-done) })
	return s.Addr().String()
}

func TestMovingFromRedisBloom(t *testing.T) {
	t.Chdir(t.TempDir())
	d := testdumps.Read(t, "grown")
	var all, held strings.Builder
	var asked []any
	for i, key := range d.Keys {
		asked = append(asked, key)
		if fmt.Fprintf(&all, "%s\n", key); d.Answers[i] {
			fmt.Fprintf(&held, "%s\n", key)
		}
	}
	succeed(t, "", "pull", replayRedisBloom(t, d), "f", "-o", "in.blf")
	if succeed(t, all.String(), "check", "in.blf") != held.String() {
		t.Error("check does not answer as RedisBloom did")
	}
	reader, err := mmap.Open[[]byte]("in.blf")
	testenv.Check(t, err)
	defer reader.Close()
	found := make([]bool, len(d.Keys))
	reader.ContainsBatch(d.Keys, found)
	for i, key := range d.Keys {
		if found[i] != d.Answers[i] || reader.Contains(key) != d.Answers[i] {
			t.Fatalf("a reader does not answer for %q as RedisBloom did", key)
		}
	}
	info := succeed(t, "", "info", "in.blf")
	if !strings.Contains(info, "5 of RedisBloom's, and 0 of later adds") || !strings.Contains(info, "3,100 keys") {
		t.Error(info)
	}
	attempt("x\n", "add", "in.blf").expectError(t, "filter from RedisBloom")
	attempt("", "merge", "-o", "out.blf", "in.blf", "in.blf").expectError(t, "filter from RedisBloom")

	addr := serveInProcess(t, func(s *store.Store) error {
		testenv.Check(t, s.Serve("served", "in.blf"))
		return s.Import("f", "in.blf")
	})
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: -1})
	defer client.Close()
	for _, name := range []string{"f", "served"} {
		found, err := client.BFMExists(t.Context(), name, asked...).Result()
		if err != nil || !slices.Equal(found, d.Answers) {
			t.Errorf("%s does not answer as RedisBloom did: %v", name, err)
		}
	}
	later := mailboxes(0, 3000)
	asked = nil
	for _, key := range bytes.Fields([]byte(later)) {
		asked = append(asked, key)
	}
	for _, name := range []string{"f", "own"} {
		testenv.Check(t, client.BFMAdd(t.Context(), name, asked...).Err())
		succeed(t, "", "pull", "redis://"+addr, name, "-o", name+".blf")
		expectAllFound(t, name+".blf", later)
	}
	expectAllFound(t, "f.blf", held.String())
	succeed(t, "more\n", "add", "own.blf")
	attempt("", "pull", "redis://"+addr+"/1", "f", "-o", "out.blf").expectError(t, `no filter named "f"`)

	address := serveInProcess(t, func(s *store.Store) error { return s.Import("f", "f.blf") })
	restored := redis.NewClient(&redis.Options{Addr: address, ReadTimeout: -1})
	defer restored.Close()
	found, err = restored.BFMExists(t.Context(), "f", append(asked, d.Keys[len(d.Keys)-1])...).Result()
	if err != nil || slices.Contains(found, false) {
		t.Errorf("the backup lacks items: %v", err)
	}
}

func TestInfoSaysWhetherAPulledFilterGrows(t *testing.T) {
	t.Chdir(t.TempDir())
	for expansion, want := range []string{"the capacity is fixed", "the capacity grows"} {
		addr := serveInProcess(t, func(filters *store.Store) error {
			filters.Lock()
			defer filters.Unlock()
			spec := store.Spec{Capacity: 100, Rate: 0.01, Expansion: uint64(expansion)}
			return filters.DB(0).Reserve([]byte("f"), spec)
		})
		succeed(t, "", "pull", "redis://"+addr, "f", "-o", "f.blf")
		if info := succeed(t, "", "info", "f.blf"); !strings.Contains(info, want) {
			t.Errorf("want %q in %s", want, info)
		}
	}
}
