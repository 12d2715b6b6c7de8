package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestScanFollowsTheFile(t *testing.T) {
	testenv.SkipIfShort(t)
	path := filterPath(t)
	succeed(t, "192.0.2.1\n", "compile", "-o", path)
	scan := startPiped(t, "scan", "--follow", path)
	// The second line is always listed, so each round has an answer without more input.
	nameIsListed := func() bool {
		scan.send("to spam.example\nfrom 192.0.2.1\n")
		return within(t, scan.stdout) == "to spam.example"
	}
	if nameIsListed() {
		t.Fatal("the name matched before it was listed")
	}
	succeed(t, "192.0.2.1\nspam.example\n", "compile", "-o", path)
	testenv.Eventually(t, "the new list", nameIsListed)
	scan.stdin.Close()
	if code := within(t, scan.code); code != exitOK {
		t.Errorf("exit code %d", code)
	}
}

func TestScanNumbersLinesAcrossChunks(t *testing.T) {
	path := filterPath(t)
	succeed(t, "198.51.100.7", "compile", "-o", path)
	log := strings.Repeat(strings.Repeat("a line that names nothing listed\n", 49_999)+"from 198.51.100.7\n", 3)
	const numbered = "50000:198.51.100.7\n100000:198.51.100.7\n150000:198.51.100.7\n"
	if got := succeed(t, log, "scan", "-no", path); got != numbered {
		t.Error(got)
	}
}

func TestScanStopsWhenItCannotWrite(t *testing.T) {
	t.Chdir(t.TempDir())
	writeLists(t, map[string]string{"log": "198.51.100.7\n"})
	succeed(t, "", "compile", "-o", "bad.blf", "log")
	readOnly, err := os.Open("bad.blf")
	testenv.Check(t, err)
	defer readOnly.Close()
	var stderr strings.Builder
	code := Main([]string{"scan", "bad.blf", "log", "log"}, strings.NewReader(""), readOnly, &stderr)
	if code != exitError || strings.Count(stderr.String(), "write bad.blf") != 1 {
		t.Errorf("exit code %d and %q", code, stderr.String())
	}
}
