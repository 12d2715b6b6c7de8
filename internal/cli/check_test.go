package cli

import (
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/guava"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func TestCheckKeepsTheOrderForEveryKind(t *testing.T) {
	const n = 30_000 // several chunks
	listed, probes := mailboxes(n/4, n*3/4), mailboxes(0, n)
	for _, kind := range []string{"--literal", "--grow", "--counting"} {
		path := filterPath(t)
		succeed(t, listed, "build", "-o", path, "-p", "1e-9", "--seed", "1", kind)
		if succeed(t, probes, "check", path) != listed {
			t.Errorf("%s: other lines were selected", kind)
		}
	}
}

func TestCheckAnswersBeforeItsInputEnds(t *testing.T) {
	path := filterPath(t)
	succeed(t, "a\nb\n", "build", "-o", path, "-p", "1e-9")
	for _, column := range []string{"--column=", "--column=1"} {
		p := startPiped(t, "check", column, path)
		for _, key := range []string{"a", "b"} {
			p.send("x\n" + key + "\n")
			if got := within(t, p.stdout); got != key {
				t.Errorf("got %q, want %q", got, key)
			}
		}
	}
	quiet := startPiped(t, "check", "-q", path)
	quiet.send("a\n")
	if code := within(t, quiet.code); code != exitOK {
		t.Errorf("exit code %d", code)
	}
}

func TestCheckRefusesToReadItsOwnOutput(t *testing.T) {
	path, lines := filterPath(t), filterPath(t)
	succeed(t, "a\n", "build", "-o", path)
	out, err := os.Create(lines)
	testenv.Check(t, err)
	defer out.Close()
	var stderr strings.Builder
	code := Main([]string{"check", path, lines}, nil, out, &stderr)
	outcome{code: code, stderr: stderr.String()}.expectError(t, "both an input and the output")
}

func TestCheckFollows(t *testing.T) {
	path := filterPath(t)
	succeed(t, "old\n", "build", "-o", path, "-p", "1e-9")
	p := startPiped(t, "check", "--follow", path)
	answer := func() string {
		p.send("old\nnew\n")
		return within(t, p.stdout)
	}
	if got := answer(); got != "old" {
		t.Fatalf("got %q", got)
	}

	testenv.Check(t, os.WriteFile(path, []byte("an error page"), 0o666))
	if warning, got := within(t, p.stderr), answer(); got != "old" || !strings.Contains(warning, "old file") {
		t.Fatalf("after damage: %q, and the warning %q", got, warning)
	}

	testenv.Check(t, os.Remove(path))
	succeed(t, "new\n", "build", "-o", path, "-p", "1e-9", "--grow")
	for deadline := time.Now().Add(time.Minute); answer() != "new"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the new file never answered")
		}
	}
}

func TestCheckAndInfoOnABlocklist(t *testing.T) {
	b := blocklist.NewBuilder()
	testenv.Check(t, errors.Join(
		b.List("nets").AddPrefix(netip.MustParsePrefix("192.0.2.0/24")),
		b.List("nets").AddPrefix(netip.MustParsePrefix("2001:db8::/32")),
		b.List("names").AddName("example.org"),
		b.Allowlist().AddAddr(netip.MustParseAddr("192.0.2.9"))))
	set, err := b.Build()
	testenv.Check(t, err)
	path := filterPath(t)
	testenv.Check(t, mmap.Save(path, set))

	const listed, unlisted = "192.0.2.1\n2001:db8::5\nann@mail.example.org\n", "192.0.2.9\n192.0.3.0\nexample.com\n"
	if got := succeed(t, unlisted+listed, "check", path); got != listed {
		t.Errorf("selected %q", got)
	}
	if got := attempt("# two\n192.0.2.1\t7\n192.0.2.0/24\n", "check", path); got.code != exitError ||
		strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, ":2: ") {
		t.Errorf("lines of a feed: %+v", got)
	}
	var got struct {
		IPv4 string `json:"ipv4_addresses"`
		IPv6 string `json:"ipv6_addresses"`
	}
	testenv.Check(t, json.Unmarshal([]byte(succeed(t, "", "info", "--json", path)), &got))
	if got.IPv4 != "255" || got.IPv6 != "79228162514264337593543950336" {
		t.Errorf("coverage %+v", got)
	}
	if text := succeed(t, "", "info", path); !strings.Contains(text, "names") {
		t.Errorf("no list in %s", text)
	}
	attempt("192.0.2.1\n", "add", path).expectError(t, "bloomline compile")
}

func TestCheckGuava(t *testing.T) {
	checkGuava(t, "int", guava.Int(), -7, "-7")
	checkGuava(t, "long", guava.Long(), 1<<40, "1099511627776")
	checkGuava(t, "utf8", guava.UTF8(), "zoë 🌼", "zoë 🌼")
	checkGuava(t, "utf16", guava.UTF16(), "zoë 🌼", "zoë 🌼")
}

func checkGuava[K any](t *testing.T, name string, funnel guava.Funnel[K], key K, line string) {
	t.Helper()
	f, err := guava.New(funnel, 100, 1e-9)
	testenv.Check(t, err)
	f.Add(key)
	path := filterPath(t)
	testenv.Check(t, mmap.Save(path, f))
	if got := succeed(t, "1\n"+line+"\n2\n", "check", "--guava", name, path); got != line+"\n" {
		t.Errorf("%s: selected %q", name, got)
	}
	attempt("1\n2147483648\n", "check", "--guava=int", path).expectError(t, ":2: ")
	attempt(line, "check", path).expectError(t, "--guava")
	testenv.Check(t, os.Truncate(path, 100))
	attempt(line, "check", "--guava", name, path).expectError(t, path)
}

func TestCheckKeepsTheOldFileOverOneOfOtherKeys(t *testing.T) {
	const digest = "00112233AABBCCDD"
	for _, c := range [][2]string{{"--keys=text", "--keys=hex"}, {"--keys=hex", "--keys=text"}, {"-i", "--keys=text"}} {
		path := filterPath(t)
		succeed(t, digest, "build", "-o", path, c[0])
		p := startPiped(t, "check", "--follow", path)
		p.send(digest + "\n")
		within(t, p.stdout)
		succeed(t, "ffffffffffffffff", "build", "-o", path, c[1])
		if warning := within(t, p.stderr); !strings.Contains(warning, "still answering from the old file") {
			t.Errorf("%q: %s", c, warning)
		}
		if p.send(digest + "\n"); within(t, p.stdout) != digest {
			t.Errorf("%q: the member is lost", c)
		}
	}
}
