package blocklist_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestPrefixesAgreeWithNetipx(t *testing.T) {
	bases := []netip.Addr{ip("0.0.0.0"), ip("255.255.255.0"), ip("::"), ip("2001:db8::"),
		ip("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ff00")}
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		random := func() netip.Prefix {
			b := bases[r.IntN(len(bases))].AsSlice()
			b[len(b)-1] = byte(r.IntN(32) - 16)
			addr, _ := netip.AddrFromSlice(b)
			return netip.PrefixFrom(addr, addr.BitLen()-r.IntN(2)*r.IntN(4)).Masked()
		}
		var model, allowed netipx.IPSetBuilder
		b := blocklist.NewBuilder()
		for range r.IntN(80) {
			prefix := random()
			model.AddPrefix(prefix)
			testenv.Check(t, b.List(fmt.Sprint(r.IntN(3))).AddPrefix(prefix))
		}
		for range r.IntN(8) {
			prefix := random()
			allowed.AddPrefix(prefix)
			testenv.Check(t, b.Allowlist().AddPrefix(prefix))
		}
		set, earlier := built(t, b), setOf(t, "", "")
		for range r.IntN(20) {
			addr := random().Addr()
			model.Add(addr)
			testenv.Check(t, earlier.Ban(addr))
		}
		set.Inherit(earlier)
		holes, _ := allowed.IPSet()
		model.RemoveSet(holes)
		want, _ := model.IPSet()
		if got := slices.Collect(set.Prefixes()); !slices.Equal(got, want.Prefixes()) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want.Prefixes())
		}
		for range set.Prefixes() {
			break // going on would panic
		}
	}
}

func TestPrefixesNeverReadBackAsIPv4(t *testing.T) {
	b := blocklist.NewBuilder()
	testenv.Check(t, b.List("list").AddRange(ip("::fffe:ffff:ffff"), ip("::ffff:198.51.100.7")))
	if got := fmt.Sprint(slices.Collect(built(t, b).Prefixes())); got != "[::fffe:ffff:ffff/128]" {
		t.Error(got)
	}
}

func TestNamesAndExceptions(t *testing.T) {
	b := blocklist.NewBuilder()
	fill(t, b.List("one"), "spam.example mx.spam.example joe@spam.example Bücher.example ours.example")
	fill(t, b.List("two"), "spam.example Ann@mail.example")
	fill(t, b.Allowlist(), "ours.example good.spam.example www.good.spam.example boss@spam.example")
	set := built(t, b)
	got := fmt.Sprint(slices.Collect(set.Names()), slices.Collect(set.Exceptions()))
	if got != "[ann@mail.example spam.example xn--bcher-kva.example] [boss@spam.example good.spam.example]" {
		t.Error(got)
	}
}

func TestIteratorsEndWhenTheSetIsClosed(t *testing.T) {
	set := setOf(t, "192.0.2.1 192.0.2.3 192.0.2.5 spam.example", "")
	seen := 0
	for range set.Prefixes() {
		seen++
		set.Close()
	}
	if names := slices.Collect(set.Names()); seen != 1 || names != nil {
		t.Errorf("%d networks, and the names %q", seen, names)
	}
}

func TestOverlaps(t *testing.T) {
	list := blocklist.NewBuilder().List("list")
	fill(t, list, "198.51.100.64/26 2001:db8::7")
	for text, want := range map[string]bool{
		"198.51.100.0/24": true, "198.51.100.127/32": true, "::ffff:198.51.100.64/127": true, "2001:db8::/32": true,
		"198.51.100.0/26": false, "198.51.100.128/25": false, "2001:db8::8/125": false,
	} {
		if list.Overlaps(netip.MustParsePrefix(text)) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
