package firewall_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
	"github.com/bloomline/bloomline/mmap"
)

// The cable's name, the filtered host's addresses, and its peer's.
const (
	cable        = "cable0"
	home4, home6 = "198.51.100.1", "2001:db8::1"
	friends      = "198.51.100.2 2001:db8::2"
	foes         = "198.51.100.3 2001:db8::3"
	others       = "198.51.100.4 2001:db8::4"
)

func addrs(texts string) (all []netip.Addr) {
	for text := range strings.FieldsSeq(texts) {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

func setOf(t *testing.T, listed, allowed string) *blocklist.Set {
	b := blocklist.NewBuilder()
	for list, texts := range map[*blocklist.List]string{b.List("list"): listed, b.Allowlist(): allowed} {
		for _, addr := range addrs(texts) {
			testenv.Check(t, list.AddAddr(addr))
		}
	}
	set, err := b.Build()
	testenv.Check(t, err)
	return set
}

// A site is a filtered host and its only peer.
type site struct {
	*testnet.Host
	t    *testing.T
	peer *testnet.Host
	wall firewall.Firewall
}

func newSite(t *testing.T) *site {
	testenv.SkipIfShort(t)
	t.Parallel()
	s := &site{Host: testnet.NewHost(t), t: t, peer: testnet.NewHost(t)}
	s.wall.Dir = s.Pins
	s.connect()
	return s
}

func (s *site) connect() {
	testnet.Join(cable, s.Host, s.peer, addrs(home4+" "+home6), addrs(friends+" "+foes+" "+others))
}

func (s *site) tryLoad(listed string, opts firewall.Options, more ...string) error {
	set := setOf(s.t, listed, "")
	defer set.Close()
	return s.Do(func() error { return s.wall.Load(set, opts, cable, more...) })
}

func (s *site) load(listed string, opts firewall.Options) {
	s.t.Helper()
	testenv.Check(s.t, s.tryLoad(listed, opts))
}

func (s *site) ban(network string, d time.Duration) error {
	return s.Do(func() error { return s.wall.Ban(netip.MustParsePrefix(network), d) })
}

func (s *site) status() (status firewall.Status) {
	s.t.Helper()
	s.Must(func() (err error) { status, err = s.wall.Status(); return err })
	return status
}

func (s *site) dropped() (n uint64) {
	for _, loaded := range s.status().Interfaces {
		n += loaded.In.Dropped + loaded.Out.Dropped
	}
	return n
}

func (s *site) sockets(far netip.Addr) (home, away *net.UDPConn) {
	if far.Is4() {
		return s.Listen(netip.MustParseAddr(home4)), s.peer.Listen(far)
	}
	return s.Listen(netip.MustParseAddr(home6)), s.peer.Listen(far)
}

func receives(conn *net.UDPConn, wait time.Duration) bool {
	_ = conn.SetReadDeadline(time.Now().Add(wait))
	_, err := conn.Read(make([]byte, 1))
	return err == nil
}

func (s *site) arrives(from, to *net.UDPConn) bool {
	s.t.Helper()
	return s.carries(from, to, 1)
}

// carries sends one datagram, and waits until it has either come or been counted as dropped.
func (s *site) carries(from, to *net.UDPConn, size int) (came bool) {
	s.t.Helper()
	before := s.dropped()
	_, _ = from.WriteTo(make([]byte, size), to.LocalAddr()) // an outbound drop may fail it
	testenv.Eventually(s.t, "a packet's fate", func() bool {
		counted := s.dropped() > before
		came = receives(to, 5*time.Millisecond)
		return came || counted
	})
	return came
}

func (s *site) expect(far string, in, out bool) {
	s.t.Helper()
	for _, addr := range addrs(far) {
		home, away := s.sockets(addr)
		if gotIn, gotOut := s.arrives(away, home), s.arrives(home, away); gotIn != in || gotOut != out {
			s.t.Fatalf("%s: passes inbound %v and outbound %v, want %v and %v", addr, gotIn, gotOut, in, out)
		}
	}
}

func (s *site) expectNoPins() {
	s.t.Helper()
	var left []os.DirEntry
	s.Must(func() (err error) { left, err = os.ReadDir(s.Pins); return err })
	if len(left) > 0 {
		s.t.Errorf("left behind: %v", left)
	}
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestListedPeersAreCutOff(t *testing.T) {
	for _, generic := range []bool{false, true} {
		t.Run(fmt.Sprint("generic=", generic), func(t *testing.T) {
			s := newSite(t)
			s.load(foes, firewall.Options{Generic: generic, File: "first"})
			s.expect(foes, false, true) // so ARP and neighbour discovery pass
			s.expect(friends, true, true)
			s.load(foes, firewall.Options{Outbound: true})
			s.expect(foes, false, false)
			s.expect(friends, true, true)
			s.load(friends, firewall.Options{Outbound: true, DryRun: true, File: "third"})
			s.expect(foes, false, false)
			s.expect(friends, true, true)

			got := s.status().Interfaces[0]
			if got.Name != cable || got.Options != (firewall.Options{Outbound: true, Generic: generic}) ||
				got.Trial.File != "third" || !got.Trial.DryRun || !got.Trial.Outbound ||
				got.Entries != 2 || got.Loaded.IsZero() || got.In.Passed < 4 || got.Out.Passed < 2 ||
				got.In.Dropped != 6 || got.Out.Dropped != 4 || got.In.WouldDrop != 2 || got.Out.WouldDrop != 2 {
				t.Errorf("%+v", got)
			}
			s.load(others, firewall.Options{})
			s.expect(others, false, true)
			s.expect(foes, true, true)
			s.Must(func() error { return s.wall.Unload(cable) })
			s.expect(others, true, true)
			s.expectNoPins()
			expectError(t, s.Do(func() error { return s.wall.Unload(cable) }), firewall.ErrNotLoaded)
		})
	}
}

func TestSwapsLoseAndLeakNothing(t *testing.T) {
	s := newSite(t)
	opts := firewall.Options{Outbound: true}
	s.load(foes, opts)
	s.expect(friends, true, true)
	s.expect(foes, false, false)
	droppedBefore := s.dropped()

	// A flowPair is a friend's sender and receiver, and a foe's for the same direction.
	type flowPair struct{ from, to, foeFrom, foeTo *net.UDPConn }
	var flows []flowPair
	for i, friend := range addrs(friends) {
		home, away := s.sockets(friend)
		foeHome, foeAway := s.sockets(addrs(foes)[i])
		inbound := flowPair{from: away, to: home, foeFrom: foeAway, foeTo: foeHome}
		outbound := flowPair{from: home, to: away, foeFrom: foeHome, foeTo: foeAway}
		flows = append(flows, inbound, outbound)
	}
	var rounds atomic.Uint64
	var swapped atomic.Bool
	done := make(chan error, 1)
	go func() {
		for ; !swapped.Load(); rounds.Add(1) {
			time.Sleep(100 * time.Microsecond) // leaves the core to the loads
			for _, flow := range flows {
				_, _ = flow.foeFrom.WriteTo([]byte{1}, flow.foeTo.LocalAddr())
				_, err := flow.from.WriteTo([]byte{1}, flow.to.LocalAddr())
				if err != nil || !receives(flow.to, time.Minute) {
					done <- fmt.Errorf("a packet from %s was lost (%w)", flow.from.LocalAddr(), err)
					return
				}
			}
		}
		done <- nil
	}()
	defer swapped.Store(true)
	for i := range 100 {
		before := rounds.Load()
		s.load(foes+" "+[]string{others, "203.0.113.9"}[i%2], opts)
		testenv.Eventually(t, "traffic", func() bool { return rounds.Load() > before || len(done) > 0 })
	}
	swapped.Store(true)
	testenv.Check(t, <-done)
	for _, flow := range flows {
		if receives(flow.foeTo, 5*time.Millisecond) {
			t.Errorf("a packet from %s got through", flow.foeFrom.LocalAddr())
		}
	}
	if got, want := s.dropped()-droppedBefore, rounds.Load()*uint64(len(flows)); got != want {
		t.Errorf("%d are counted as dropped, of %d", got, want)
	}
}

func TestBans(t *testing.T) {
	s := newSite(t)
	s.Must(func() error { return s.wall.Load(setOf(t, "", friends), firewall.Options{Outbound: true}, cable) })
	expectError(t, s.ban("198.51.100.2/32", 0), blocklist.ErrAllowed)
	expectError(t, s.ban("2001:db8::2/128", 0), blocklist.ErrAllowed)
	expectError(t, s.ban("10.1.0.0/16", 0), firewall.ErrPrivate)
	expectError(t, s.ban("198.51.100.3/32", -1), blocklist.ErrInvalid)

	testenv.Check(t, errors.Join(s.ban("::ffff:198.51.100.3/127", time.Hour), s.ban("2001:db8::2/127", 0)))
	s.expect(foes, false, false)
	s.expect(friends+" "+others, true, true)
	s.load("", firewall.Options{}) // with no allowlist
	s.expect(foes+" "+friends, false, true)
	bans := s.status().Bans
	if len(bans) != 2 || bans[0].Network.String() != "198.51.100.2/31" ||
		bans[0].Left <= 0 || bans[0].Left > time.Hour || bans[1].Left != 0 {
		t.Errorf("%v", bans)
	}

	s.Must(func() error { _, err := s.wall.Unban(netip.MustParsePrefix("2001:db8::3/127")); return err })
	s.Must(func() error { _, err := s.wall.Unban(netip.MustParsePrefix("198.51.100.2/31")); return err })
	testenv.Check(t, s.ban("198.51.100.2/31", 50*time.Millisecond))
	time.Sleep(50 * time.Millisecond)
	s.expect(foes, true, true)
	if bans := s.status().Bans; len(bans) != 0 {
		t.Errorf("%v", bans)
	}
}

func TestAFailedLoadChangesNothing(t *testing.T) {
	s := newSite(t)
	s.Run("ip link add taken0 type veth peer name taken1", "")
	modes := map[string]link.XDPAttachFlags{"taken0": link.XDPDriverMode, "taken1": link.XDPGenericMode}
	program := constantProgram(t, ebpf.XDP, ebpf.AttachXDP, 2)
	for name, mode := range modes {
		s.Must(func() error {
			taken, err := net.InterfaceByName(name)
			if err != nil {
				return err
			}
			l, err := link.AttachXDP(link.XDPOptions{Program: program, Interface: taken.Index, Flags: mode})
			if err == nil {
				t.Cleanup(func() { l.Close() })
			}
			return err
		})
	}
	expectError(t, s.tryLoad(foes, firewall.Options{Outbound: true}, "taken0"), firewall.ErrBusy)
	s.expect(foes, true, true)
	s.expectNoPins()

	s.load(foes, firewall.Options{File: "good"})
	expectError(t, s.tryLoad(others, firewall.Options{Outbound: true}, "taken1"), firewall.ErrBusy)
	expectError(t, s.tryLoad(others, firewall.Options{}, "missing0"), fs.ErrNotExist)
	expectError(t, s.tryLoad(others, firewall.Options{Generic: true}), errors.ErrUnsupported)
	loadClosedSet := func() error { return s.wall.Load(new(blocklist.Set), firewall.Options{}, cable) }
	expectError(t, s.Do(loadClosedSet), mmap.ErrClosed)
	s.expect(foes, false, true)
	s.expect(others, true, true)
	if got := s.status().Interfaces; len(got) != 1 || got[0].File != "good" || got[0].Outbound {
		t.Errorf("%+v", got)
	}
}

func TestInterfacesComeAndGo(t *testing.T) {
	s := newSite(t)
	s.Run("ip link add br0.7 type bridge", "") // which has no XDP of its own
	testenv.Check(t, s.tryLoad(foes, firewall.Options{Outbound: true, HostOnly: true}, "br0.7", cable))
	s.Run("ip link set br0.7 name br1", "")
	s.Run("ip link delete "+cable, "")
	got := s.status().Interfaces
	if len(got) != 2 || got[0].Name != "br1" || !got[0].Generic || got[0].Detached || !got[1].Detached {
		t.Errorf("%+v", got)
	}
	s.connect()
	s.Must(func() error { return s.wall.Update(setOf(t, foes, ""), nil, cable) }) // with the old one's options
	s.expect(foes, false, false)
	s.Must(func() error { return s.wall.Unload("br1") })
	s.expect(foes, false, false)
	s.Run("ip link delete "+cable, "")
	s.Must(func() error { return s.wall.Unload(cable) })
	s.expectNoPins()
}

// A card that is handed to a container keeps its link, and guards this host no more.
func TestAnInterfaceMovesAway(t *testing.T) {
	s := newSite(t)
	s.Run("ip link add card0 index 70 type veth peer name card1", "")
	load := func() error { return s.wall.Load(setOf(t, foes, ""), firewall.Options{}, "card0") }
	for _, index := range []string{"71", "72"} { // the first time its index is free over there, and then not
		s.Must(load)
		s.Give("card0", s.peer)
		s.Run("ip link add card0 index "+index+" type veth", "")
		if got := s.status().Interfaces; len(got) != 1 || !got[0].Detached {
			t.Fatalf("%+v", got)
		}
		s.Must(load)
		if got := s.status().Interfaces; len(got) != 1 || got[0].Detached {
			t.Fatalf("%+v", got)
		}
		s.peer.Run("ip -batch -", "link delete card0\nlink add taken"+index+" index "+index+" type bridge\n")
	}
}

// WireGuard and PPP are like TUN in having no Ethernet header.
func TestATunnel(t *testing.T) {
	s := newSite(t)
	var tunnel int
	s.Must(func() (err error) {
		request, _ := unix.NewIfreq("tun0")
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		if tunnel, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0); err != nil {
			return err
		}
		t.Cleanup(func() { unix.Close(tunnel) })
		return unix.IoctlIfreq(tunnel, unix.TUNSETIFF, request)
	})
	s.Run("ip -batch -", "link set tun0 up\naddress add 203.0.113.1/24 dev tun0\n")
	s.Must(func() error {
		return s.wall.Load(setOf(t, "203.0.113.3", ""), firewall.Options{Outbound: true}, "tun0")
	})
	home := netip.MustParseAddr("203.0.113.1")
	for _, far := range addrs("203.0.113.2 203.0.113.3 203.0.113.4") {
		_, err := unix.Write(tunnel, testnet.Frame(far, home)[14:])
		testenv.Check(t, err)
		_, _ = s.Listen(home).WriteToUDPAddrPort([]byte{1}, netip.AddrPortFrom(far, 9))
	}
	testenv.Eventually(t, "the packets", func() bool { return s.dropped() >= 2 })
	if got := s.status().Interfaces[0]; got.In != (firewall.Counts{Passed: 2, Dropped: 1}) || got.Out.Dropped != 1 {
		t.Errorf("%+v", got)
	}
}

func TestSaysWhatIsMissing(t *testing.T) {
	s := newSite(t)
	s.wall.Dir = t.TempDir() + "/pins"
	err := s.tryLoad(foes, firewall.Options{})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "mount -t bpf") {
		t.Error(err)
	}
	err = s.peer.Do(func() error {
		header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
		var had, none [2]unix.CapUserData
		if err := unix.Capget(header, &had[0]); err != nil {
			return err
		}
		none = had
		none[0].Effective = 0 // of this thread alone
		if err := unix.Capset(header, &none[0]); err != nil {
			return err
		}
		_, err := firewall.Firewall{Dir: s.peer.Pins}.Status()
		return errors.Join(err, unix.Capset(header, &had[0]))
	})
	expectError(t, err, fs.ErrPermission)
}
