//go:build linux

package firewall_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
	"github.com/bloomline/bloomline/mmap"
)

// The peers get hash tables made to size, their fastest sets for lone hosts.

func nftScript(hosts []netip.Prefix) string {
	var script strings.Builder
	fmt.Fprintf(&script, "table netdev peer { set listed { type ipv4_addr; size %d; }; }\n", len(hosts))
	script.WriteString("add element netdev peer listed {\n")
	for _, host := range hosts {
		fmt.Fprintf(&script, "%s,\n", host.Addr())
	}
	return script.String() + "}\n"
}

func ipsetScript(hosts []netip.Prefix) string {
	var script strings.Builder
	fmt.Fprintf(&script, "create listed hash:ip hashsize %d maxelem %[1]d\n", len(hosts))
	for _, host := range hosts {
		fmt.Fprintf(&script, "add listed %s\n", host.Addr())
	}
	return script.String()
}

// BenchmarkLoad times whole commands. The peers stop at a million hosts, which
// keeps each run to seconds.
func BenchmarkLoad(b *testing.B) {
	timeCommand := func(b *testing.B, line func(*testnet.Host) string, stdin string) {
		for b.Loop() {
			b.StopTimer()
			host := testnet.NewHost(b)
			host.Run("ip link add idle0 type veth peer name idle1", "")
			b.StartTimer()
			host.Run(line(host), stdin)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(b.Elapsed()/time.Millisecond)/float64(b.N), "ms")
	}
	command := testenv.Command(b)
	for _, c := range []struct {
		name  string
		space netip.Prefix
		hosts int
	}{{"100k", reserved, 1e5}, {"1M", reserved, 1e6}, {"10M", reserved, 1e7}, {"IPv6-10M", documentation, 1e7}} {
		b.Run(c.name, func(b *testing.B) {
			hosts := hostsIn(c.space, c.hosts)
			b.Run("firewall", func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "hosts.blf")
				testenv.Check(b, mmap.Save(path, setOf(b, hosts)))
				load := func(h *testnet.Host) string {
					return command + " firewall load -i idle0 --pin " + h.Pins + " " + path
				}
				timeCommand(b, load, "")
			})
			if c.hosts <= 1e6 {
				b.Run("ipset", func(b *testing.B) {
					timeCommand(b, func(*testnet.Host) string { return "ipset restore" }, ipsetScript(hosts))
				})
				b.Run("nft", func(b *testing.B) {
					timeCommand(b, func(*testnet.Host) string { return "nft -f -" }, nftScript(hosts))
				})
			}
		})
	}
}
