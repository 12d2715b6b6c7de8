package blocklist_test

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func TestBanAndUnban(t *testing.T) {
	set := setOf(t, "198.51.100.7", "192.0.2.0/24 2001:db8::9")
	for _, addr := range []string{"::ffff:203.0.113.1", "fe80::1%eth0", "198.51.100.7", "198.51.100.7"} {
		testenv.Check(t, set.Ban(ip(addr)))
	}
	for _, addr := range []string{"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::9"} {
		if err := set.Ban(ip(addr)); !errors.Is(err, blocklist.ErrAllowed) {
			t.Errorf("a ban of %s: %v", addr, err)
		}
	}
	for _, set := range []*blocklist.Set{opened(t, saved(t, set)), set} {
		expect(t, set, true, "203.0.113.1 fe80::1")
		expect(t, set, false, "203.0.113.2 192.0.2.1 2001:db8::9")
		if got := set.AddrLists(ip("198.51.100.7")); !slices.Equal(got, []string{"list", blocklist.Banned}) ||
			set.Info().Bans != 3 {
			t.Errorf("lists %v, %d bans", got, set.Info().Bans)
		}
		if !set.Unban(ip("203.0.113.1")) || set.Unban(ip("203.0.113.1")) || !set.Unban(ip("198.51.100.7")) {
			t.Error("Unban misreported")
		}
		expect(t, set, false, "203.0.113.1")
		expect(t, set, true, "198.51.100.7 fe80::1")
	}
}

func TestBansOutliveAFollowedFile(t *testing.T) {
	first := setOf(t, "198.51.100.1", "")
	testenv.Check(t, first.Ban(ip("198.51.100.2")))
	path := saved(t, first)
	follower, err := mmap.Follow(path, blocklist.Open)
	testenv.Check(t, err)
	defer follower.Close()
	stale := follower.Current()
	testenv.Check(t, errors.Join(stale.Ban(ip("203.0.113.1")), stale.Ban(ip("203.0.113.2"))))
	replace := func(listed, allowed string) {
		testenv.Check(t, mmap.Save(path, setOf(t, listed, allowed)))
		testenv.Check(t, follower.Reload())
	}

	replace("198.51.100.3", "203.0.113.2")
	testenv.Check(t, stale.Ban(ip("203.0.113.3"))) // as a ban does that races with the reload
	expect(t, follower.Current(), true, "198.51.100.3 203.0.113.1 203.0.113.3")
	expect(t, follower.Current(), false, "198.51.100.1 198.51.100.2 203.0.113.2")

	replace("198.51.100.3", "")
	expect(t, follower.Current(), true, "203.0.113.1 203.0.113.2 203.0.113.3")
}

func TestInheritKeepsTheBansOfBoth(t *testing.T) {
	old, next := setOf(t, "", ""), setOf(t, "", "")
	testenv.Check(t, errors.Join(old.Ban(ip("192.0.2.1")), next.Ban(ip("192.0.2.2"))))
	next.Inherit(old)
	expect(t, next, true, "192.0.2.1 192.0.2.2")
}

func TestBansWhileLookupsRun(t *testing.T) {
	const bans = 5000
	set := setOf(t, "", "")
	nth := func(net byte, i int32) netip.Addr { return netip.AddrFrom4([4]byte{10, net, byte(i >> 8), byte(i)}) }
	var banned atomic.Int32
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := int32(0); banned.Load() < bans; i++ {
			if n := banned.Load(); n > 0 && !set.ContainsAddr(nth(0, i%n)) || set.ContainsAddr(nth(2, i)) {
				t.Errorf("a wrong verdict after %d bans", n)
				return
			}
		}
	})
	wg.Go(func() {
		for i := range int32(bans) {
			if set.Ban(nth(1, i)) != nil || !set.Unban(nth(1, i)) {
				t.Errorf("ban %d was lost", i)
			}
		}
	})
	for i := range int32(bans) {
		if err := set.Ban(nth(0, i)); err != nil {
			t.Error(err)
		}
		banned.Add(1)
	}
	wg.Wait()
	if got := set.Info().Bans; got != bans {
		t.Errorf("%d bans are left", got)
	}
}

// Enough bans come and go for the table to be rebuilt both ways.
func TestManyBansAgreeWithAMap(t *testing.T) {
	set, model, r := setOf(t, "", ""), map[netip.Addr]bool{}, rand.New(rand.NewPCG(1, 2))
	addrs := make([]netip.Addr, 3000)
	for i := range addrs {
		if addrs[i] = netip.AddrFrom4([4]byte{10, byte(i), 0, byte(i >> 8)}); i >= 2000 {
			addrs[i] = netip.AddrFrom16([16]byte{0: 0x20, 6: byte(i >> 8), 7: byte(i), 15: 1})
		}
	}
	for _, percent := range []int{1, 90, 10, 50, 0} {
		for _, addr := range addrs {
			if model[addr] = r.IntN(100) < percent; model[addr] {
				testenv.Check(t, set.Ban(addr))
			} else {
				set.Unban(addr)
			}
		}
		for _, set := range []*blocklist.Set{set, opened(t, saved(t, set))} {
			found := make([]bool, len(addrs))
			set.ContainsAddrs(addrs, found)
			for i, addr := range addrs {
				if single := set.ContainsAddr(addr); single != model[addr] || found[i] != single {
					t.Fatalf("%s: banned %v, found %v alone and %v in a batch", addr, model[addr], single, found[i])
				}
			}
		}
	}
}
