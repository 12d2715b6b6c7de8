package blocklist_test

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testlists"
)

// compareWithNetipx checks verdicts, list names and totals, at and beside both
// edges of every range.
func compareWithNetipx(t *testing.T, lists [][]netipx.IPRange, allowed []netipx.IPRange) {
	t.Helper()
	b := blocklist.NewBuilder()
	var probes []netip.Addr
	add := func(list *blocklist.List, ranges []netipx.IPRange) {
		for _, r := range ranges {
			if prefix, ok := r.Prefix(); ok {
				testenv.Check(t, list.AddPrefix(prefix))
			} else {
				testenv.Check(t, list.AddRange(r.From(), r.To()))
			}
			probes = append(probes, r.From().Prev(), r.From(), r.To(), r.To().Next())
		}
	}
	add(b.Allowlist(), allowed)
	var models []*netipx.IPSet
	for i, ranges := range lists {
		add(b.List(fmt.Sprint(i)), ranges)
		models = append(models, modelOf(t, ranges, allowed))
	}
	set, union := built(t, b), modelOf(t, slices.Concat(lists...), allowed)

	info := set.Info()
	compareTotals(t, info.Coverage, union)
	for i, model := range models {
		compareTotals(t, info.Lists[i].Coverage, model)
	}
	found := make([]bool, len(probes))
	uncounted := set.ContainsAddrs(probes, found)
	for i, addr := range probes {
		want := union.Contains(addr.Unmap())
		if got := set.ContainsAddr(addr); got != want || found[i] != want {
			t.Fatalf("%s: single %v, batch %v, netipx %v", addr, got, found[i], want)
		}
		if want {
			uncounted--
		}
		wantLists := listsHolding(addr, models)
		if got := set.AddrLists(addr); !slices.Equal(got, wantLists) {
			t.Fatalf("%s is on %v; netipx says %v", addr, got, wantLists)
		}
	}
	if uncounted != 0 {
		t.Errorf("the batch's count is off by %d", uncounted)
	}
}

// listsHolding names the models that hold addr, each by its number.
func listsHolding(addr netip.Addr, models []*netipx.IPSet) (lists []string) {
	for i, model := range models {
		if model.Contains(addr.Unmap()) {
			lists = append(lists, fmt.Sprint(i))
		}
	}
	return lists
}

func modelOf(t *testing.T, listed, allowed []netipx.IPRange) *netipx.IPSet {
	var b netipx.IPSetBuilder
	for _, r := range listed {
		b.AddRange(r)
	}
	for _, r := range allowed {
		b.RemoveRange(r)
	}
	set, err := b.IPSet()
	testenv.Check(t, err)
	return set
}

func compareTotals(t *testing.T, got blocklist.Coverage, model *netipx.IPSet) {
	t.Helper()
	totals := map[bool]*big.Int{true: {}, false: {}}
	for _, r := range model.Ranges() {
		total := totals[r.From().Is4()]
		total.Add(total, new(big.Int).SetBytes(r.To().AsSlice()))
		total.Sub(total, new(big.Int).SetBytes(r.From().AsSlice()))
		total.Add(total, big.NewInt(1))
	}
	if got.IPv4Addresses != totals[true].Uint64() || got.IPv6Addresses.Cmp(totals[false]) != 0 {
		t.Fatalf("coverage %+v; netipx has %s and %s", got, totals[true], totals[false])
	}
}

// randomRanges crowds ranges around a few centres at every scale, the ends of
// the address space among them, so that they nest, touch and deepen the trie.
func randomRanges(r *rand.Rand, centres [][16]byte, n int) (ranges []netipx.IPRange) {
	for range n {
		centre, size := centres[r.IntN(len(centres))], 4+12*r.IntN(2)
		near := func(bits int) netip.Addr {
			b := slices.Clone(centre[:size])
			for i := size - 1; bits > 0; i, bits = i-1, bits-8 {
				b[i] ^= byte(r.Uint32()) >> max(0, 8-bits)
			}
			copy(centre[:], b)
			addr, _ := netip.AddrFromSlice(b)
			return addr
		}
		spread := r.IntN(size*8 + 1)
		from := near(spread)
		width := r.IntN(spread+1) * r.IntN(3) / 2
		next := netipx.RangeOfPrefix(netip.PrefixFrom(from, size*8-width).Masked())
		if r.IntN(2) == 0 {
			to := near(width)
			if next = netipx.IPRangeFrom(from, to); to.Less(from) {
				next = netipx.IPRangeFrom(to, from)
			}
		}
		if !next.From().Is4In6() {
			ranges = append(ranges, next)
		}
	}
	return ranges
}

func TestRandomSetsAgreeWithNetipx(t *testing.T) {
	rounds := 150
	if testing.Short() {
		rounds = 15
	}
	for seed := range uint64(rounds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			centres := make([][16]byte, 3+r.IntN(200))
			centres[1] = ip("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff").As16()
			for i := 2; i < len(centres); i++ {
				binary.BigEndian.PutUint64(centres[i][:], r.Uint64())
				binary.BigEndian.PutUint64(centres[i][8:], r.Uint64())
			}
			lists := make([][]netipx.IPRange, r.IntN(5))
			for i := range lists {
				lists[i] = randomRanges(r, centres, r.IntN(1<<r.IntN(11)))
			}
			compareWithNetipx(t, lists, randomRanges(r, centres, r.IntN(1<<r.IntN(8))))
		})
	}
}

func TestCrowdedNetworksAgreeWithNetipx(t *testing.T) {
	var pairs []netipx.IPRange
	for _, start := range []string{"2001:db8::", "2001:db8:0:1:ffff:ffff:ffff:ff00", "198.51.100.0"} {
		for addr, i := ip(start), 0; i < 1000; addr, i = addr.Next().Next().Next(), i+1 {
			pairs = append(pairs, netipx.IPRangeFrom(addr, addr.Next()))
		}
	}
	compareWithNetipx(t, [][]netipx.IPRange{pairs}, nil)
}

func TestRealListsAgreeWithNetipx(t *testing.T) {
	testenv.SkipIfShort(t)
	var lists [][]netipx.IPRange
	for _, name := range slices.Concat(testlists.IPv4, testlists.IPv6) {
		var ranges []netipx.IPRange
		for _, prefix := range testlists.Prefixes(t, name) {
			ranges = append(ranges, netipx.RangeOfPrefix(prefix))
		}
		if len(ranges) < 20 {
			t.Fatalf("%s gave only %d entries", name, len(ranges))
		}
		lists = append(lists, ranges)
		compareWithNetipx(t, [][]netipx.IPRange{ranges}, nil)
	}
	compareWithNetipx(t, lists, nil)
	compareWithNetipx(t, lists[1:], lists[0])
}

func TestMappedAddressesAreIPv4(t *testing.T) {
	set := setOf(t, "::/0 ::ffff:0:0/96 ::ffff:198.51.100.7 ::ffff:192.0.2.0/120 203.0.113.9", "::ffff:192.0.2.1")
	expect(t, set, true, "198.51.100.7 192.0.2.255 ::ffff:203.0.113.9 ::ffff:203.0.113.9%eth0 :: fe80::1%eth0")
	expect(t, set, false, "198.51.100.8 ::ffff:198.51.100.8 192.0.2.1 0.0.0.0")
	if got, want := set.Info().IPv6Addresses, new(big.Int).Lsh(big.NewInt(1), 128); got.Cmp(want) != 0 {
		t.Errorf("::/0 holds %s addresses", got)
	}
	set = setOf(t, "0.0.0.0/0 fe80::1%eth0", "::/8")
	expect(t, set, true, "0.0.0.0 255.255.255.255 ::ffff:0.0.0.1 fe80::1 fe80::1%eth1")
	expect(t, set, false, "::1 ::198.51.100.7")
}

func TestTheZeroAddrIsNeverListed(t *testing.T) {
	set := setOf(t, "0.0.0.0/0 ::/0", "")
	testenv.Check(t, set.Ban(ip("::")))
	if set.ContainsAddr(netip.Addr{}) || set.ContainsAddrs(make([]netip.Addr, 1), make([]bool, 1)) != 0 ||
		set.AddrLists(netip.Addr{}) != nil || set.Ban(netip.Addr{}) == nil || set.Unban(netip.Addr{}) {
		t.Error("the zero Addr was taken for an address")
	}
}

func TestBadRangesAreRefused(t *testing.T) {
	b := blocklist.NewBuilder()
	list := b.List("list")
	for i, err := range []error{
		list.AddAddr(netip.Addr{}),
		list.AddPrefix(netip.PrefixFrom(ip("198.51.100.0"), 33)),
		list.AddRange(ip("198.51.100.9"), ip("198.51.100.1")),
		list.AddRange(ip("2001:db8::9"), ip("2001:db8::1")),
		list.AddRange(ip("198.51.100.9"), ip("2001:db8::1")),
		list.AddRange(ip("::1"), ip("198.51.100.9")),
	} {
		if err == nil {
			t.Errorf("entry %d was taken", i)
		}
	}
	if n := built(t, b).Info().Entries; n != 0 {
		t.Errorf("%d entries were counted", n)
	}
}

func TestABuilderCanBuildAgain(t *testing.T) {
	b := blocklist.NewBuilder()
	fill(t, b.List("a"), "198.51.100.0/24 2001:db8::/32 a.example")
	first := built(t, b)
	fill(t, b.List("a"), "192.0.2.1 2001:db9::1")
	fill(t, b.List("b"), "b.example")
	fill(t, b.Allowlist(), "198.51.100.7 2001:db8::7 x.a.example")
	second := built(t, b)
	expect(t, first, true, "198.51.100.7 2001:db8::7 x.a.example")
	expect(t, first, false, "192.0.2.1 2001:db9::1 b.example")
	expect(t, second, true, "198.51.100.8 2001:db8::8 a.example 192.0.2.1 2001:db9::1 b.example")
	expect(t, second, false, "198.51.100.7 2001:db8::7 x.a.example")
}

func TestTheLimitOnLists(t *testing.T) {
	b := blocklist.NewBuilder()
	for i := range 4096 {
		fill(t, b.List(fmt.Sprint(i)), "198.51.100.7 a.example")
	}
	set := opened(t, saved(t, built(t, b)))
	if addr, name := set.AddrLists(ip("198.51.100.7")), set.NameLists("a.example"); len(addr) != 4096 ||
		!slices.Equal(addr, name) {
		t.Errorf("%d lists hold the address and %d the name", len(addr), len(name))
	}
	b.List("one more")
	if _, err := b.Build(); err == nil {
		t.Error("4097 lists were built")
	}
}

// So many lone hosts get a filter, and so many IPv6 networks outgrow the trie.
func TestLargeSetsAgreeWithNetipx(t *testing.T) {
	testenv.SkipIfShort(t)
	r := rand.New(rand.NewPCG(3, 4))
	var ranges []netipx.IPRange
	for i := range 600_000 {
		var b [16]byte
		binary.BigEndian.PutUint64(b[:], r.Uint64())
		prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte(b[:])), 32)
		if i%20 == 0 {
			prefix = netip.PrefixFrom(netip.AddrFrom16(b), 30+r.IntN(99))
		} else if i%1000 == 1 {
			prefix = netip.PrefixFrom(prefix.Addr(), 16+r.IntN(16))
		}
		ranges = append(ranges, netipx.RangeOfPrefix(prefix))
	}
	compareWithNetipx(t, [][]netipx.IPRange{ranges}, ranges[:100])
}
