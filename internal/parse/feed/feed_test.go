package feed

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// recorder keeps each entry as text.
type recorder []string

func (r *recorder) AddName(name string) error    { *r = append(*r, name); return nil }
func (r *recorder) ExceptName(name string) error { return r.AddName("!" + name) }
func (r *recorder) AddRange(first, last netip.Addr) error {
	span := netipx.IPRangeFrom(first, last)
	if !span.IsValid() {
		return errors.New("the parser let a bad range through")
	} else if first == last {
		return r.AddName(first.String())
	} else if network, ok := span.Prefix(); ok {
		return r.AddName(network.String())
	}
	return r.AddName(span.String())
}

func read(text string, options Options) (string, error) {
	var got recorder
	_, err := Read(strings.NewReader(text), &got, options)
	return strings.Join(got, " "), err
}

// In the cases, <A> and <B> stand for two addresses.
var expand = strings.NewReplacer("<A>", "198.51.100.7", "<B>", "203.0.113.9").Replace

var accepted = []struct{ feed, columns, want string }{
	{"<A>\n<B>", "", "<A> <B>"},
	{"  <A>\t\n\u00a0<B>\u00a0\n\x1a", "", "<A> <B>"},
	{"\ufeff<A>\n\ufeff<B>\n", "", "<A> <B>"},
	{"// a\n! b\n<A>#c\n<B> // d\n", "", "<A> <B>"},
	{"<A> # see <B>, 192.0.2.1\n", "", "<A>"},
	{"<A> - scanner\n<B> host.isp.example 12\n", "", "<A> <B>"},
	{"\"<A>\",\n'<B>',\n", "", "<A> <B>"},
	{"Bad hosts\nabuse.example export of 03.03.2026\n=====\nip\n<A>\nip\n<B>\n", "", "<A> <B>"},
	{"Bad hosts\n<A> # see <B>, 192.0.2.1\n", "", "<A>"},
	{"[2001:db8::]/32 REJECT\n", "", "2001:db8::/32"},
	{"network,prefix\n192.0.2.0,24,\n", "", "192.0.2.0/24"},
	{"# network,prefix\n# Updated daily, do not edit\n192.0.2.0,24\n", "", "192.0.2.0/24"},
	{"ip,n\n<A>,a\n\"ip\",\"n\"\n<B>,b\n", "", "<A> <B>"},
	{`{"src":{"ip":"<A>"},"dst":{"ip":"<B>"}}`, "src.ip", "<A>"},
	{`{"whitelist":{"count":1,"ips":["<B>"]},"blacklist":{"count":1,"ips":["<A>"]}}`, "", "<A>"},
	{`[{"ip":"<A>","a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1},{"IP":"<B>"}]`, "", "<A> <B>"},
	{"ip,note\n<A>,\"pass # the hash\"\n", "", "<A>"},
	{"n,ip\n1,\"<A> # a note\"\n", "", "<A>"},
	{`{"1":{"ip":"<A>"},"2":{"ip":"<B>"}}`, "", "<A> <B>"},
	{`{"eu":{"ips":["<A>"]},"us":{"ips":["<B>"]}}`, "ips", "<A> <B>"},
	{`{"eu":{"ips":["<A>"]},"us":{"ips":["<B>"]}}`, "us.ips", "<B>"},
	{`{"bad":["192.0.2.0/24"],"whitelist":["192.0.2.0/25"]}`, "bad", "192.0.2.128/25"},
	{"define a = { <A> }\ndefine b = { $a, <B> }\ntable inet t {\nset s { elements = { $b } }\n}\n", "s", "<A> <B>"},
	{"0\ta.example\n1\tb.example\n2\tc.example\n3\td.example\n4\te.example\n", "",
		"a.example b.example c.example d.example e.example"},
	{"Ads, May\n0.0.0.0 a.example\n127.0.0.1\t3\n", "", "a.example 127.0.0.1"},
	{"ip,last_access,Firewall Policy,action\n<A>,2026-03-03,default,block\n<B>,2026-03-04,strict,Dropped\n", "",
		"<A> <B>"},
	{"ip,action\n<A>,login_failed\n", "", "<A>"},
	{"ip,action\n<A>,Dropped\n<B>,Passed\n", "", "<A>"},
	{`[{"ip":"<A>","SecurityAction":"block","WAFAction":""},{"ip":"<B>","WAFAction":"drop"}]`, "", "<A> <B>"},
	{`{"US":{"cidr":"<A>"},"DE":{"cidr":"<B>"}}`, "cidr", "<A> <B>"},
	{`[{"range":{"from":"<A>","to":"<B>"}}]`, "from-to", "<A>-<B>"},
	{`[{"ip":"<A>","headers":[{"name":"Host","value":"a.example"}]}]`, "ip", "<A>"},
	{`[{"ip":"<A>"},{"ip":"<B>","rule":{"action":"allow"}}]`, "", "<A>"},
	{"||a.example^\n||STRAẞE.example^\n", "", "a.example straẞe.example"},
	{"$TTL 60\nSTRAẞE.example CNAME .\n", "", "straẞe.example"},
	{"Deny from STRAẞE.example\n", "", "straẞe.example"},
	{"domain,type\na.example,url shortener\nb.example,file hosting\n", "", "a.example b.example"},
	{"ip.src\n<A>\n", "", "<A>"},
	{"! 0.0.0.0 a.example\n||b.example^\n", "", "b.example"},
	{"<A> - <B> , 000 , seen from 192.0.2.1\n", "", "<A>-<B>"},
	{"224.0.0.0/3", "", "224.0.0.0/3"},
	{"<A> / 24\n<A>–<B>\n<A> -<B>\n", "", "198.51.100.0/24 <A>-<B> <A>-<B>"},
	{"2001:db8::1-2001:db8::9\n::ffff:<A>/120\n", "", "2001:db8::1-2001:db8::9 198.51.100.0/24"},
	{"198.51.100.0 netmask 255.255.255.0\n", "", "198.51.100.0/24"},
	{"[2001:db8::1]:443\n", "", "2001:db8::1"},
	{"198.51.100.0 255.255.255.0\n", "", "198.51.100.0/24"},
	{"198.51.100.0 198.51.100.255\n", "", "198.51.100.0/24"},
	{"ads.example, Inc: 2:<A>-<B>\n", "", "<A>-<B>"},
	{"*.a.example\n.zip\n@b.example\n<joe@c.example>\njoe[@]d[.]example\n1-2.example\n", "",
		"a.example zip b.example joe@c.example joe@d.example 1-2.example"},
	{"a.example 12\nb.example # spam\nc.example ; why\n", "", "a.example b.example c.example"},
	{"[Adblock Plus 2.0]\n! Title\n||a.example^\n", "", "a.example"},
	{"255.255.255.255\tbroadcasthost\nff02::1\tip6-allnodes\n127.0.0.1\tlocalhost.localdomain\n0.0.0.0 0.0.0.0\n" +
		"0.0.0.0\ta.example b.example # c.example\n", "", "a.example b.example"},
	{"127.0.0.1\t3\n", "", "127.0.0.1"},
	{"create bad hash:net family inet\nadd bad <A> timeout 5 comment \"nomatch <B>\"\n", "", "<A>"},

	{"sep=;\nExported;03.03.2026\nContact;joe@example.com\n;;\nseen;provider;ip\n;isp.example;<A>\n;;\n3;;<B>\n", "",
		"<A> <B>"},
	{"id,note,ip\n1,\"two\n# lines, <B>\",<A>\nid,note,ip\n2, \"a, b\", <B> # c\n", "", "<A> <B>"},
	{"<A>,\"two\nlines\"\n<B>,c\n", "", "<A> <B>"},
	{"| n | ip |\n|---|---|\n| 1 | <A> |\n", "", "<A>"},
	{"n,ip\n1,<A>", "", "<A>"},
	{"n,source.ip\n1,<A>\n", "", "<A>"},
	{"type,value\nhost,a.example\nip,<A>\n", "", "a.example <A>"},
	{"Name,Domain\nAds,a.example,\nMore,b.example,\n", "", "a.example b.example"},
	{"Ads,a.example,\nMore,b.example,x\n", "", "a.example b.example"},
	{"Name,Email\nJoe Smith,joe@a.example\n", "", "joe@a.example"},
	{"```csv\nName,Email\n<b>Joe</b>,joe@a.example\n```\n", "", "joe@a.example"},
	{"end_ip,start_ip\n<B>,<A>\n", "", "<A>-<B>"},
	{"Start\tEnd\tNetblock\n<A>\t<B>\t24\n", "", "<A>-<B>"},
	{"network,prefix_length\n198.51.100.0,24\n", "", "198.51.100.0/24"},
	{"ip,cidr\n198.51.100.0,/24\n<B>,\n", "", "198.51.100.0/24 <B>"},
	{"from-ip,to-ip\n<A>,<B>\n", "from-ip-to-ip", "<A>-<B>"},
	{"ip,count\n198.51.100.0,24\n", "", "198.51.100.0"},
	{"network,count\n198.51.100.0/24,7\n", "", "198.51.100.0/24"},
	{"src,dst\n<A>,<B>\n", "DST", "<B>"},
	{"src,dst\n<A>,<B>\n,<A>\n", "src dst", "<A> <B> <A>"},
	{"src,dst\n<A>,<B>\n", "src-dst", "<A>-<B>"},
	{"# src,dst\n# more\n<A>,<B>\n", "dst", "<B>"},
	{"<A>,<B>\n", "2", "<B>"},
	{"ip,domain\n<A>,a.example\n", "domain", "a.example"},
	{"2026-03-03 <A> 7\n", "2", "<A>"},
	{"<A>\n<A> - <B>\n<B> ; ref\n", "dst", "<A> <A>-<B> <B>"},

	{`["<A>", "a.example"]`, "", "<A> a.example"},
	{"# note\n{\"ip\":\"<A>\",\"owner\":\"isp.example\"}\n\n{\"ip\":\"<B>\"}\n", "", "<A> <B>"},
	{"{\n \"error\": null,\n \"v4\": [{\"ip_prefix\": \"<A>/32\"}],\n" +
		" \"v6\": [{\"ipv6_prefix\": \"2001:db8::/32\"}]\n}\n", "", "<A> 2001:db8::/32"},
	{"{\n\"ip\":\"<A>\"\n}\n{\n\"ip\":\"<B>\"\n}", "", "<A> <B>"},
	{`{"src":"<A>","dst":"<B>"}`, "dst", "<B>"},
	{`{"Attribute":[{"value":"<A>","to_ids":true},{"value":"<B>","to_ids":false},{"value":"<B>","deleted":true}]}`,
		"value", "<A>"},
	{`{"source":"feeds.example","ips":["<A>"]}`, "", "<A>"},
	{`{"domains":["a.example"],"ips":["<A>"]}`, "domains ips", "a.example <A>"},
	{`[{"ip":"<A>","prefix":24},{"ip":"<B>","netmask":"255.255.255.0"},{"ip":"<B>","count":24}]`, "",
		"198.51.100.0/24 203.0.113.0/24 <B>"},
}

func TestAccepted(t *testing.T) {
	for _, c := range accepted {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			feed := strings.ReplaceAll(expand(c.feed), "\n", ending)
			if got, err := read(feed, Options{Columns: strings.Fields(c.columns)}); err != nil ||
				got != expand(c.want) {
				t.Errorf("%q: got %q, %v; want %q", feed, got, err, expand(c.want))
			}
		}
	}
}

var refused = []struct{ feed, columns, want string }{
	{"# only\n\n", "", "no entries"},
	{`[["<A>", "<B>"]]`, "", "a range or two hosts"},
	{`{"ranges": [["<A>","<B>"]]}`, "", "a range or two hosts"},
	{"Access denied, please write to, help@feed.example\n", "", "choose the column"},
	{"Error\nToo many requests, from, <A>\n", "", "choose the column"},
	{"domain,action\nlocalhost,allow\na.example,block\nb.example,allow\n", "", "could each be the header"},
	{"a.example,x\ndomain,note\nz.example,y\n", "domain", "above the header"},
	{"ip,note,allowed\n<A>,Smith, Inc,yes\n<B>,x,no\n<B>,y,no\n", "", "more cells"},
	{"ip,Action Taken\n<A>,block\n<B>,allow\n", "", `"allow" (1), "block" (1)`},
	{"flow_src,sender\n<A>,<B>\n", "", "could each be the list"},
	{`{"src":{"ip":"<A>"},"dst":{"ip":"<B>"}}`, "", `"src.ip" and "dst.ip"`},
	{`[{"source":{"ip":"<A>"},"event":{"action":"allow"}}]`, "", "only exceptions"},
	{`[{"host1":{"ip":["<A>"]},"host2":{"ip":["<B>"]}}]`, "", "could each be the list"},
	{"define x = { <A> }\ndefine all = { $x }\ndefine bad = { $x, <B> }\n", "bad", "a variable"},
	{"define whitelist = { <A> }\ntable inet t {\nset s { elements = { $whitelist } }\n}\n", "", "a variable"},
	{`[{"ips":["<A>"],"action":"deny"},{"ips":["<B>"],"action":"log"}]`, "", "may block or not"},
	{strings.Repeat("{\"ip\":\"<A>\"}\n", sampleRecords) + `{"cidr":"<B>/32"}`, "", "line 1001"},
	{"add a4 <A>\nadd a6 2001:db8::1\nflush a4\n", "", "takes out"},
	{"add element inet t bad { <A> }\nflush ruleset\n", "", "takes out"},
	{"allow 198.51.1\ndeny <A>;\n", "", "line 1"},
	{"define a = { <A> }\ndefine b = { $a <B> }\n", "", "line 2"},
	{"domain,format\na.example,hosts\nb.example,adblock\n", "", "a type that is not known"},
	{"ip,count\n", "", "no entries"},
	{"network,length\n198.51.100.0,24\n", "", "size of each block"},
	{"start,count\n198.51.100.0,256\n", "", "size of each block"},
	{"429 Too Many Requests\n", "", `no entries: it begins "429`},
	{"Rate limit passed by <A>\n<B>\n", "", "line 1"},
	{"\n<!DOCTYPE html>\n<pre>\n<A>\n", "", "not a list"},
	{`{"error":"slow down","ip":"<A>"}`, "", "not a list"},
	{"1\x009\x008\x00", "", "NUL"},
	{`{"message":"slow down","ip":"<A>"}`, "", "not a list"},
	{`{"status":429,"client":"<A>"}`, "", "not a list"},
	{"198,51,100,7\n<B>\n", "", "line 1"},
	{"3325256711\n<B>\n", "", "line 1"},
	{"Joe <joe@a.example>\nann@a.example\n", "", "line 1"},
	{"ip,mask\n198.51.100.0,24\n<B>,2x\n", "", "line 3"},
	{"ip,IP\n<A>,<B>\n", "ip", "several columns"},
	{"<A>,<B>\n", "0", "the first is 1"},
	{"<A>\nTotal\n", "", "line 2"},
	{"<A>\n3325256711\n", "", "line 2"},
	{"<A>\n0xc6.0x33.0x64.0x07\n", "", "line 2"},
	{"198.51.100\n<A>\n", "", "line 1"},
	{"198.51.100.x\n<A>\n", "", "line 1"},
	{"a\nb\nc\nd\n<A>\n", "", "line 4"},
	{"198.51.100.*\n<A>\n", "", "line 1"},
	{"2001:db8:::1\n<A>\n", "", "line 1"},
	{"a..example\nb.example\n", "", "empty label"},
	{"a.example is bad\nb.example\n", "", "line 1"},
	{"<A>-9\n", "", "range's end"},
	{"<A> - 9\n", "", "range's end"},
	{"<A>-2001:db8::1\n", "", "IPv6 end"},
	{"<A>/255.0.255.0\n", "", "netmask"},
	{"<A>/\n", "", "prefix length"},
	{"<A>/+8\n", "", "prefix length"},
	{"2001:db8::/3", "", "cut short"},
	{"<A>:99999\n", "", "port"},
	{"<A>\n<A>\n<A>\n<A> <B>\n", "", "second entry"},
	{"<A> to <B>\n", "", "ends of ranges"},
	{"<A>\n<A> — <B>\n", "", "second entry"},
	{"198.51.100.0/24\n!<A>\n", "", "exception"},
	{"! <A> # ours\n198.51.100.0/24\n", "", "exception"},
	{"http://<A>/x.exe\n", "", "URL"},
	{"<A> - <B> , 200 , friend\n", "", "only exceptions"},
	{"add bad <A> nomatch\n", "", "only exceptions"},
	{"0.0.0.0 a.example\n192.0.2.5 nas.example\n", "", "real address"},
	{"2026-03-03 <A>\n", "", "choose the column"},
	{"<A>,<B>\n", "", "columns 1 and 2"},
	{"a.example,<A>\n", "", "columns 1 and 2"},
	{"src,dst\n198.51.100.0,198.51.100.255\n", "", `"src" and "dst"`},
	{"src,dst\n<A>,\n<A>,<B>\n", "", `"src" and "dst"`},
	{"src,dst\n<A>,<B>\n", "ip", `no column is named "ip"`},
	{"n,ip\n1,198.51.100.256\n2,<A>\n", "", `line 2: "1,198.51.100.256": column "ip"`},
	{"n,ip\n1,unknown\n2,<A>\n", "", "line 2"},
	{"n,ip\n1,\n2,<A>\n", "", "line 2"},
	{"1,a..example\n2,b.example\n3,c.example\n", "", "line 1"},
	{"n,ip\n1,<A>\n2,\n", "", `column "ip" is empty`},
	{"n,ip,note\n1,<A>,a\n2,<A>,\"open\n3,<B>,b\n", "", "never closed"},
	{"n,ip,note\n1,<A>,a\n2,<A>,\"open\n" + strings.Repeat("3,<B>,b\n", 80_000), "", "not closed"},
	{`{"src":"<A>","dst":"<B>"}`, "", `"src" and "dst"`},
	{`{"domains":["a.example"],"ips":["<A>"]}`, "", `"domains" and "ips"`},
	{"{\"ip\":\"<A>\"}\n{\"email\":\"joe@a.example\"}\n", "", "line 2"},
	{`{"<A>":{"host":"isp.example"}}`, "", "is a key"},
	{`{"mask":"255.255.255.0"}`, "", "no entries"},
	{`{"ip":"<A>"}`, "dst", `under the key "dst"`},
	{"{\"ip\":\"<A>\"}\n{\"ip\":\"198.51.100\"}\n", "", "line 2"},
	{"{\"ip\":\"<A>\"}\n{\"ip\":7}\n", "", "line 2"},
	{"{\"ip\":\"<A>\"}\n{\"ip\":\"198.5", "", "line 2"},
	{strings.Repeat("{\"ip\":\"<A>\"}\n", sampleRecords) + `{"net":"<B>"}`, "", "line 1001"},
	{"[\n\"<A>\",\n\"oops\"\n]", "", "line 3"},
	{"[\n\"<A>\",\n", "", "cut short"},
	{strings.Repeat("[", 100) + strings.Repeat("]", 100), "", "nested"},
	{"<A>\n" + strings.Repeat("x", lines.MaxLine+3), "", "line 2: the line is longer"},
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		got, err := read(expand(c.feed), Options{Columns: strings.Fields(c.columns)})
		if err == nil || !strings.Contains(err.Error(), expand(c.want)) {
			t.Errorf("%.90q: got %.90q, %v; want an error with %q", expand(c.feed), got, err, c.want)
		}
	}
}

func TestSkipsExactlyTheBadLines(t *testing.T) {
	for _, form := range []string{"%s", "%s ; ref", "7,%s", `{"ip":"%s"}`, "add bad %s"} {
		var feed strings.Builder
		var want []string
		var bad, skipped []int64
		for line := int64(1); line < 6000; line++ { // past the sample and the first buffer
			addr := fmt.Sprintf("198.51.%d.%d", line/256, line%256)
			if line%97 == 1 {
				addr, bad = addr+"/33", append(bad, line)
			} else {
				want = append(want, addr)
			}
			fmt.Fprintf(&feed, form+"\r\n", addr)
		}
		var got recorder
		skip := func(e *LineError) { skipped = append(skipped, e.Line) }
		report, err := Read(iotest.HalfReader(strings.NewReader(feed.String())), &got, Options{Skip: skip})
		if err != nil || !slices.Equal(got, want) || !slices.Equal(skipped, bad) ||
			report.Entries != uint64(len(want)) {
			t.Errorf("%s: %v, %d entries of %d, skipped lines %v", form, err, len(got), len(want), skipped)
		}
	}
}

func TestSkippingDoesNotSaveAFailedDownload(t *testing.T) {
	for _, feed := range []string{"", "198.51.100\n", "<html>\n198.51.100.7\n", "[\n\"198.51.100.7\",\n",
		"198.51.100.7,203.0.113.9\n"} {
		if got, err := read(feed, Options{Skip: func(*LineError) {}}); err == nil {
			t.Errorf("%q gave %q", feed, got)
		}
	}
}

func TestFailedReadIsReported(t *testing.T) {
	for _, lines := range []int{1, 10_000} {
		cut := io.MultiReader(strings.NewReader(strings.Repeat("198.51.100.7\n", lines)+"198.5"),
			iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := Read(cut, new(recorder), Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d lines: %v", lines, err)
		}
	}
}

// FuzzRead demands that skipping bad lines changes nothing in a feed that has
// none, and that what was read, written one entry a line, reads the same.
func FuzzRead(f *testing.F) {
	for _, c := range slices.Concat(accepted, refused) {
		if len(c.feed) < 1000 {
			f.Add(expand(c.feed), c.columns)
		}
	}
	f.Fuzz(func(t *testing.T, feed, columns string) {
		var strict recorder
		_, strictErr := Read(strings.NewReader(feed), &strict, Options{Columns: strings.Fields(columns)})
		skips := 0
		lenient, err := read(feed, Options{Columns: strings.Fields(columns), Skip: func(*LineError) { skips++ }})
		if err != nil && strings.Contains(err.Error(), "let a bad range through") {
			t.Fatal(err)
		}
		isClean := err == nil && skips == 0
		if (strictErr == nil) != isClean || isClean && lenient != strings.Join(strict, " ") {
			t.Fatalf("strictly %q, %v; leniently %q, %v, %d skipped", strict, strictErr, lenient, err, skips)
		}
		for _, text := range strict {
			checkReadsBack(t, text)
		}
	})
}

func checkReadsBack(t *testing.T, text string) {
	if kindOf(text) != address || strings.Contains(text, "::ffff:") {
		return
	}
	if again, err := read(text, Options{}); again != text {
		t.Fatalf("%q reads back as %q, %v", text, again, err)
	}
}
