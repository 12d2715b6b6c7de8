package blocklist_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
)

// BenchmarkReadFeed reads a million entries in each format. Compare a format with the plain list
// of the same entries, "addresses" or "names".
func BenchmarkReadFeed(b *testing.B) {
	const n = 1_000_000
	random := rand.New(rand.NewPCG(1, 2))
	addresses, names := make([]string, n), make([]string, n)
	for i := range n {
		addresses[i] = fmt.Sprintf("%d.%d.%d.%d",
			1+random.IntN(223), random.IntN(256), random.IntN(256), random.IntN(256))
		names[i] = fmt.Sprintf("h%x.example", random.Uint64()>>random.IntN(40))
	}
	for _, c := range []struct {
		name, head, line string
		entries          []string
	}{
		{"addresses", "", "%s", addresses},
		{"notes", "", "%s ; SBL1", addresses},
		{"csv", "seen,ip,port\n", "2026-03-03,%s,443", addresses},
		{"quoted-csv", "seen,ip,tags\n", `"2026-03-03","%s","a, b"`, addresses},
		{"json-lines", "", `{"ip":"%s","id":"SBL1","rir":"arin"}`, addresses},
		{"typed-csv", "type,value,action\n", "ipv4,%s,block", addresses},
		{"ipset", "", "add bad %s", addresses},
		{"nginx", "", "deny %s;", addresses},
		{"apache", "", "Require not ip %s", addresses},
		{"mikrotik", "", "add list=bad address=%s", addresses},
		{"names", "", "%s", names},
		{"hosts", "", "0.0.0.0 %s", names},
		{"adblock", "@@||ok.example^\n", "||%s^", names},
		{"dnsmasq", "", "local=/%s/", names},
		{"unbound", "", `local-zone: "%s." always_null`, names},
		{"rpz", "", "%s CNAME .", names},
	} {
		b.Run(c.name, func(b *testing.B) {
			feed := []byte(c.head)
			for _, entry := range c.entries {
				feed = fmt.Appendf(feed, c.line+"\n", entry)
			}
			for b.Loop() {
				if err := blocklist.NewBuilder().List("feed").ReadFeed(bytes.NewReader(feed)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/entry")
		})
	}
}
