//go:build linux

package firewall_test

import (
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

const (
	cable        = "cable0"
	floodPackets = 100_000
)

var (
	home   = netip.MustParseAddr("198.51.100.1")
	friend = netip.MustParseAddr("198.51.100.2")
	foe    = netip.MustParseAddr("198.51.100.3")
)

// BenchmarkFlood sends a counted flood from a listed address between two
// namespaces, while an allowed address has packets echoed over the same cable.
// A virtual cable receives on the core that sends, so the rate includes both.
func BenchmarkFlood(b *testing.B) {
	hosts := append(hostsIn(reserved, 1e5), netip.PrefixFrom(foe, 32))
	set := setOf(b, hosts)
	load := func(opts firewall.Options) func(*testnet.Host) {
		return func(h *testnet.Host) {
			h.Must(func() error { return firewall.Firewall{Dir: h.Pins}.Load(set, opts, cable) })
		}
	}
	// Each peer drops at the earliest hook that it has.
	for _, c := range []struct {
		name   string
		filter func(*testnet.Host)
	}{
		{"firewall", load(firewall.Options{})},
		{"generic", load(firewall.Options{Generic: true})},
		{"nft", func(h *testnet.Host) {
			const chain = "table netdev peer { chain early { " +
				"type filter hook ingress device " + cable + " priority -500; ip saddr @listed drop; }; }\n"
			h.Run("nft -f -", nftScript(hosts)+chain)
		}},
		{"ipset", func(h *testnet.Host) {
			h.Run("ipset restore", ipsetScript(hosts))
			h.Run("iptables -t raw -A PREROUTING -m set --match-set listed src -j DROP", "")
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			host, peer := testnet.NewHost(b), testnet.NewHost(b)
			testnet.Join(cable, host, peer, []netip.Addr{home}, []netip.Addr{friend, foe})
			c.filter(host)
			server, client, flooder := host.Listen(home), peer.Listen(friend), peer.Listen(foe)
			var leaked atomic.Int64
			go echo(server, &leaked)
			var rates []float64
			var sent, answered int
			for b.Loop() {
				start, done := time.Now(), make(chan error, 1)
				var took time.Duration
				go func() {
					err := flood(flooder, server.LocalAddr())
					took = time.Since(start)
					done <- err
				}()
				for ; len(done) == 0; sent++ {
					_, err := client.WriteTo([]byte{1}, server.LocalAddr())
					testenv.Check(b, err)
					time.Sleep(time.Millisecond)
				}
				testenv.Check(b, <-done)
				rates = append(rates, floodPackets/took.Seconds()/1e6)
				answered += drain(client)
			}
			if leaked.Load() > 0 {
				b.Fatalf("%d of the flood's packets passed", leaked.Load())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(rates), "Mpps")
			b.ReportMetric(float64(sent), "echoes")
			b.ReportMetric(float64(sent-answered), "lost")
		})
	}
}

func echo(server *net.UDPConn, leaked *atomic.Int64) {
	for data := make([]byte, 1); ; {
		_, from, err := server.ReadFromUDPAddrPort(data)
		if err != nil {
			return
		}
		if from.Addr() == foe {
			leaked.Add(1)
		} else {
			_, _ = server.WriteToUDPAddrPort(data, from) // a failure counts as a loss
		}
	}
}

func drain(client *net.UDPConn) (n int) {
	for ; client.SetReadDeadline(time.Now().Add(50*time.Millisecond)) == nil; n++ {
		if _, err := client.Read(make([]byte, 1)); err != nil {
			break
		}
	}
	return n
}

func flood(from *net.UDPConn, to net.Addr) error {
	batch := slices.Repeat([]ipv4.Message{{Buffers: [][]byte{{1}}, Addr: to}}, 64)
	for conn, left := ipv4.NewPacketConn(from), floodPackets; left > 0; {
		n, err := conn.WriteBatch(batch[:min(left, len(batch))], 0)
		if err != nil {
			return err
		}
		left -= n
	}
	return nil
}
