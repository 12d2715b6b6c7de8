package cli

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

// expect checks a command's exit code, and matches its output and messages with a regular expression.
func (e edge) expect(args string, code int, pattern string) {
	e.t.Helper()
	if got := e.attempt(args); got.code != code || !regexp.MustCompile(pattern).MatchString(got.stdout+got.stderr) {
		e.t.Errorf("%s: %+v, want exit code %d and %s", args, got, code, pattern)
	}
}

func TestAnInterfaceKeepsItsSettings(t *testing.T) {
	e := newEdge(t)
	for _, step := range []struct {
		flags string
		want  firewall.Options
	}{
		{"--dry-run --outbound --drop-private", firewall.Options{DryRun: true, Outbound: true, DropPrivate: true}},
		{"", firewall.Options{Outbound: true, DropPrivate: true}},
		{"--dry-run --no-outbound --ports 1", firewall.Options{Outbound: true, DropPrivate: true}},
		{"--no-drop-private --ports 22 --ports 80-90", firewall.Options{Outbound: true, Ports: "22,80-90"}},
		{"--no-outbound --replies", firewall.Options{Replies: true, Ports: "22,80-90"}},
		{"--no-ports", firewall.Options{Replies: true}},
		{"--no-replies", firewall.Options{}},
	} {
		e.succeed("load -i edge0 bad.blf " + step.flags)
		got := e.facts().Interfaces[0].Options
		got.File = ""
		if got != step.want {
			t.Errorf("after %q: %+v", step.flags, got)
		}
	}
	e.succeed("load -i edge1 --outbound bad.blf")
	e.succeed("load -i edge0 -i edge1 other.blf")
	if got := e.facts().Interfaces; got[0].Outbound || !got[1].Outbound {
		t.Errorf("%+v", got)
	}
	e.expect("load -i edge1 --replies bad.blf", exitError, "edge1: .* --no-outbound")
	e.expect("load -i edge0 --ports ssh bad.blf", exitError, `"ssh" is not a port`)
	e.expect("load -i edge0 --ports= bad.blf", exitError, "--ports")

	e.Run("ip -batch -", "link add br0 type bridge\nlink set edge1 master br0\n")
	e.expect("load -i br0 bad.blf", exitError, "br0: .*: edge1; or give --host-only")
	e.succeed("load -i br0 --host-only bad.blf")
	e.succeed("load -i br0 bad.blf")
}

func TestBanAndUnban(t *testing.T) {
	e := newEdge(t)
	e.succeed("load -i edge0 bad.blf")
	e.succeed("ban 192.0.2.1 --for -1s --tag ssh")
	e.succeed("ban 192.0.2.1 198.51.100.7 --for=1h --tag mail")
	e.expect("ban 192.0.2.1 --for -5s", exitError, "above 0")
	e.expect("unban 192.0.2.1 --tag web", exitOK, "no ban with the tag web")
	e.expect("unban 192.0.2.1 --tag=", exitError, "--tag")
	e.expect("unban 192.0.2.1 --tag mail", exitOK, `192.0.2.1 stays dropped on edge0: banned .*until lifted, tag ssh`)
	e.expect("unban 198.51.100.7", exitOK, `198.51.100.7 stays dropped on edge0: listed by stdin`)
	e.expect("unban 192.0.2.0/24", exitError, "such as 192.0.2.1")
	e.expect("unban 192.0.2.1 192.0.2.1/32", exitOK, `\A\z`)
	e.expect("ban", exitOK, "no address was given")
	e.expect("unban", exitOK, "no address was given")

	e.pipe("192.0.2.1\n\n192.0.2.x\n", "ban").expectError(t, `(standard input):3: "192.0.2.x"`)
	e.expect("status", exitOK, `Bans: +0\n`)
	if got := e.pipe("\ufeff192.0.2.1 # ours\r\n\r\n 2001:db8::/64\r\n", "ban 192.0.2.2 -"); got != (outcome{}) {
		t.Errorf("%+v", got)
	}
	e.pipe("10.0.0.1\n192.0.2.3\n", "ban").expectError(t, "cannot ban 10.0.0.1")
	if got := e.pipe("192.0.2.1\n192.0.2.2\n", "unban"); got != (outcome{}) {
		t.Errorf("%+v", got)
	}
	e.succeed("unload -i edge0")
	e.expect("status", exitNothing, `until the next load.\n\nBans: +2\n  192.0.2.3 `)
	e.expect("unban --all 192.0.2.3", exitError, "no address")
	e.succeed("unban --all")
	e.expect("status", exitNothing, `\ANo blocklist is loaded.\n\z`)
}

func TestBansWhileNothingIsLoaded(t *testing.T) {
	e := newEdge(t)
	e.expect("ban 192.0.2.1 192.0.2.2 --tag ssh", exitOK, "bans are kept, but drop nothing until the next load")
	e.expect("unban 192.0.2.2 --tag ssh", exitOK, `\A\z`)
	e.expect("status", exitNothing, `Bans: +1\n  192.0.2.1  until lifted, tag ssh`)

	// The operator is guarded as at any other time.
	t.Setenv("SSH_CLIENT", "192.0.2.1 50000 22")
	e.expect("ban 192.0.2.0/24", exitError, "your SSH client")
	e.expect("load -i edge0 other.blf", exitError, "the ban of 192.0.2.1 holds")

	t.Setenv("SSH_CLIENT", "")
	e.succeed("load -i edge0 other.blf")
	e.expect("why 192.0.2.1", exitOK, "is dropped on edge0: banned")
}

func TestFirewallWhy(t *testing.T) {
	e := newEdge(t)
	e.expect("why 192.0.2.1", exitNothing, "not dropped: no blocklist is loaded")
	e.succeed("load -i edge0 --dry-run bad.blf")
	e.expect("why 198.51.100.7", exitNothing, "not dropped on edge0: no list is in force\n  The dry run would drop it")
	writeLists(t, map[string]string{
		"a": "198.51.100.0/24\n10.0.0.0/8\n", "b": "198.51.100.7\n", "ours": "198.51.100.9\n",
	})
	succeed(t, "", "compile", "-o", "two.blf", "--allow", "ours", "a", "b")
	e.succeed("load -i edge0 --ports 22 --replies two.blf")
	succeed(t, "192.0.2.1\n", "compile", "--force", "-o", "two.blf") // the kernel's copy answers
	e.succeed("ban 198.51.100.8/31 --tag ssh")
	e.expect("why 198.51.100.7", exitOK,
		`\A198.51.100.7 is dropped on edge0: listed by a, b; only to ports 22; replies pass\n\z`)
	e.expect("why 198.51.100.8", exitOK, `listed by a; banned as 198.51.100.8/31 \(until lifted, tag ssh\)\n`)
	e.expect("why 198.51.100.9", exitNothing, "is not dropped .*spared by the allowlist")
	e.expect("why 10.0.0.1", exitNothing, "listed by a; spared as a private address")
	e.expect("why 192.0.2.0/24", exitError, "name one address")
	e.succeed("load -i edge0 --dry-run two.blf")
	e.expect("why 192.0.2.1", exitNothing, `neither listed nor banned\n  The dry run would drop it: listed by`)
}

func TestStatusShowsRecentDrops(t *testing.T) {
	e, peer := newEdge(t), testnet.NewHost(t)
	home, foe := netip.MustParseAddr("198.51.100.1"), netip.MustParseAddr("198.51.100.7")
	testnet.Join("cable0", e.Host, peer, []netip.Addr{home}, []netip.Addr{foe})
	e.expect("status --prometheus", exitOK, "\nbloomline_firewall_interfaces 0\n")
	e.succeed("load -i cable0 bad.blf")
	e.succeed(`ban 192.0.2.1 --tag a"b\`)
	sender := peer.Listen(foe)
	for range 3 {
		_, err := sender.WriteToUDPAddrPort([]byte{1}, netip.AddrPortFrom(home, 9))
		testenv.Check(t, err)
	}
	testenv.Eventually(t, "the drops", func() bool { return e.facts().Interfaces[0].In.Dropped == 3 })

	e.expect("status", exitOK, `Recently dropped:\n  198.51.100.7  3 packets  \w+ ago  stdin\n`)
	got := e.facts().Recent
	if len(got) != 1 || got[0].Address != foe || got[0].Packets != 3 || len(got[0].Feeds) != 1 {
		t.Errorf("%+v", got)
	}
	metrics := e.succeed("status --prometheus")
	for _, want := range []string{
		"# TYPE bloomline_firewall_packets_total counter",
		`bloomline_firewall_packets_total{interface="cable0",direction="in",verdict="dropped"} 3`,
		`bloomline_firewall_in_force{interface="cable0"} 1`,
		`bloomline_firewall_bans{tag="a\"b\\"} 1`,
	} {
		if !strings.Contains(metrics, "\n"+want+"\n") {
			t.Errorf("no %s in\n%s", want, metrics)
		}
	}
}
