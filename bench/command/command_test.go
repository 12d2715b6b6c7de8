//go:build linux

// Package command times the bloomline command as a user runs it.
package command

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// usage is what one run took.
type usage struct {
	seconds, peakMB float64
}

func run(b testing.TB, stdin io.Reader, stdout io.Writer, program string, args ...string) usage {
	b.Helper()
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	start := time.Now()
	testenv.Check(b, cmd.Run())
	seconds := time.Since(start).Seconds()
	peakKiB := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return usage{seconds: seconds, peakMB: float64(peakKiB) * 1024 / 1e6}
}

func sizeMB(b testing.TB, path string) float64 {
	stat, err := os.Stat(path)
	testenv.Check(b, err)
	return float64(stat.Size()) / 1e6
}

var (
	names   = []string{"ana", "bo", "chidi", "dmitri", "emma", "farouk", "grace", "hiroshi"}
	domains = []string{"example.com", "example.org", "mail.example.net", "corp.example"}
)

// writeMailboxes writes a different made-up address for each number that pick gives.
func writeMailboxes(b *testing.B, path string, lines int, pick func(line int) uint32) {
	f, err := os.Create(path)
	testenv.Check(b, err)
	w := bufio.NewWriter(f)
	for i := range lines {
		n := pick(i) * 2654435761 // The factor is odd, so different numbers stay different.
		fmt.Fprintf(w, "%s.%s@%s\n", names[n>>29], strconv.FormatUint(uint64(n), 36), domains[n>>27%4])
	}
	testenv.Check(b, w.Flush())
	testenv.Check(b, f.Close())
}

// BenchmarkCheck runs ten million lines against a million keys, in turns with
// grep. Both print to a file, since grep stops early if it prints to /dev/null.
func BenchmarkCheck(b *testing.B) {
	const keyCount, lineCount = 1_000_000, 10_000_000
	bloomline, grep, dir := testenv.Command(b), testenv.Tool(b, "grep"), b.TempDir()
	keys, lines := filepath.Join(dir, "keys"), filepath.Join(dir, "lines")
	filter, output := filepath.Join(dir, "f.blf"), filepath.Join(dir, "out")
	writeMailboxes(b, keys, keyCount, func(i int) uint32 { return uint32(i) })
	selected := func(b *testing.B, program string, args ...string) (float64, int) {
		out, err := os.Create(output)
		testenv.Check(b, err)
		defer out.Close()
		took := run(b, nil, out, program, args...)
		// Read piecemeal: Linux counts this process's peak memory in that of its children.
		count := 0
		for scanner := bufio.NewScanner(io.NewSectionReader(out, 0, math.MaxInt64)); scanner.Scan(); {
			count++
		}
		return took.seconds, count
	}
	for _, percent := range []int{1, 50} {
		b.Run(fmt.Sprintf("present=%d%%", percent), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			writeMailboxes(b, lines, lineCount, func(i int) uint32 {
				if random.IntN(100) < percent {
					return random.Uint32N(keyCount)
				}
				return uint32(keyCount + i)
			})
			var building, ours, theirs float64
			var maybe, exact int
			for b.Loop() {
				building += run(b, nil, nil, bloomline, "build", "-o", filter, "-n", "1e6", keys).seconds
				var ourTime, theirTime float64
				ourTime, maybe = selected(b, bloomline, "check", filter, lines)
				theirTime, exact = selected(b, grep, "-Fxf", keys, lines)
				ours, theirs = ours+ourTime, theirs+theirTime
			}
			if maybe < exact {
				b.Fatalf("check selected %d lines and grep %d", maybe, exact)
			}
			b.ReportMetric(ours/float64(b.N)*1e9, "ns/op")
			b.ReportMetric(theirs/float64(b.N), "grep-s")
			b.ReportMetric(theirs/ours, "x-grep")
			b.ReportMetric(theirs/(ours+building), "x-grep-with-build")
			b.ReportMetric(100*float64(maybe-exact)/float64(lineCount-exact), "%false")
			b.ReportMetric(sizeMB(b, filter), "file-MB")
		})
	}
}

// pipeOf returns a pipe of the addresses numbered from first up to end, which are
// multiples of 10,000. Only the leading digits change from one write to the next,
// so that making the addresses leaves the cores to the command.
func pipeOf(b testing.TB, first, end int) *os.File {
	r, w, err := os.Pipe()
	testenv.Check(b, err)
	b.Cleanup(func() { r.Close() })
	const batch, prefix = 10_000, "user"
	var text []byte
	for i := range batch {
		text = fmt.Appendf(text, "%s000000%04d@example.org\n", prefix, i)
	}
	go func() {
		defer w.Close()
		for n := first / batch; n < end/batch; n++ {
			digits := [6]byte(fmt.Appendf(nil, "%06d", n))
			for line := range slices.Chunk(text, len(text)/batch) {
				*(*[6]byte)(line[len(prefix):]) = digits
			}
			if _, err := w.Write(text); err != nil {
				return // the command has failed, and says why
			}
		}
	}()
	return r
}

// BenchmarkBuild builds from a pipe of e-mail addresses, and fails if keys are
// lost or the memory passes the filter's size by 200 MB.
func BenchmarkBuild(b *testing.B) {
	bloomline := testenv.Command(b)
	for _, c := range []struct {
		name  string
		keys  int
		flags []string
	}{
		{"keys=1e8/n=counted", 1e8, nil},
		{"keys=1e8/n=given", 1e8, []string{"-n", "1e8"}},
		{"keys=1e9/n=given", 1e9, []string{"-n", "1e9"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			filter := filepath.Join(b.TempDir(), "f.blf")
			args := append([]string{"build", "-o", filter}, c.flags...)
			var took usage
			for b.Loop() {
				took = run(b, pipeOf(b, 0, c.keys), nil, bloomline, args...)
			}
			const probes = 10_000_000
			hits := func(first int) int {
				var out strings.Builder
				run(b, pipeOf(b, first, first+probes), &out, bloomline, "check", "-c", filter)
				n, err := strconv.Atoi(strings.TrimSpace(out.String()))
				testenv.Check(b, err)
				return n
			}
			if found := hits(0) + hits(c.keys-probes); found != 2*probes {
				b.Errorf("found %d of %d keys", found, 2*probes)
			}
			if took.peakMB > sizeMB(b, filter)+200 {
				b.Errorf("%.0f MB of memory for a filter of %.0f MB", took.peakMB, sizeMB(b, filter))
			}
			b.ReportMetric(100*float64(hits(c.keys))/probes, "%false")
			b.ReportMetric(sizeMB(b, filter), "file-MB")
			b.ReportMetric(took.peakMB, "peak-MB")
		})
	}
}
