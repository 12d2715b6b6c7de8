package blocklist_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestWhatANameCovers(t *testing.T) {
	set := setOf(t, "Spam.Example. Joe@mail.example bücher.example xn--fa-hia.example _dmarc.a-.example zip "+
		"JÖRG@mail.example",
		"good.spam.example ann@spam.example")
	expect(t, set, true,
		`spam.example SPAM.EXAMPLE. a.b.spam.example joe@SPAM.example "a@b"@spam.example ann@x.spam.example
		JOE@mail.example. xn--bcher-kva.example BÜCHER.example x@www.bücher.example faß.example ｓｐａｍ。example。
		_dmarc.a-.example archive.zip jörg@mail.example ..spam.example xn--.ü.spam.example`+
			" \xff.spam.example bu\u0308cher.example sp\u00adam.example "+
			strings.Repeat("A.", 5000)+"spam.example "+strings.Repeat("ü", 5000)+".spam.example "+
			strings.Repeat("ü", 5000)+"@spam.example s"+strings.Repeat("\u00ad", 5000)+"pam.example")
	expect(t, set, false,
		`notspam.example example spam.example.org spam.example@other.example ann@mail.example mail.example
		x.joe@mail.example joe@x.mail.example bucher.example fass.example
		good.spam.example a@b.good.spam.example ANN@spam.example . @`)
	if set.ContainsName("") {
		t.Error("the empty name is listed")
	}
}

func TestTheAllowlistWinsOverNarrowerEntries(t *testing.T) {
	set := setOf(t, "ads.site.example joe@site.example other.example", "site.example")
	expect(t, set, false, "ads.site.example joe@site.example")
	if info := set.Info(); info.Entries != 3 || info.Domains != 1 || info.Mailboxes != 0 ||
		info.Allowlist.Domains != 1 {
		t.Errorf("info: %+v", info)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	list := blocklist.NewBuilder().List("list")
	for name, reason := range map[string]string{
		"": "empty label", "a..example": "empty label", "joe@": "empty label", "@a.example": "before the @",
		"a b@a.example": "' '", "a@b@a.example": "'@'", "*.example": "'*'", "a.example/path": "'/'",
		"198.51.100":   "number",
		"\xff.example": "UTF-8", "a\u0378.example": "international",
		strings.Repeat("a", 64) + ".example": "more than 63",
		strings.Repeat("a.", 126) + "ab":     "too long", strings.Repeat("a", 250) + "@a.example": "too long",
		strings.Repeat("ü", 1<<19): "too long",
	} {
		if err := list.AddName(name); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%.80q: %v; want %q", name, err, reason)
		}
	}
	testenv.Check(t, list.AddName(strings.Repeat("a.", 126)+"a."))
}

func randomName(r *rand.Rand) string {
	name := fmt.Sprint("d", r.IntN(40), ".example")
	for range r.IntN(3) {
		name = fmt.Sprint(r.IntN(4), ".", name)
	}
	if r.IntN(2) == 0 {
		name = fmt.Sprint("d", r.IntN(3), "@", name)
	}
	return name
}

// covered is the model of a list of names.
func covered(entries []string, name string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		return entry == name || !strings.Contains(entry, "@") &&
			(strings.HasSuffix(name, "."+entry) || strings.HasSuffix(name, "@"+entry))
	})
}

func TestRandomNamesAgreeWithAModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		b := blocklist.NewBuilder()
		entries := map[string][]string{}
		for i, list := range []*blocklist.List{b.Allowlist(), b.List("1"), b.List("2"), b.List("3")} {
			for range r.IntN(80) {
				entries[fmt.Sprint(i)] = append(entries[fmt.Sprint(i)], randomName(r))
			}
			fill(t, list, strings.Join(entries[fmt.Sprint(i)], " "))
		}
		set := built(t, b)
		probes, found := make([]string, 500), make([]bool, 500)
		for i := range probes {
			probes[i] = randomName(r)
		}
		set.ContainsNames(probes, found)
		for i, probe := range probes {
			want := slices.DeleteFunc([]string{"1", "2", "3"}, func(list string) bool {
				return !covered(entries[list], probe) || covered(entries["0"], probe)
			})
			got := set.NameLists(probe)
			if !slices.Equal(got, want) || found[i] != (len(want) > 0) || set.ContainsName(probe) != found[i] {
				t.Fatalf("%s: on %v, found %v; want %v", probe, got, found[i], want)
			}
		}
		all := slices.Concat(entries["1"], entries["2"], entries["3"])
		all = slices.DeleteFunc(all, func(e string) bool { return covered(entries["0"], e) })
		slices.Sort(all)
		if info, want := set.Info(), len(slices.Compact(all)); int(info.Domains+info.Mailboxes) != want {
			t.Fatalf("%d domains and %d mailboxes; want %d in all", info.Domains, info.Mailboxes, want)
		}
	}
}

func TestTextIsAnAddressOrAName(t *testing.T) {
	set := setOf(t, "198.51.100.10 2001:db8::1 spam.example", "")
	for text, want := range map[string]bool{
		" 198.51.100.10\r": true, "198.051.100.010": true, "198.51.100.10:443": true, "[2001:db8::1]:443": true,
		"spam.example:25": true, "": false, "198.51.100.012": false, "2001:db8::1:443": false, "198.51.100.10.1": false,
	} {
		if got := set.ContainsText([]byte(text)); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	owned := setOf(t, "198.51.100.7 2001:db8::1 2001:db9::/32 spam.example", "good.spam.example")
	addrs := []netip.Addr{ip("198.51.100.7"), ip("192.0.2.1"), ip("2001:db8::1"), ip("2001:db9::1"), ip("::1")}
	names := []string{"Joe@WWW.spam.example.", "good.spam.example", "other.example"}
	texts := [][]byte{[]byte("198.51.100.7"), []byte("2001:db8::1"), []byte("A.spam.example:25"), []byte("1.2.3")}
	found := make([]bool, len(addrs))
	for _, set := range []*blocklist.Set{owned, opened(t, saved(t, owned), alwaysMap)} {
		testenv.Check(t, set.Ban(ip("192.0.2.1")))
		if n := testing.AllocsPerRun(100, func() {
			set.ContainsAddrs(addrs, found)
			set.ContainsNames(names, found)
			for _, addr := range addrs {
				set.ContainsAddr(addr)
			}
			for _, name := range names {
				set.ContainsName(name)
			}
			for _, text := range texts {
				set.ContainsText(text)
			}
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func FuzzAddName(f *testing.F) {
	for _, seed := range []string{"Spam.Example.", "Jö@bücher.example", "xn--a.ü", `"a b"@c.d`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		b := blocklist.NewBuilder()
		fill(t, b.List("list"), "listed.example")
		taken := b.List("list").AddName(name) == nil
		set := built(t, b)
		if listed := set.ContainsName(name); taken && !listed {
			t.Errorf("%q was added and is not listed", name)
		}
		if !set.ContainsName(name + ".listed.example") {
			t.Errorf("%q hides the listed domain after it", name)
		}
	})
}
