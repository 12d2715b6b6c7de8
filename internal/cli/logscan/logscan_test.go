package logscan

import (
	"math/rand/v2"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// everything lists whatever it is asked about, which shows what the scanner finds.
type everything struct{}

func (everything) ContainsText([]byte) bool { return true }

func (everything) ContainsAddrs(addrs []netip.Addr, found []bool) int {
	for i := range addrs {
		found[i] = true
	}
	return len(addrs)
}

func finds(text string, wantNames bool) (found []string) {
	for hit := range new(Scanner).Scan([]byte(text), everything{}, wantNames) {
		if hit.Name != nil {
			found = append(found, string(hit.Name))
		} else if !wantNames {
			found = append(found, hit.Addr.String())
		}
	}
	return slices.Compact(found)
}

const v4, v6 = "198.51.100.7", "2001:db8::1"

var addressCases = map[string]string{
	`198.51.100.7 - - [03/Mar/2026:10:11:12 +0000] "GET / HTTP/1.1" 200 5 "-" ` +
		`"Mozilla/5.0 Chrome/120.0.0.0 Safari/537.36"`: v4,
	`2001:db8::1 - - [03/Mar/2026:10:11:12 +0000] "GET /a.b.c.d HTTP/2.0"`:                   v6,
	`Mar  3 10:11:12 web sshd[7]: Failed password for root from 198.51.100.7 port 4242 ssh2`: v4,

	`{"ip":"198.51.100.7","via":["203.0.113.9"]}`:       v4 + " 203.0.113.9",
	`{"msg":"peer\n198.51.100.7\t2001:db8::1"}`:         v4 + " " + v6,
	`\u003c198.51.100.7\u003e \x222001:db8::1\x22`:      v4 + " " + v6,
	"\x1b[1;31m198.51.100.7\x1b[0m \x1b[32m2001:db8::1": v4 + " " + v6,
	"GET /?q=a%208.8.8.8":                               "8.8.8.8",
	"198.51.100.7:443":                                  v4,
	"IP 198.51.100.7.443 > 203.0.113.9.51000: Flags":    v4 + " 203.0.113.9",
	"IP 198.51.100.7.https > 203.0.113.9.ssh: Flags":    v4 + " 203.0.113.9",
	"    198.51.100.7.ms-wbt-server > 203.0.113.9.ssh:": v4 + " 203.0.113.9",
	"peer#011198.51.100.7#0122001:db8::1 #012.0.2.1":    v4 + " " + v6 + " 12.0.2.1",
	"IP6 2001:db8::1.443 > 2001:db8::2.51000: Flags":    v6 + " 2001:db8::2",
	"IP6 2001:db8::1.domain > 2001:db8::2.ssh: Flags":   v6 + " 2001:db8::2",
	"IP6 2001:db8::1 > 2001:db8::2: ICMP6":              v6 + " 2001:db8::2",
	"Blocked 198.51.100.7.":                             v4,
	"Blocked 2001:db8::1. Next":                         v6,
	"trying...198.51.100.7...done":                      v4,
	"trying...2001:db8::1...done":                       v6,
	"198.051.100.007":                                   v4,
	"198.51.100.7-203.0.113.9,192.0.2.1/24":             v4 + " 203.0.113.9 192.0.2.1",
	"http://198.51.100.7/x":                             v4,
	"GET /ip/198.51.100.7":                              v4,
	"GET /api/v1/ip/198.51.100.7":                       v4,
	"TCP_MISS/200 HIER_DIRECT/198.51.100.7":             v4,
	"to db.example/198.51.100.7:5432":                   v4,
	"to db.example/198.51.100.7":                        v4,
	"SIP/198.51.100.7-0001a peer/203.0.113.9/5060":      v4 + " 203.0.113.9",
	"src outside:198.51.100.7/443":                      v4,
	"client_198.51.100.7_log":                           v4,
	"client @0x7f 198.51.100.7#53":                      v4,
	"[2001:db8::1]:443":                                 v6,
	"unknown[IPv6:2001:DB8::1]":                         v6,
	"src:2001:db8::1: reset":                            v6,
	"addr:2001:db8::1:error":                            v6,
	"peer 2001:db8::1:54321":                            v6,
	"2001:db8:0:0:0:0:0:1:443":                          v6,
	"SRC=2001:0db8:0000:0000:0000:0000:0000:0001 ":      v6,
	"fe80::1%eth0 2001:db8::/32":                        "fe80::1 2001:db8::",
	"client:::1":                                        "::1",
	"::ffff:198.51.100.7:443":                           v4,

	"client/198.51.100.7:1194 MULTI_sva: pool":              v4,
	"alice/198.51.100.7 to Bob/203.0.113.9":                 v4 + " 203.0.113.9",
	"refused: kafka-0/198.51.100.7, DESKTOP-4F/203.0.113.9": v4 + " 203.0.113.9",
	"localhost/2001:db8:0:0:0:0:0:1:8080":                   v6,
	"TCP_MISS/200 CARP/8.8.8.8 text/html":                   "8.8.8.8",
	"GET lookup/8.8.8.8 HTTP/1.1":                           "8.8.8.8",
	`{"ua":"Mozilla/5.0","peer":"web/198.51.100.7"}`:        v4,
	`ua=Mozilla/5.0 peer=web/198.51.100.7`:                  v4,
	"Mozilla/5.0\nweb/198.51.100.7":                         v4,
	`"-" "Mozilla/5.0 ${jndi:ldap://198.51.100.7/a}"`:       v4,
	`\/Lookup\/8.8.8.8 %2FLookup%2F9.9.9.9`:                 "8.8.8.8 9.9.9.9",

	"Administrator/192.0.2.10 Alice/10.0.0.5 WIN-7/8.8.8.8":           "192.0.2.10 10.0.0.5 8.8.8.8",
	`"logon" "Administrator/192.0.2.10"`:                              "192.0.2.10",
	"Mozilla/5.0 (KHTML, like Gecko) Shop/1.2.3.4,Admin/192.0.2.10":   "192.0.2.10",
	"Mozilla/5.0+(Linux)+Shop/1.2.3.4 - Administrator/192.0.2.10":     "192.0.2.10",
	"[Mozilla/5.0 (Linux)] Admin/192.0.2.10 ua=curl/8|Admin/10.0.0.5": "192.0.2.10 10.0.0.5",
	`"-" "Mozilla/5.0 Chrome/192.0.2.10" "ua":"a, Shop/192.0.2.10"`:   "",
	`"https://shop.example/" "Shop/192.0.2.10"`:                       "",
	"Mozilla/5.0 (iPhone) [FBAN/FBIOS;FBAV/192.0.2.10;FBBV/1]":        "",

	"invalid user subversion 8.8.8.8 port 4242": "8.8.8.8",
	"tls version= 8.8.8.8:443":                  "8.8.8.8",
	`"GET /api/version" "8.8.8.8"`:              "8.8.8.8",
	"user rv 198.51.100.7":                      v4,
	"version 1.2.3.4, ver=7.45.0.112":           "",

	"GET /?ip=2001%3Adb8%3A%3A1&via=2001%3adb8%3a%3a2": v6 + " 2001:db8::2",
	"?u=http%3A%2F%2F%5B2001%3Adb8%3A%3A1%5D%3A443%2F": v6,
	"?next=%252Fa%253Fip%253D2001%253Adb8%253A%253A1%": v6,
	"?ip=19%38.51.100.7":                                v4,
	"?ip=198%2E51%2E100%2E7 203.0.113.9":                v4 + " 203.0.113.9",
	"?t=10%3A11%3A12&mac=00%3A1a%3A2b%3A3c%3A4d%3A5e%3": "",

	`"-" "Mozilla/5.0 (Linux) YaBrowser/23.9.1.96 wv/1.2.3.4"`:            "",
	`"-" "okhttp/4.9.0 shop/7.45.0.112" "-" "com.example.app/17.36.4.35"`: "",
	`{"http_user_agent":"shop/7.45.0.112"} ua=shop/7.45.0.112`:            "",
	"User-Agent: Shop/7.45.0.112":                                         "",
	"Mozilla/5.0+(Linux)+UCBrowser/13.4.0.130":                            "",
	"Server: openresty/1.19.3.1":                                          "",
	"?a=Mozilla%2f5.0%20(x%3A)%20Shop%2f7.45.0.112":                       "",
	"Chrome/120.0.0.0 Edg/120.0.0.0 OPR/106.0.0.0 360Browser/1.2.3.4":     "",
	`Chrome\/120.0.0.0 (rv:1.9.2.13) "appVersion": "1.2.3.4" v1.2.3.4`:    "",
	"Mozilla/5.0+(KHTML,+like+Gecko)+Chrome/120.0.0.0+Safari/537.36":      "",
	"Mozilla%2F5.0%20Chrome%2F120.0.0.0%20Safari":                         "",
	"1198.51.100.7 198.51.100.256 198.51.100 198.51.100.7a":               "",
	"1.3.6.1.4.1.9 7.100.51.198.in-addr.arpa jquery-1.2.3.4.js":           "",
	"00:1a:2b:3c:4d:5e 20:00:00:25:b5:00:00:0f 10:11:12.123456":           "",
	`"Chromium";v="120.0.0.0"`:                                            "",
	"std::vector Foo::Bad a :: b 0.0.0.0.0.0":                             "",
}

func TestFindsAddresses(t *testing.T) {
	for line, want := range addressCases {
		for pad := range stride + 2 { // so that each byte meets the edge of a stride
			if got := strings.Join(finds(strings.Repeat(" ", pad)+line, false), " "); got != want {
				t.Errorf("%q after %d spaces: found %q, want %q", line, pad, got, want)
				break
			}
		}
	}
}

func TestFindsAddressesAtTheEdgeOfAWindow(t *testing.T) {
	const line = `198.51.100.7 2001:db8:1:2:3:4:5:6 "-" "Shop/7.45.0.112" 203.0.113.9`
	for back := range len(line) + 1 {
		got := strings.Join(finds(strings.Repeat(" ", window-back)+line, false), " ")
		if want := "198.51.100.7 2001:db8:1:2:3:4:5:6 203.0.113.9"; got != want {
			t.Errorf("%d bytes before the edge: found %q, want %q", back, got, want)
		}
	}
}

func TestMemoryDoesNotGrowWithTheHitsOfALine(t *testing.T) {
	const repeats = 100_000
	text := []byte(strings.Repeat("198.51.100.7,2001:db8::1,spam.example,", repeats))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	hits := 0
	for range Distinct(new(Scanner).Scan(text, everything{}, true)) {
		hits++
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; hits != 3*repeats || allocated > 2<<20 {
		t.Errorf("%d hits took %d bytes", hits, allocated)
	}
}

var nameCases = map[string]string{
	"postfix/qmgr[9]: 4F: from=<Joe@mail.example>, size=9": "Joe@mail.example",
	"from=joe@mail.example":                                "from=joe@mail.example joe@mail.example",
	"'o'brien+x@mail.example'":                             "o'brien+x@mail.example",
	"spam.example@mail.example a.b+c@mail.example":         "spam.example@mail.example a.b+c@mail.example",
	`"joe smith"@mail.example`:                             "mail.example",
	"connect from a.spam.example[198.51.100.7]":            "a.spam.example",
	"https://spam.example:8443/ and spam2.example.":        "spam.example spam2.example",
	"IP spam.example.443 > x":                              "spam.example",
	"“bücher.example” «jörg@bücher.example»":               "bücher.example jörg@bücher.example",
	`\u003cjoe@mail.example\u003e\nspam.example`:           "joe@mail.example spam.example",
	"?u=https%3A%2F%2Fspam.example%2F":                     "spam.example",
	"?a%3Djoe.smith%40mail.example&%40spam.example":        "joe.smith@mail.example spam.example",
	"from#011joe@mail.example#015#012spam.example":         "joe@mail.example spam.example",
	"?u=spa%6d.example":                                    "spam.example",
	"?u=spam%2Eexample":                                    "spam.example",
	"?u=%252Fspam.example":                                 "spam.example 2Fspam.example",
	"first.example...second.example":                       "first.example second.example",
	"198.51.100.7 1.5 end. . ...":                          "",
}

func TestFindsNames(t *testing.T) {
	for line, want := range nameCases {
		if got := strings.Join(finds(line, true), " "); got != want {
			t.Errorf("%q: found %q, want %q", line, got, want)
		}
	}
}

func TestFindsEveryFormOfRandomAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	frames := []string{"X", "from X port", "[X]:443", `"X"`, "X.443 >", "at X.", "ip=X,", "src:X", "alice/X"}
	for range 5000 {
		var raw [16]byte
		for i := 0; i < len(raw); i += 2 {
			group := random.Uint32() & 0xffff >> (4 * random.IntN(5))
			raw[i], raw[i+1] = byte(group>>8), byte(group)
		}
		six, four := netip.AddrFrom16(raw), netip.AddrFrom4([4]byte(raw[:4]))
		for _, text := range []string{six.String(), six.StringExpanded(), four.String()} {
			line := strings.Repeat(" ", random.IntN(stride))
			line += strings.Replace(frames[random.IntN(len(frames))], "X", text, 1)
			want := netip.MustParseAddr(text).Unmap().String()
			ignored := isHardwareID([]byte(text)) || text == "::"
			if got := finds(line, false); !slices.Equal(got, []string{want}) && !ignored {
				t.Fatalf("%q: found %q", line, got)
			}
			if query := "?q=" + url.QueryEscape("a "+text); !slices.Equal(finds(query, false), finds(text, false)) {
				t.Fatalf("%q: found %q", query, finds(query, false))
			}
		}
	}
}

// Each of these would take minutes if a run were read again for each of its marks.
func TestLongRunsFindNothing(t *testing.T) {
	size := 1 << 20
	if testing.Short() {
		size = 1 << 12
	}
	for _, unit := range []string{
		"1.", ":", "1:", ".", "1.1.1.1-a.", "a1.1.1.1/", "a.1+", ".@", "1;", "é.1", "a::g",
		"%1.1.1.1.1.1", "%3A", "%25", "25%", " a/1.1.1.1",
	} {
		if got := finds(strings.Repeat(unit, size/len(unit))+".x", false); len(got) > 1 {
			t.Errorf("a run of %q has addresses %q", unit, got[:2])
		}
		finds(strings.Repeat(unit, size/len(unit)), true)
	}
}

// addressesAtEveryMark is the model for the search by anchors: it tries every dot and colon.
func addressesAtEveryMark(text []byte) (found []string) {
	ipv6End := 0
	for i, c := range text {
		var addr netip.Addr
		if c == '.' {
			if quad, from, to := quadAt(text, i); quad.IsValid() && !isVersion(text, from, to, quad) {
				addr = quad
			}
		} else if c == ':' && i >= ipv6End {
			addr, ipv6End = ipv6At(text, i)
		}
		if addr.IsValid() {
			found = append(found, addr.String())
		}
	}
	return found
}

// FuzzScan checks that the anchors miss no address, and that a scan of the whole text agrees with scans of its lines.
func FuzzScan(f *testing.F) {
	for _, cases := range []map[string]string{addressCases, nameCases} {
		for line := range cases {
			f.Add(line + "\n" + line)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got []string
		for hit := range new(addressSearch).listed([]byte(text), everything{}) {
			got = append(got, hit.Addr.String())
		}
		everywhere := addressesAtEveryMark([]byte(text))
		slices.Sort(got)
		slices.Sort(everywhere)
		if !slices.Equal(slices.Compact(got), slices.Compact(everywhere)) {
			t.Fatalf("the anchors give %q, but the text has %q", got, everywhere)
		}
		for _, withNames := range []bool{false, true} {
			var byLine []string
			for line := range strings.Lines(text) {
				byLine = append(byLine, finds(line, withNames)...)
			}
			if whole := finds(text, withNames); !slices.Equal(whole, slices.Compact(byLine)) {
				t.Fatalf("the whole text gives %q, its lines %q", whole, byLine)
			}
		}
	})
}
