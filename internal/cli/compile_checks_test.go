package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// hosts returns n addresses of which no two touch.
func hosts(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "2001:db8::%x\n", 2*i)
	}
	return lines.String()
}

func writeLists(t *testing.T, lists map[string]string) {
	t.Helper()
	for name, text := range lists {
		testenv.Check(t, os.WriteFile(name, []byte(text), 0o666))
	}
}

func TestCompileRefusesPoisonedAndShrunkenFeeds(t *testing.T) {
	before := map[string]string{"big": hosts(2000), "steady": mailboxes(1000, 2000), "small": hosts(999),
		"ours": mailboxes(0, 1000)}
	const usual = "--allow ours big steady small"
	for name, c := range map[string]struct {
		lists   map[string]string
		args    string
		refusal string
	}{
		"all of IPv4": {map[string]string{"small": "0.0.0.0/1\n128.0.0.0/1\n"}, usual,
			"small covers every IPv4 address"},
		"all but ours": {map[string]string{"small": "::/1\n8000::/1\n", "more": "2001:db8::/32"},
			usual + " --allow more", "small covers every IPv6"},
		"all between two": {map[string]string{"small": "0.0.0.0/1", "more": "128.0.0.0/1"}, usual + " more",
			"together cover every IPv4"},
		"all allowed": {map[string]string{"more": "0.0.0.0/1\n128.0.0.0/1\n"}, usual + " --allow more",
			"the allowlist covers every IPv4"},
		"half is left":   {map[string]string{"steady": hosts(500), "small": hosts(1)}, usual, ""},
		"under half":     {map[string]string{"steady": hosts(499)}, usual, "steady went from 1,000 entries to 499"},
		"one wide entry": {map[string]string{"big": "2001:db8::/32"}, usual, "big went from 2,000 entries to 1"},
		"allowlist cut": {map[string]string{"ours": mailboxes(0, 9)}, usual,
			"the allowlist went from 1,000 entries to 9"},
		"renamed": {map[string]string{"today": hosts(1900)}, "today steady small", ""},
		"renamed and cut": {map[string]string{"today": hosts(9)}, "big today small",
			"today, in place of steady, went from 1,000 entries to 9"},
		"two renamed": {map[string]string{"a": hosts(900), "b": hosts(1900)}, "a b small", ""},
		"one of two cut": {map[string]string{"a": hosts(9), "b": hosts(1900)}, "b a small",
			"a, in place of steady, went from 1,000 entries to 9"},
		"one list dropped": {nil, "big small", ""},
		"most are gone":    {nil, "small", "without big and steady, the blocklist went from 3,999 entries to 999"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			writeLists(t, before)
			succeed(t, "", strings.Fields("compile -o bad.blf "+usual)...)
			old := succeed(t, "", "info", "bad.blf")
			writeLists(t, c.lists)
			args := strings.Fields("compile -o bad.blf " + c.args)
			if c.refusal != "" {
				attempt("", args...).expectError(t, c.refusal)
				if succeed(t, "", "info", "bad.blf") != old {
					t.Error("the file was replaced")
				}
				args = append(args, "--force")
			}
			if succeed(t, "", args...); succeed(t, "", "info", "bad.blf") == old {
				t.Error("the file was not replaced")
			}
		})
	}
}

func TestCompileRefusesShortListsThatAllShrink(t *testing.T) {
	t.Chdir(t.TempDir())
	writeLists(t, map[string]string{"a": hosts(600), "b": mailboxes(0, 600)})
	succeed(t, "", "compile", "-o", "bad.blf", "a", "b")
	writeLists(t, map[string]string{"a": hosts(1), "b": mailboxes(0, 1)})
	attempt("", "compile", "-o", "bad.blf", "a", "b").expectError(t, ": the blocklist went from 1,200 entries to 2")
}

func TestCompileTakesAListThatOnlyLostItsRepeats(t *testing.T) {
	path := filterPath(t)
	succeed(t, strings.Repeat("192.0.2.1\n", 2000), "compile", "-o", path)
	succeed(t, "192.0.2.1\n", "compile", "-o", path)
}

func TestCompileNotesPrivateAddresses(t *testing.T) {
	t.Chdir(t.TempDir())
	writeLists(t, map[string]string{"bogons": "8.0.0.0/6\n127.0.0.1\nfe80::1\n192.168.1.1\n", "ours": "192.168.0.0/16",
		"clean": "11.0.0.0/8"})
	report := succeed(t, "", "compile", "-o", "bad.blf", "--allow", "ours", "bogons", "clean")
	const want = "bogons: lists private or loopback addresses, in 10.0.0.0/8, 127.0.0.0/8, fe80::/10\n "
	if !strings.Contains(report, "list\n"+want) {
		t.Error(report)
	}
}
