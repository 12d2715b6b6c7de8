package cli

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// numbered reads as lines made from a pattern, whose zeros count up.
type numbered struct {
	line, rest []byte
	left       int
}

func linesLike(pattern string, n int) *numbered {
	return &numbered{line: []byte(pattern + "\n"), left: n}
}

func (r *numbered) Read(p []byte) (n int, err error) {
	for last := bytes.LastIndexAny(r.line, "0123456789"); n < len(p); {
		if len(r.rest) == 0 {
			if r.left == 0 {
				return n, io.EOF
			}
			digit := last
			for ; r.line[digit] == '9'; digit-- {
				r.line[digit] = '0'
			}
			r.line[digit]++
			r.rest, r.left = r.line, r.left-1
		}
		copied := copy(p[n:], r.rest)
		n, r.rest = n+copied, r.rest[copied:]
	}
	return n, nil
}

// peakMemory runs the command, and returns the most memory that it was seen to have
// had. What wait reports would include this process's own, from before the exec.
func peakMemory(t *testing.T, stdin io.Reader, args ...string) (peak int) {
	t.Helper()
	cmd, highWater := exec.Command("bloomline", args...), regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	testenv.Check(t, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				t.Fatalf("%q: %v: %s", args, err, &stderr)
			}
			return peak
		case <-time.After(5 * time.Millisecond):
			status, _ := os.ReadFile("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/status") // gone at the end
			if match := highWater.FindSubmatch(status); match != nil {
				kibibytes, _ := strconv.Atoi(string(match[1]))
				peak = kibibytes << 10
			}
		}
	}
}

func TestMaxMemoryHoldsAndChangesNoByte(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, c := range []struct {
		keys  int
		flags []string
	}{
		{8_000_000, []string{"--static"}},
		{4_000_000, []string{"-p", "1e-9"}},
		{2_500_000, []string{"-n", "4e7"}},
	} {
		free, held := filterPath(t), filterPath(t)
		build := func(flags ...string) int {
			args := slices.Concat([]string{"build", "--seed", "1"}, c.flags, flags)
			return peakMemory(t, linesLike("k0000000", c.keys), args...)
		}
		build("-o", free)
		if peak := build("-o", held, "--max-memory", "64MB"); peak > leastMemory {
			t.Errorf("%q took %d bytes", c.flags, peak)
		}
		if !bytes.Equal(contents(t, free), contents(t, held)) {
			t.Errorf("%q: the files differ", c.flags)
		}
		if names := namesIn(t, filepath.Dir(held)); len(names) != 1 {
			t.Errorf("%q left %q", c.flags, names)
		}
	}
}

func TestMaxMemoryOnAFullDisk(t *testing.T) {
	testenv.SkipIfShort(t)
	dir := testenv.SmallDisk(t, 4<<20)
	path := filepath.Join(dir, "f.blf")
	succeed(t, "a\n", "build", "-o", path)
	before := contents(t, path)
	t.Setenv("TMPDIR", "")
	for flag, keys := range map[string]int{"--static": 3_000_000, "-n4e7": 10} {
		var stderr strings.Builder
		args := []string{"build", "-o", path, "--max-memory", "64MB", flag}
		code := Main(args, linesLike("k0000000", keys), io.Discard, &stderr)
		outcome{code: code, stderr: stderr.String()}.expectError(t, "no space left")
		if names := namesIn(t, dir); !bytes.Equal(contents(t, path), before) || len(names) != 1 {
			t.Errorf("%s changed the file, or left %q", flag, names)
		}
	}
}
