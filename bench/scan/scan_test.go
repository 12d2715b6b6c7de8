// Package scan times bloomline scan against grepcidr, as whole processes, on an
// access log that it makes.
package scan

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

var logBytes = flag.Int64("bytes", 1e9, "size of the access log")

var (
	paths = []string{
		"/", "/index.html", "/static/js/app.3f9a1c.min.js", "/img/logo.png",
		"/api/v2/orders?page=3&sort=date", "/wp-login.php", "/favicon.ico",
	}
	pages = []string{"-", "-", "https://www.shop.example/", "https://search.example/?q=red+shoes"}
	// grepcidr takes a browser's version for an address. These versions are not on the lists,
	// so both programs print the same lines.
	agents = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) " +
			"Chrome/120.0.0.0 Safari/537.36",
		"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) " +
			"Chrome/119.0.0.0 Mobile Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_1_2 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
			"Version/17.1.2 Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (X11; Linux x86_64; rv:121.0) Gecko/20100101 Firefox/121.0",
		"curl/8.5.0",
	}
)

// entries returns the first word of each line of a real feed: all that grepcidr can read.
func entries(b *testing.B, feed string) (words []string) {
	text, err := os.ReadFile(testenv.Shared(b, "blocklists/"+feed))
	testenv.Check(b, err)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 0 && !strings.ContainsAny(fields[0], "#;") {
			words = append(words, fields[0])
		}
	}
	return words
}

// writeLog writes nginx's combined format. Of the clients, 1% are drawn from
// listed, 5% are IPv6, and the rest are random.
func writeLog(b *testing.B, path string, listed []string) {
	f, err := os.Create(path)
	testenv.Check(b, err)
	w, random := bufio.NewWriterSize(f, 1<<20), rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	at := time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)
	for size := int64(0); size < *logBytes; at = at.Add(10 * time.Millisecond) {
		r := random.Uint32()
		client := netip.AddrFrom4([4]byte{byte(1 + r>>24%223), byte(r >> 16), byte(r >> 8), byte(r)}).String()
		if share := random.IntN(100); share == 0 {
			client = pick(listed)
		} else if share <= 5 {
			client = fmt.Sprintf("2001:db8:%x:%x::%x", r>>16, r&0xffff, random.IntN(1<<16))
		}
		n, _ := fmt.Fprintf(w, "%s - - [%s] \"GET %s HTTP/1.1\" 200 %d \"%s\" \"%s\"\n",
			client, at.Format("02/Jan/2006:15:04:05 -0700"), pick(paths), random.IntN(90000), pick(pages), pick(agents))
		size += int64(n)
	}
	testenv.Check(b, w.Flush())
	testenv.Check(b, f.Close())
}

func run(b *testing.B, env []string, args ...string) ([]byte, time.Duration) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	testenv.Check(b, err)
	return out, time.Since(start)
}

// BenchmarkScan runs the two programs in turn, and fails if their output differs.
func BenchmarkScan(b *testing.B) {
	grepcidr, bloomline, dir := testenv.Tool(b, "grepcidr"), testenv.Command(b), b.TempDir()
	log, list := filepath.Join(dir, "access.log"), filepath.Join(dir, "list.txt")
	addresses, withNames := filepath.Join(dir, "addresses.blf"), filepath.Join(dir, "names.blf")
	hosts := entries(b, "ipsum.txt")
	all := append(append(entries(b, "spamhaus_drop.txt"), entries(b, "spamhaus_dropv6.txt")...), hosts...)
	testenv.Check(b, os.WriteFile(list, []byte(strings.Join(all, "\n")+"\n"), 0o666))
	run(b, nil, bloomline, "compile", "-o", addresses, list)
	run(b, nil, bloomline, "compile", "-o", withNames, list, testenv.Shared(b, "blocklists/adaway_hosts.txt"))
	writeLog(b, log, hosts)

	for _, c := range []struct {
		name, file string
		env        []string
		peerFlags  string
	}{
		{"addresses", addresses, nil, "-f"},
		{"one-core", addresses, []string{"GOMAXPROCS=1"}, "-f"},
		{"with-domains", withNames, nil, "-f"},
		{"peer-at-line-start", addresses, nil, "-xf"}, // which is enough for this log
	} {
		b.Run(c.name, func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				got, took := run(b, c.env, bloomline, "scan", c.file, log)
				want, peerTook := run(b, nil, grepcidr, c.peerFlags, list, log)
				if !bytes.Equal(got, want) {
					b.Fatalf("scan printed %d lines, grepcidr %d",
						bytes.Count(got, []byte("\n")), bytes.Count(want, []byte("\n")))
				}
				ours, theirs = ours+took, theirs+peerTook
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()/float64(b.N), "scan-s")
			b.ReportMetric(theirs.Seconds()/float64(b.N), "grepcidr-s")
			b.ReportMetric(float64(theirs)/float64(ours), "times-as-fast")
		})
	}
}
