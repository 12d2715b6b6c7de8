package cli

import (
	"bytes"
	"fmt"
	"math"
	"net/netip"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func TestRealBlocklist(t *testing.T) {
	testenv.SkipIfShort(t)
	feed := testenv.Shared(t, "blocklists/ipsum.txt")
	text, err := os.ReadFile(feed)
	testenv.Check(t, err)
	var firstColumn, others strings.Builder
	listed := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		cell, _, _ := strings.Cut(strings.TrimSpace(line), "\t")
		fmt.Fprintln(&firstColumn, cell)
		listed[cell] = true
	}
	const probes = 1_000_000
	for n, i := 0, uint32(0); n < probes; i++ {
		v := i * 2654435761 // odd, so none repeats
		addr := netip.AddrFrom4([4]byte{byte(v >> 24), byte(v >> 16), byte(v >> 8), byte(v)}).String()
		if !listed[addr] {
			fmt.Fprintln(&others, addr)
			n++
		}
	}

	path := filterPath(t)
	attempt("", "build", "-o", path, feed).expectError(t, "--column 1")
	for _, kind := range []string{"ip", "text"} {
		succeed(t, firstColumn.String(), "build", "-o", path, "--keys", kind, "--seed", "1")
		expectAllFound(t, path, firstColumn.String())
		hits := strings.Count(succeed(t, others.String(), "check", path), "\n")
		if t.Logf("%s keys: %d false positives", kind, hits); hits > probes*defaultRate {
			t.Errorf("that is more than the rate of %v", rate(defaultRate))
		}
	}
	succeed(t, "", "build", "-o", path, "--keys", "ip", "--column", "1", feed)
	if got := succeed(t, firstColumn.String(), "check", "-c", path); got != "120430\n" {
		t.Errorf("found %s", got)
	}
	if got := succeed(t, "", "info", path); !strings.Contains(got, asm.Kernel()) {
		t.Errorf("no kernel in %s", got)
	}
}

func TestBuildSizesItselfForDistinctKeys(t *testing.T) {
	const distinct = 4000
	for _, repeats := range []int{1, 70} { // counted exactly, and by the sketch
		if repeats > 1 && testing.Short() {
			t.Skip("the rest is too slow for -short")
		}
		path, lines := filterPath(t), mailboxes(0, distinct)
		succeed(t, strings.Repeat(lines, repeats), "build", "-o", path, "--seed", "1")
		if got := factsOf(t, path).Capacity; got < distinct*1.25 || got > distinct*1.3 {
			t.Errorf("%d repeats: capacity %d", repeats, got)
		}
		succeed(t, mailboxes(distinct, distinct*1.25), "add", path)
		expectAllFound(t, path, mailboxes(0, distinct*1.25))
		attempt(mailboxes(distinct, distinct*1.35), "add", path).expectError(t, "capacity")
	}
}

func TestCapacityIsNeverPassedAndAlwaysReached(t *testing.T) {
	const n = 1000
	for seed := range 5 {
		first, second := filterPath(t), filterPath(t)
		succeed(t, mailboxes(0, n), "build", "-o", first, "-n", strconv.Itoa(n), "--seed", strconv.Itoa(seed))
		succeed(t, mailboxes(0, n), "build", "-o", second, "--like", first)
		succeed(t, "", "merge", "-o", first, first, second)
		attempt(mailboxes(0, n+5), "build", "-o", second, "--like", first).expectError(t, "capacity")
		attempt(mailboxes(n, n+5), "add", first).expectError(t, "capacity")

		succeed(t, mailboxes(0, n*0.6), "build", "-o", first, "--like", first)
		succeed(t, mailboxes(n*0.6, n), "build", "-o", second, "--like", first)
		succeed(t, "", "merge", "-o", second, first, second)
		expectAllFound(t, second, mailboxes(0, n))
		succeed(t, mailboxes(n, n*1.6), "build", "-o", second, "--like", first)
		before := contents(t, first)
		attempt("", "merge", "-o", first, first, second).expectError(t, "capacity")
		if !bytes.Equal(contents(t, first), before) {
			t.Error("the failed merge changed its output")
		}
	}
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	return data
}

func TestAddKnowsOfKeysThatAProgramAdded(t *testing.T) {
	f, err := blocked.New[string](1000, 0.01, blocked.WithSeed(1))
	testenv.Check(t, err)
	f.AddBatch(strings.Fields(mailboxes(0, 900)))
	path := filterPath(t)
	testenv.Check(t, mmap.Save(path, f))
	attempt(mailboxes(900, 1300), "add", path).expectError(t, "capacity")
	succeed(t, mailboxes(900, 1000), "add", path)
	expectAllFound(t, path, mailboxes(0, 1000))
}

func TestLibraryFindsTheCommandsKeys(t *testing.T) {
	libraryFinds(t, " Zoë@Example.org\r\n", "zOË@example.ORG", "-i")
	libraryFinds(t, "-5\n", int32(-5), "--keys=int")
	libraryFinds(t, "18446744073709551615\n", uint64(math.MaxUint64), "--keys=int")
	libraryFinds(t, "::ffff:192.0.2.1\n", netip.MustParseAddr("192.0.2.1"), "--keys=ip")
}

func libraryFinds[K blocked.Key](t *testing.T, line string, key K, flag string) {
	t.Helper()
	path := filterPath(t)
	succeed(t, line, "build", "-o", path, flag)
	f, err := mmap.Open[K](path)
	testenv.Check(t, err)
	defer f.Close()
	if !f.Contains(key) {
		t.Errorf("%q is not %v", line, key)
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for field := range reflect.TypeFor[commands]().Fields() {
		if _, ok := field.Tag.Lookup("cmd"); !ok {
			continue
		}
		name := strings.ToLower(field.Name)
		help := succeed(t, "", "help", name)
		if !strings.Contains(help, "    bloomline "+name) && !strings.Contains(help, "| bloomline "+name) {
			t.Errorf("no example in:\n%s", help)
		}
	}
}
