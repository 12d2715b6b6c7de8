package cli

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func TestDigestsAreFoundByTheirBytes(t *testing.T) {
	var breached, sums strings.Builder
	digests := make([][20]byte, 1000)
	for i := range digests {
		digests[i] = sha1.Sum(fmt.Append(nil, "password", i))
		fmt.Fprintf(&breached, "%X:%d\r\n", digests[i], i)
		fmt.Fprintf(&sums, "%x  file%d.txt\n", digests[i], i)
	}
	path := filterPath(t)
	attempt(breached.String(), "build", "-o", path).expectError(t, "--keys hex")
	attempt(breached.String()+"abc\n", "build", "-o", path, "--keys", "hex").expectError(t, ":1001:")
	mistyped := "x" + breached.String()[1:41] + "\n"
	attempt(mistyped+breached.String(), "build", "-o", path, "--keys", "hex").expectError(t, ":1:")
	succeed(t, "sha1\n"+breached.String(), "build", "-o", path, "--keys", "hex")
	if got := succeed(t, sums.String(), "check", path); got != sums.String() {
		t.Errorf("check printed %d bytes of %d", len(got), sums.Len())
	}

	arrays, err := mmap.Open[[20]byte](path)
	testenv.Check(t, err)
	defer arrays.Close()
	texts, err := mmap.Open[string](path)
	testenv.Check(t, err)
	defer texts.Close()
	f, err := os.Open(path)
	testenv.Check(t, err)
	defer f.Close()
	loaded, err := blocked.Read[[]byte](f)
	testenv.Check(t, err)
	for _, digest := range digests {
		if !arrays.Contains(digest) || !texts.Contains(string(digest[:])) || !loaded.Contains(digest[:]) {
			t.Fatalf("%x is not found", digest)
		}
	}
	saved := filterPath(t)
	testenv.Check(t, mmap.Save(saved, loaded))
	if got := succeed(t, breached.String(), "check", "-c", saved); got != "1000\n" {
		t.Errorf("once a program has saved it, check finds %s", got)
	}
}

func TestLinesThatHoldAKeyAreRefusedAsText(t *testing.T) {
	for input, flag := range map[string]string{
		strings.Repeat("ab", 32) + " *a.iso\n":  "--keys hex",
		"\"ann@example.org\",\"Ann\"\n":         "--column",
		"id,name\n1,\"Lee, Ann\"\n":             "--column",
		"email\n\"a@example.org\"\n\"b\"\n":     "--column",
		"MD5 (a) = " + strings.Repeat("ab", 16): "--keys hex",
		`["ann@example.org",1]`:                 "--column",
		`{"email":"ann@example.org"}`:           "--column",
	} {
		path := filterPath(t)
		attempt(input, "build", "-o", path).expectError(t, flag)
		succeed(t, input, "build", "-o", path, "--literal")
	}
	lookalikes := strings.Repeat("ab", 16) + "\n\"a b\"@example.org\n\"a phrase\"\n{braces}\n{}\n"
	succeed(t, lookalikes, "build", "-o", filterPath(t))
}

func TestMostLinesCannotBeSkipped(t *testing.T) {
	path := filterPath(t)
	succeed(t, "1\n2x\n", "build", "-o", path, "--keys", "int", "--counting", "-n", "100", "--skip-invalid")
	build := []string{"build", "-o", path, "--keys", "int"}
	for _, args := range [][]string{
		build, append(build, "-n", "9"), append(build, "--static"), {"add", path}, {"remove", "--force", path},
	} {
		attempt("1\n3\n4x\n5x\n6x\n", append(args, "--skip-invalid")...).expectError(t, "3 of 5 lines")
		if found := succeed(t, "1\n3\n4x\n5x\n6x\n", "check", "--skip-invalid", path); found != "1\n" {
			t.Errorf("after %q the filter has %q", args, found)
		}
	}
}

func TestARangeOfPwnedPasswordsIsRefusedAsText(t *testing.T) {
	attempt(strings.Repeat("0A1B2", 7)+":3\n", "build", "-o", filterPath(t)).expectError(t, "first five digits")
}

func TestAddressesAsListsWriteThem(t *testing.T) {
	const clean = "198.51.100.7\n203.0.113.9\n2001:db8::1\n"
	for _, c := range [][]string{
		{"// list\n;list\n198.51.100.7:443\n203.0.113.9 // note\n[2001:db8::1]:443\n"},
		{"# list\nip\n198.51.100.7\nip\n203.0.113.9\n2001:db8::1 # note\n"},
		{"ip,n\n198.51.100.7:80,1\nip,n\n203.0.113.9,2\n// note\n2001:db8::1,3\n", "--column", "ip"},
		{"2026-03-03\n2026 export\n198.51.100.7,1\nip,n\n203.0.113.9,2\n2001:db8::1,3\n", "--column", "ip"},
		{"ip,n\n198.51.100.7,1\nip,n\n203.0.113.9,2\n2001:db8::1,3\n", "--column", "1"},
		{"ip\n198.51.100.7\nip\n203.0.113.9\n2001:db8::1\n", "--column", "ip"},
		{"198.51.100.7;a, b\n203.0.113.9;c, d\n2001:db8::1;e, f\n", "--column", "1", "--delimiter", ";"},
		{"a  198.51.100.7\nb\t203.0.113.9\nc 2001:db8::1 d\n", "--column", "2", "--delimiter", "space"},
	} {
		path := filterPath(t)
		built := attempt(c[0], append([]string{"build", "-o", path, "--keys", "ip"}, c[1:]...)...)
		if got := attempt(clean, "check", path); got.stdout != clean {
			t.Errorf("%q: %+v, then %+v", c, built, got)
		}
	}
}

func TestALineThatMayBeNoRowTakesNothingAway(t *testing.T) {
	path := filterPath(t)
	succeed(t, "a\nb\nMarch\n", "build", "-o", path, "--counting", "-n", "100", "-p", "1e-9")
	attempt("Report,March\nid,key\n1,a\n# 2,b\n", "remove", path, "--column", "key")
	if got := succeed(t, "a\nb\nMarch\n", "check", path); got != "b\nMarch\n" {
		t.Errorf("remove left %q", got)
	}
	const months = "Report,March\nid,month\n# 0,May\n1,March\n2,May\n"
	if got := attempt(months, "dedupe", "--column", "month"); got.stdout != months {
		t.Errorf("dedupe: %+v", got)
	}
}

func TestParallelFillGivesTheSameFile(t *testing.T) {
	var keys strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&keys, i)
	}
	parallel, byRanges := filterPath(t), filterPath(t)
	succeed(t, keys.String(), "build", "-o", parallel, "--seed", "1", "-n", "13e6")
	succeed(t, keys.String(), "build", "-o", byRanges, "--seed", "1", "-n", "13e6", "--max-memory", "64MB")
	a, errA := os.ReadFile(parallel)
	b, errB := os.ReadFile(byRanges)
	if testenv.Check(t, errors.Join(errA, errB)); !bytes.Equal(a, b) {
		t.Error("the files differ")
	}
}

func TestScanReadsALongLine(t *testing.T) {
	path := filterPath(t)
	succeed(t, "198.51.100.7\n", "compile", "-o", path)
	log := `{"Records":[` + strings.Repeat(`{"sourceIPAddress":"192.0.2.1"},`, 100_000) +
		`{"sourceIPAddress":"198.51.100.7"}]}`
	if got := succeed(t, "192.0.2.1\n"+log, "scan", path); got != log+"\n" {
		t.Errorf("it printed %d bytes of %d", len(got), len(log))
	}
}
