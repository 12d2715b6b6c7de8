package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

// edge is a host of the test's own, with an interface that leads nowhere.
type edge struct {
	*testnet.Host
	t *testing.T
}

func newEdge(t *testing.T) edge {
	testenv.SkipIfShort(t)
	e := edge{testnet.NewHost(t), t}
	e.Run("ip link add edge0 type veth peer name edge1", "")
	t.Setenv("SSH_CLIENT", "")
	t.Chdir(t.TempDir())
	folder, _ := os.Getwd()
	e.Must(func() error { return syscall.Chdir(folder) }) // the host has a working folder of its own
	succeed(t, "198.51.100.0/24\n10.0.0.0/8\n", "compile", "-o", "bad.blf")
	succeed(t, "203.0.113.9\n", "compile", "-o", "other.blf")
	return e
}

func (e edge) attempt(args string) outcome { return e.pipe("", args) }

func (e edge) pipe(stdin, args string) (got outcome) {
	_ = e.Do(func() error { got = attempt(stdin, strings.Fields("firewall "+args+" --pin "+e.Pins)...); return nil })
	return got
}

func (e edge) succeed(args string) string {
	e.t.Helper()
	got := e.attempt(args)
	if got.code != exitOK {
		e.t.Fatalf("%s: %+v", args, got)
	}
	return got.stdout + got.stderr
}

func (e edge) facts() (f firewallFacts) {
	e.t.Helper()
	testenv.Check(e.t, json.Unmarshal([]byte(e.succeed("status --json")), &f))
	return f
}

func TestFirewallCommands(t *testing.T) {
	e := newEdge(t)
	if got := e.attempt("status --json"); got.code != exitNothing || !strings.Contains(got.stdout, `"interfaces": []`) {
		t.Errorf("%+v", got)
	}
	e.attempt("load bad.blf").expectError(t, "see bloomline firewall load --help")
	e.succeed("load -i edge0 --outbound bad.blf")

	good, err := os.ReadFile("other.blf")
	testenv.Check(t, err)
	good[len(good)-20] ^= 1
	testenv.Check(t, os.WriteFile("damaged.blf", good, 0o666))
	e.attempt("load -i edge0 damaged.blf").expectError(t, "damaged")

	e.succeed("ban 192.0.2.1 --for 7d")
	e.succeed("ban 2001:db8::7/64 192.0.2.2")
	e.attempt("ban 192.0.2.1 --for 0s").expectError(t, "above 0")
	e.attempt("ban 192.168.1.1").expectError(t, "--drop-private")
	e.attempt("ban ::/0").expectError(t, "whole address family")
	e.attempt("unban 2001:db8::7").expectError(t, "such as 2001:db8::/64")
	e.succeed("unban 192.0.2.2 192.0.2.3")
	status := e.succeed("status")
	for _, want := range []string{
		"edge0 (XDP in the driver)", "/bad.blf\n", "Outbound:", " 2\n  192.0.2.1  16", "2001:db8::/64  until lifted\n",
	} {
		if !strings.Contains(status, want) {
			t.Errorf("no %q in\n%s", want, status)
		}
	}
	f := e.facts()
	if f.Interfaces[0].Entries != 2 || *f.Bans[0].SecondsLeft > 7*86400 || f.Bans[1].SecondsLeft != nil {
		t.Errorf("%+v", f)
	}
	e.succeed("unload -i edge0")
	e.attempt("unload -i edge0").expectError(t, "no blocklist is loaded on edge0")
}

func TestFirewallKeepsItsOperatorIn(t *testing.T) {
	e := newEdge(t)
	t.Setenv("SSH_CLIENT", "::ffff:198.51.100.7 50000 22")
	e.attempt("load -i edge0 bad.blf").expectError(t, "198.51.100.7, your SSH client")
	e.succeed("load -i edge0 --dry-run bad.blf")
	e.attempt("load -i edge0 --ports 20-25 bad.blf").expectError(t, "your SSH client")
	e.succeed("load -i edge0 --ports 80 bad.blf")
	e.succeed("load -i edge0 bad.blf")
	e.attempt("load -i edge0 --no-ports bad.blf").expectError(t, "your SSH client")
	e.succeed("load -i edge0 --no-ports --force bad.blf")
	e.attempt("ban 198.51.0.0/16").expectError(t, "your SSH client")

	// A shell by the name of each clears the variable as it does.
	for _, name := range []string{"sudo", "su"} {
		shell := filepath.Join(t.TempDir(), name)
		testenv.Check(t, os.Symlink(testenv.Tool(t, "sh"), shell))
		const script = `unset SSH_CLIENT SUDO_USER; bloomline firewall load -i edge0 --pin "$0" bad.blf; exit`
		var out []byte
		_ = e.Do(func() (err error) {
			out, err = exec.Command(shell, "-c", script, e.Pins).CombinedOutput()
			return err
		})
		if !strings.Contains(string(out), "your SSH client") {
			t.Errorf("under %s: %s", name, out)
		}
	}

	t.Setenv("SSH_CLIENT", "10.0.0.7 50000 22")
	e.succeed("load -i edge0 bad.blf")
	e.attempt("load -i edge0 --drop-private bad.blf").expectError(t, "your SSH client")
	e.succeed("load -i edge0 --drop-private other.blf")
	e.attempt("load -i edge0 bad.blf").expectError(t, "your SSH client") // the setting is kept
}

func TestALoadWakesNoBanOfItsOperator(t *testing.T) {
	e := newEdge(t)
	writeLists(t, map[string]string{"ours": "192.0.2.7\n"})
	succeed(t, "203.0.113.9\n", "compile", "-o", "allowing.blf", "--allow", "ours")
	e.succeed("load -i edge0 --dry-run other.blf")
	e.succeed("ban 192.0.2.0/24 10.0.0.0/7")

	t.Setenv("SSH_CLIENT", "192.0.2.7 50000 22")
	const refusal = "the ban of 192.0.2.0/24 holds 192.0.2.7, your SSH client"
	e.attempt("load -i edge0 other.blf").expectError(t, refusal)
	e.attempt("load -i edge0 --dry-run other.blf").expectError(t, refusal) // no list is in force, so bans would apply
	e.succeed("load -i edge0 allowing.blf")
	e.succeed("load -i edge0 --dry-run other.blf")
	e.attempt("load -i edge0 other.blf").expectError(t, refusal)
	e.succeed("load -i edge0 --force other.blf")

	t.Setenv("SSH_CLIENT", "10.0.0.7 50000 22")
	e.succeed("load -i edge0 other.blf")
	e.attempt("load -i edge0 --drop-private other.blf").expectError(t, "the ban of 10.0.0.0/7")

	// Asking about the client leaves no ban of it in the list that is loaded.
	t.Setenv("SSH_CLIENT", "198.51.100.7 50000 22")
	e.succeed("load -i edge0 other.blf")
	if got := e.attempt("why 198.51.100.7"); got.code != exitNothing {
		t.Errorf("an unlisted client is cut off: %+v", got)
	}
}

func TestAKilledLoadLeavesAListInForce(t *testing.T) {
	e := newEdge(t)
	load := func(file string) *exec.Cmd {
		command := exec.Command("bloomline", "firewall", "load", "--pin", e.Pins, "-i", "edge0", "--outbound", file)
		e.Must(command.Start)
		return command
	}
	start := time.Now()
	testenv.Check(t, load("bad.blf").Wait())
	whole := time.Since(start)
	e.succeed("ban 192.0.2.1")
	entries := map[string]uint64{"bad.blf": 2, "other.blf": 1}
	for i := range 20 {
		command := load([]string{"other.blf", "bad.blf"}[i%2])
		time.Sleep(whole * time.Duration(i) / 20)
		_ = command.Process.Kill()
		_ = command.Wait()
		f := e.facts()
		got := f.Interfaces[0]
		if got.Entries != entries[filepath.Base(got.File)] || !got.Outbound || len(f.Bans) != 1 {
			t.Fatalf("%+v", f)
		}
		if shown := e.Run("ip link show edge0", ""); !strings.Contains(shown, "prog/xdp") {
			t.Fatal(shown)
		}
	}
}

func TestExportsLoadIntoTheirTools(t *testing.T) {
	e := newEdge(t)
	for _, c := range []struct{ feed, listed, unlisted string }{
		{
			"198.51.100.0/25\n198.51.100.128\n2001:db8::/48\nspam.example\n",
			"198.51.100.128 2001:db8::7", "198.51.100.129 2001:db8:1::",
		},
		{"0.0.0.0/0\n", "198.51.100.129 1.0.0.0 11.0.0.0", "2001:db8::7 10.0.0.1 127.0.0.1 192.168.1.1"},
		{"::/0\n", "2001:db8:1::", "198.51.100.128 ::1 fe80::1"},
	} {
		succeed(t, c.feed, "compile", "--force", "-o", "bad.blf")
		e.Run("nft -f -", succeed(t, "", "export", "--format", "nft", "bad.blf"))
		e.Run("ipset restore", succeed(t, "", "export", "--format", "ipset", "bad.blf"))
		for addr := range strings.FieldsSeq(c.listed + " " + c.unlisted) {
			version := map[bool]string{false: "4", true: "6"}[strings.Contains(addr, ":")]
			for _, test := range [][]string{
				{"nft", "get", "element", "inet", "bloomline", "listed" + version, "{", addr, "}"},
				{"ipset", "test", "bloomline" + version, addr},
			} {
				err := e.Do(exec.Command(test[0], test[1:]...).Run)
				if (err == nil) != slices.Contains(strings.Fields(c.listed), addr) {
					t.Errorf("%q, with %q loaded: %v", test, c.feed, err)
				}
			}
		}
	}
}
