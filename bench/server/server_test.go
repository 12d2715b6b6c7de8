// Package server compares `bloomline serve` with Redis's sets, under redis-benchmark.
package server

import (
	"encoding/csv"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/scalable"
)

const (
	filterKeys = 100_000_000
	setMembers = 10_000_000
	rate       = 0.01
	rounds     = 11
)

// key is what redis-benchmark makes of "key:__rand_int__".
func key(dst []byte, n int) []byte {
	dst = strconv.AppendInt(append(dst[:0], "key"...), 1e12+int64(n), 10)
	dst[len("key")] = ':'
	return dst
}

// peer is a server whose key "f" holds the first size keys.
type peer struct {
	addr string
	size int
}

func serve(b *testing.B, flags ...string) (addr string, process *exec.Cmd) {
	addr = fmt.Sprint("127.0.0.1:", testenv.FreePort(b))
	args := append([]string{"serve", "--listen", addr, "--dir", b.TempDir()}, flags...)
	process = exec.Command(testenv.Command(b), args...)
	testenv.Start(b, process)
	testenv.AwaitListener(b, addr)
	return addr, process
}

// startBloomline serves a filter like the one BF.RESERVE makes, with capacity for the adds.
func startBloomline(b *testing.B) peer {
	f, err := scalable.New[[]byte](filterKeys*5/4, rate)
	testenv.Check(b, err)
	defer f.Close()
	batch := make([][]byte, 1000)
	for n := 0; n < filterKeys; n += len(batch) {
		for i := range batch {
			batch[i] = key(batch[i], n+i)
		}
		testenv.Check(b, f.AddBatch(batch))
	}
	path := filepath.Join(b.TempDir(), "f.blf")
	testenv.Check(b, mmap.Save(path, f))
	b.Logf("filter: %d MB, false-positive rate %.2g", f.Info().Bytes/1e6, f.EstimatedRate())

	addr, _ := serve(b, "--import", "f="+path)
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: -1})
	defer client.Close()
	testenv.Check(b, client.Save(b.Context()).Err())
	return peer{addr, filterKeys}
}

// startRedis fills a set. It turns off the rewriting of the append-only file, which would slow Redis down.
func startRedis(b *testing.B) peer {
	addr, _ := testenv.Redis(b, "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0")
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: -1})
	defer client.Close()
	for n := 0; n < setMembers; n += 10_000 {
		members := make([]string, 10_000)
		for i := range members {
			members[i] = string(key(nil, n+i))
		}
		testenv.Check(b, client.SAdd(b.Context(), "f", members).Err())
	}
	info, err := client.InfoMap(b.Context(), "memory").Result()
	testenv.Check(b, err)
	b.Logf("set: %s bytes", info["Memory"]["used_memory"])
	return peer{addr, setMembers}
}

// load is one pattern of traffic, with the command that each server gets.
type load struct {
	ours, theirs             string
	clients, items, pipeline int
	keys                     int // How many keys one round sends.
	spread                   int // Keys are drawn from a range this many times as large as the set.
}

// cpu returns the seconds that the server has used.
func (p peer) cpu(b *testing.B) (seconds float64) {
	client := redis.NewClient(&redis.Options{Addr: p.addr})
	defer client.Close()
	info, err := client.InfoMap(b.Context(), "cpu").Result()
	testenv.Check(b, err)
	for _, name := range []string{"used_cpu_sys", "used_cpu_user"} {
		part, err := strconv.ParseFloat(info["CPU"][name], 64)
		testenv.Check(b, err)
		seconds += part
	}
	return seconds
}

// results has a figure for each round.
type results struct{ keysPerSecond, cpuPerKey []float64 }

func (r *results) run(b *testing.B, l load, p peer, command string) {
	before := p.cpu(b)
	host, port, _ := net.SplitHostPort(p.addr)
	args := strings.Fields(fmt.Sprintf("-h %s -p %s --csv -c %d -P %d -n %d -r %d %s f",
		host, port, l.clients, l.pipeline, l.keys/l.items, l.spread*p.size, command))
	args = append(args, slices.Repeat([]string{"key:__rand_int__"}, l.items)...)
	out, err := exec.Command(testenv.Tool(b, "redis-benchmark"), args...).Output() // it fails on an error reply
	testenv.Check(b, err)
	rows, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	testenv.Check(b, err)
	commands, err := strconv.ParseFloat(rows[1][1], 64)
	testenv.Check(b, err)
	r.keysPerSecond = append(r.keysPerSecond, commands*float64(l.items))
	r.cpuPerKey = append(r.cpuPerKey, (p.cpu(b)-before)*1e9/float64(l.keys))
}

// BenchmarkServer reports the medians of rounds that alternate between the servers. Run it with -benchtime 1x.
func BenchmarkServer(b *testing.B) {
	bloomline, set := startBloomline(b), startRedis(b)
	for _, l := range []load{
		{"BF.EXISTS", "SISMEMBER", 1, 1, 1, 3_000, 2},
		{"BF.EXISTS", "SISMEMBER", 50, 1, 1, 20_000, 2},
		{"BF.EXISTS", "SISMEMBER", 50, 1, 64, 320_000, 2},
		{"BF.MEXISTS", "SMISMEMBER", 50, 100, 1, 500_000, 2},
		{"BF.ADD", "SADD", 1, 1, 1, 3_000, 20},
		{"BF.ADD", "SADD", 50, 1, 1, 20_000, 20},
		{"BF.MADD", "SADD", 50, 100, 1, 500_000, 20},
	} {
		name := fmt.Sprintf("%s/clients=%d/items=%d/pipeline=%d", l.ours, l.clients, l.items, l.pipeline)
		b.Run(name, func(b *testing.B) {
			var ours, theirs results
			for range rounds * b.N {
				ours.run(b, l, bloomline, l.ours)
				theirs.run(b, l, set, l.theirs)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours.keysPerSecond), "keys/s")
			b.ReportMetric(median(theirs.keysPerSecond), l.theirs+"-keys/s")
			b.ReportMetric(median(ours.keysPerSecond)/median(theirs.keysPerSecond), "ratio")
			b.ReportMetric(median(ours.cpuPerKey), "cpu-ns/key")
			b.ReportMetric(median(theirs.cpuPerKey), l.theirs+"-cpu-ns/key")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
