package firewall_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

func (s *site) banAll(hosts string, d time.Duration, tag string) {
	s.t.Helper()
	s.Must(func() error { return s.wall.BanMany(networks(hosts), d, tag) })
}

func networks(hosts string) (all []netip.Prefix) {
	for _, addr := range addrs(hosts) {
		all = append(all, exact.Host(addr))
	}
	return all
}

func (s *site) why(addr string) (verdict firewall.Verdict) {
	s.t.Helper()
	s.Must(func() error {
		verdicts, err := s.wall.Why(netip.MustParseAddr(addr))
		if err == nil {
			verdict = verdicts[0]
		}
		return err
	})
	return verdict
}

func TestBansHaveOwnersAndOutlastTheList(t *testing.T) {
	s := newSite(t)
	s.load("", firewall.Options{})
	s.banAll(foes, time.Hour, "ssh")
	s.banAll(foes, time.Nanosecond, "mail")
	s.banAll(foes+" "+others, time.Hour, "web")
	s.Must(func() error { _, err := s.wall.UnbanMany(networks(foes), "web"); return err })
	s.expect(foes+" "+others, false, true)

	s.Must(func() error { return s.wall.Unload(cable) })
	s.expect(foes, true, true)
	s.Must(func() error { return s.wall.UnbanAll("web") })
	if bans := s.status().Bans; len(bans) != 2 || bans[0].Tag != "ssh" {
		t.Errorf("%v", bans)
	}
	s.load("", firewall.Options{})
	s.expect(foes, false, true)
	s.expect(others, true, true)

	s.Must(func() error { return errors.Join(s.wall.Unload(cable), s.wall.UnbanAll("")) })
	s.expectNoPins()
	for _, tag := range []string{"a\x00b", "a\nb", "\xff", strings.Repeat("x", 65)} {
		expectError(t, s.wall.BanMany(networks(foes), 0, tag), blocklist.ErrInvalid)
	}
}

func TestBansWaitForTheNextLoad(t *testing.T) {
	s := newSite(t)
	banWithNoList := func(hosts string) {
		t.Helper()
		err := s.Do(func() error { return s.wall.BanMany(networks(hosts), time.Hour, "ssh") })
		expectError(t, err, firewall.ErrNotLoaded)
	}
	load := func() error { return s.wall.Load(setOf(t, "", friends), firewall.Options{}, cable) }

	banWithNoList(foes + " " + friends + " 10.0.0.1")
	s.expect(foes, true, true)
	expectError(t, s.tryLoad("", firewall.Options{}, "missing0"), fs.ErrNotExist) // a failed load keeps them
	s.Must(load)
	s.expect(foes, false, true)
	s.expect(friends+" "+others, true, true) // the allowlist still wins
	if v := s.why("10.0.0.1"); v.Dropped || len(v.Bans) != 1 {
		t.Errorf("%+v", v)
	}

	// The list of an interface that is gone drops nothing either.
	s.Run("ip link delete "+cable, "")
	banWithNoList(others)
	s.connect()
	s.Must(load)
	s.expect(foes+" "+others, false, true)
}

func TestATrialLeavesProtectionOn(t *testing.T) {
	s := newSite(t)
	update := func(listed string, change func(*firewall.Options)) {
		s.Must(func() error {
			edit := func(_ string, opts *firewall.Options) error { change(opts); return nil }
			return s.wall.Update(setOf(t, listed, ""), edit, cable)
		})
	}
	s.load(foes, firewall.Options{DryRun: true, Outbound: true})
	s.banAll(others, 0, "")
	s.expect(foes, true, true)
	s.expect(others, false, false)
	if v := s.why("198.51.100.3"); v.Dropped || !v.Trial.Dropped {
		t.Errorf("%+v", v)
	}

	update(foes, func(*firewall.Options) {})
	s.expect(foes, false, false)
	for range 2 {
		update(friends, func(opts *firewall.Options) { opts.DryRun, opts.Outbound = true, false })
		s.expect(foes+" "+others, false, false)
		s.expect(friends, true, true)
	}
	tried := slices.DeleteFunc(s.status().Recent, func(d firewall.Drop) bool { return !d.DryRun })
	if len(tried) != 2 || tried[0].Packets != 1 || !slices.Equal(tried[0].Feeds, []string{"list"}) {
		t.Errorf("%+v", tried)
	}

	// The trial's options end with it.
	update(friends, func(*firewall.Options) {})
	s.expect(friends, false, false)
	s.expect(foes, true, true)
	if got := s.status().Interfaces[0]; got.Trial != nil || got.DryRun {
		t.Errorf("%+v", got)
	}
}

func TestWhyAndRecentDrops(t *testing.T) {
	s := newSite(t)
	expectError(t, s.Do(func() error { _, err := s.wall.Why(addrs(foes)...); return err }), firewall.ErrNotLoaded)
	s.Must(func() error { return s.wall.Load(setOf(t, foes+" 10.0.0.1", friends), firewall.Options{}, cable) })
	testenv.Check(t, errors.Join(s.ban("198.51.100.0/29", 0), s.ban("2001:db8::/125", 0)))
	for addr, want := range map[string]string{
		"198.51.100.3":        "true [list] 1 false false",
		"::ffff:198.51.100.3": "true [list] 1 false false",
		"2001:db8::3":         "true [list] 1 false false",
		"2001:db8::4":         "true [] 1 false false",
		"2001:db8::2":         "false [] 1 true false",
		"10.0.0.1":            "false [list] 0 false true",
		"203.0.113.1":         "false [] 0 false false",
	} {
		v := s.why(addr)
		if got := fmt.Sprint(v.Dropped, v.Feeds, len(v.Bans), v.Allowed, v.Private); got != want {
			t.Errorf("%s: %s, want %s", addr, got, want)
		}
	}

	start := time.Now().Add(-time.Second)
	s.expect("198.51.100.3 2001:db8::4 198.51.100.3", false, true)
	var got []string
	for _, d := range s.status().Recent {
		got = append(got, fmt.Sprintf("%s %s %d %v %v", d.Interface, d.Address, d.Packets, d.Feeds, d.Banned))
		if d.Last.Before(start) || d.Last.After(time.Now()) {
			t.Errorf("%+v", d)
		}
	}
	if want := []string{"cable0 198.51.100.3 2 [list] true", "cable0 2001:db8::4 1 [] true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABridgeNamesItsPorts(t *testing.T) {
	s := newSite(t)
	s.Run("ip -batch -", "link add br0 type bridge\nlink add port0 master br0 type veth peer name port1\n"+
		"link set port1 master br0\n")
	err := s.tryLoad(foes, firewall.Options{}, "br0")
	expectError(t, err, firewall.ErrBridge)
	if !strings.HasSuffix(err.Error(), "port1, port0") {
		t.Error(err)
	}
	testenv.Check(t, s.tryLoad(foes, firewall.Options{}, "port0"))
	testenv.Check(t, s.tryLoad(foes, firewall.Options{HostOnly: true}, "br0"))
}

func TestOptionsThatAreRefused(t *testing.T) {
	s := newSite(t)
	expectError(t, s.tryLoad(foes, firewall.Options{Outbound: true, Replies: true}), firewall.ErrOptions)
	tooMany := strings.Repeat("1,", 256) + "1"
	for _, ports := range []string{"ssh", "22,", "65536", "9-1", "-1", "1-2-3", "22 80", tooMany} {
		expectError(t, s.tryLoad(foes, firewall.Options{Ports: ports}), firewall.ErrOptions)
	}
	s.expectNoPins()
}

func TestJumboFramesKeepTheDriver(t *testing.T) {
	s := newSite(t)
	s.Run("ip link set "+cable+" mtu 9000", "")
	s.peer.Run("ip link set "+cable+" mtu 9000", "")
	s.load(foes, firewall.Options{})
	if s.status().Interfaces[0].Generic {
		t.Error("it fell back to generic XDP")
	}
	for _, far := range addrs(foes + " " + friends) {
		home, away := s.sockets(far)
		if s.carries(away, home, 8500) != strings.Contains(friends, far.String()) {
			t.Errorf("the wrong fate for a jumbo frame from %s", far)
		}
	}
}

// transfer downloads from a server on one host to a client on another.
func transfer(t *testing.T, client, server *testnet.Host, at netip.Addr) {
	t.Helper()
	var listener net.Listener
	server.Must(func() (err error) {
		listener, err = net.Listen("tcp", netip.AddrPortFrom(at, 0).String())
		return err
	})
	defer listener.Close()
	data := bytes.Repeat([]byte("payload "), 20_000)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write(data) // the client checks what came
			conn.Close()
		}
	}()
	var conn net.Conn
	client.Must(func() (err error) {
		conn, err = net.DialTimeout("tcp", listener.Addr().String(), time.Minute)
		return err
	})
	defer conn.Close()
	testenv.Check(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("%d bytes came from %s: %v", len(got), at, err)
	}
}

// addHostBehind makes router the gateway of a new host, with a cable of that MTU.
func addHostBehind(t *testing.T, router *testnet.Host, mtu string) (host *testnet.Host, at []netip.Addr) {
	host, at = testnet.NewHost(t), addrs("203.0.113.2 2001:db8:1::2")
	testnet.Join("lan0", router, host, addrs("203.0.113.1 2001:db8:1::1"), at)
	router.Run("ip link set lan0 mtu "+mtu, "")
	host.Run("ip -batch -", "route add default via 203.0.113.1\nroute add default via 2001:db8:1::1\n")
	for _, setting := range []string{"ipv4/ip_forward", "ipv6/conf/all/forwarding"} {
		router.Must(func() error { return os.WriteFile("/proc/sys/net/"+setting, []byte("1"), 0) })
	}
	return host, at
}

func TestRepliesComeBackThroughNAT(t *testing.T) {
	s := newSite(t)
	inside, _ := addHostBehind(t, s.Host, "1500")
	s.Run("nft -f -", "table inet nat { chain out { type nat hook postrouting priority 100; "+
		"oif "+cable+" masquerade; }; }\n")
	s.load(foes, firewall.Options{Replies: true})
	for _, foe := range addrs(foes) {
		for _, client := range []*testnet.Host{s.Host, inside} {
			transfer(t, client, s.peer, foe)
			client.Run("ping -n -c 1 -W 60 -s 3000 "+foe.String(), "") // in fragments
		}
		home, away := s.sockets(foe)
		if s.arrives(away, home) || !s.arrives(home, away) {
			t.Errorf("%s can start a flow, or cannot be reached", foe)
		}
		s.load(foes, firewall.Options{Replies: true}) // flows outlast a swap
		if !s.carries(away, home, 4000) {
			t.Errorf("%s cannot answer", foe)
		}
		s.banAll(foe.String(), 0, "")
		if s.arrives(away, home) {
			t.Errorf("%s answers in spite of a ban", foe)
		}
	}
}

func TestAListedRouterDoesNotStallTransfers(t *testing.T) {
	s := newSite(t)
	far, at := addHostBehind(t, s.peer, "1280")
	s.Run("ip -batch -", "route add default via 198.51.100.2\nroute add default via 2001:db8::2\n")
	s.load(friends+" "+foes+" "+others, firewall.Options{}) // every address that the router has on the cable
	for i, home := range addrs(home4 + " " + home6) {
		transfer(t, far, s.Host, home)
		if route := s.Run("ip route get "+at[i].String(), ""); !strings.Contains(route, "mtu 1280") {
			t.Errorf("the router's message did not come: %s", route)
		}
	}
}
