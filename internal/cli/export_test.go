package cli

import (
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testlists"
	"github.com/bloomline/bloomline/mmap"
)

func expectRoundTrips(t *testing.T, path string) {
	t.Helper()
	want, err := blocklist.Open(path)
	testenv.Check(t, err)
	defer want.Close()
	for _, format := range []string{"plain", "nft", "ipset"} {
		if format != "plain" && len(slices.Collect(want.Prefixes())) == 0 {
			continue
		}
		again := filterPath(t)
		exported := succeed(t, "", "export", "--drop-private", "--format", format, path)
		succeed(t, exported, "compile", "--force", "-o", again)
		got, err := blocklist.Open(again)
		testenv.Check(t, err)
		defer got.Close()
		if !slices.Equal(slices.Collect(got.Prefixes()), slices.Collect(want.Prefixes())) {
			t.Errorf("%s: the networks differ", format)
		}
		names := slices.Collect(got.Names())
		if format == "plain" && !slices.Equal(names, slices.Collect(want.Names())) {
			t.Errorf("the names are now %.300q", names)
		}
	}
}

func TestCompilingAnExportGivesTheSameSet(t *testing.T) {
	for _, entries := range []string{
		"0.0.0.0/0 ::/0", "::/128",
		"0.0.0.0/32 127.0.0.1/32 255.255.255.255/32 ::1/128 ::ffff:0:0/96",
		"2001:db8::/32 spam.example",
		"com", "localhost", "localhost.localdomain 198.51.100.7/32",
		"_dmarc.example -odd.example 7.100.51.198.in-addr.arpa 1.2.3.4.example bücher.example",
		"#joe@mail.example", "!joe@mail.example",
		"joe#1@mail.example o'neil@mail.example a/b@mail.example a|b@mail.example {a}@mail.example",
		`"joe,jr"@mail.example`, "jörg@mail.example", "www.joe@mail.example =a@mail.example /a@mail.example",
	} {
		t.Run(entries, func(t *testing.T) {
			b := blocklist.NewBuilder()
			for entry := range strings.FieldsSeq(entries) {
				if network, err := netip.ParsePrefix(entry); err == nil {
					testenv.Check(t, b.List("list").AddPrefix(network))
				} else {
					testenv.Check(t, b.List("list").AddName(entry))
				}
			}
			set, err := b.Build()
			testenv.Check(t, err)
			path := filterPath(t)
			testenv.Check(t, mmap.Save(path, set))
			expectRoundTrips(t, path)
		})
	}
}

func TestExportReportsANameThatItCannotSpell(t *testing.T) {
	b, path := blocklist.NewBuilder(), filterPath(t)
	testenv.Check(t, errors.Join(b.List("list").AddName("*@mail.example"), b.List("list").AddName("spam.example")))
	set, err := b.Build()
	testenv.Check(t, errors.Join(err, mmap.Save(path, set)))
	got := attempt("", "export", path)
	got.expectError(t, `"*@mail.example"`)
	if got.stdout != "spam.example\n" {
		t.Error(got.stdout)
	}
}

func TestExportsOfTheRealLists(t *testing.T) {
	testenv.SkipIfShort(t)
	path := filterPath(t)
	args := []string{"compile", "-o", path}
	for _, name := range []string{
		testlists.IPv4[0], testlists.IPv4[2], testlists.IPv6[1],
		"adaway_hosts.txt", "disposable_email_blocklist.conf",
	} {
		args = append(args, testenv.Shared(t, filepath.Join("blocklists", name)))
	}
	succeed(t, "", args...)
	expectRoundTrips(t, path)
}

func TestLiftingTheLastLocalBan(t *testing.T) {
	t.Chdir(t.TempDir())
	writeLists(t, map[string]string{"feed": "198.51.100.7\n", "local": "# ours\n192.0.2.1\n"})
	succeed(t, "", "compile", "-o", "bad.blf", "feed", "local")
	writeLists(t, map[string]string{"local": "# ours\n"})
	succeed(t, "", "compile", "-o", "bad.blf", "feed", "local")
	attempt("", "compile", "-o", "bad.blf", "local").expectError(t, "only comments")
	if got := succeed(t, "", "export", "bad.blf"); got != "198.51.100.7\n" {
		t.Error(got)
	}
}
