//go:build unix

package cli

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

// process returns the command as a process; TestMain has put it on the path.
func process(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command("bloomline", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	testenv.Check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// writers makes a filter of 8 MB at path, and returns a run of each command that replaces it.
func writers(t *testing.T, path, newKeys string) [][]string {
	other := filterPath(t)
	succeed(t, mailboxes(0, 1000), "build", "-o", path, "-n", "4e6")
	succeed(t, newKeys, "build", "-o", other, "--like", path)
	return [][]string{{"build", "-o", path, "--like", other}, {"add", path}, {"merge", "-o", path, path, other}}
}

func TestKilledWritersLeaveAWholeFile(t *testing.T) {
	if !testing.Short() {
		killWriters(t, 20)
	}
}

// killWriters kills each command so many times, at moments spread over its run.
func killWriters(t *testing.T, kills int) {
	path, newKeys := filterPath(t), mailboxes(1000, 50_000)
	random := rand.New(rand.NewPCG(1, 1))
	commands := writers(t, path, newKeys)
	before := contents(t, path)
	for _, args := range commands {
		testenv.Check(t, os.WriteFile(path, before, 0o666))
		start := time.Now()
		testenv.Check(t, process(newKeys, args...).Run())
		span, after := time.Since(start), contents(t, path)
		replaced, leftovers := 0, 0
		for killed := 0; killed < kills; {
			testenv.Check(t, os.WriteFile(path, before, 0o666))
			cmd := process(newKeys, args...)
			testenv.Check(t, cmd.Start())
			time.Sleep(time.Duration(random.Int64N(int64(span))))
			testenv.Check(t, cmd.Process.Kill())
			if cmd.Wait() == nil {
				span -= span / 20 // it had finished
				continue
			}
			if cmd.ProcessState.Exited() {
				t.Fatalf("%s failed after an earlier kill", args[0])
			}
			killed++
			if now := contents(t, path); bytes.Equal(now, after) {
				replaced++
			} else if !bytes.Equal(now, before) {
				t.Fatalf("a killed %s left neither the old file nor the new", args[0])
			}
			names := namesIn(t, filepath.Dir(path))
			if leftovers += len(names) - 1; len(names) > 2 {
				t.Fatalf("litter piles up: %q", names)
			}
		}
		t.Logf("%s: %d kills; %d found a temporary file beside the file, and %d the new file",
			args[0], kills, leftovers, replaced)
	}
	succeed(t, "", "add", path)
	if names := namesIn(t, filepath.Dir(path)); len(names) != 1 {
		t.Errorf("litter stays: %q", names)
	}
}

func TestAddsAtOnceLoseNothing(t *testing.T) {
	const adders, each = 6, 1000
	path := filterPath(t)
	succeed(t, "", "build", "-o", path, "-n", "1e5", "-p", "1e-6")
	var wg sync.WaitGroup
	for i := range adders {
		wg.Go(func() {
			keys := mailboxes(i*each, (i+1)*each)
			if testing.Short() {
				if got := attempt(keys, "add", path); got.code != exitOK {
					t.Error(got.stderr)
				}
			} else if out, err := process(keys, "add", path).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	wg.Wait()
	expectAllFound(t, path, mailboxes(0, adders*each))
}

func TestAddBesideASharedWriter(t *testing.T) {
	if !mem.CanMap {
		return // nothing is shared without a mapping
	}
	path := filterPath(t)
	succeed(t, mailboxes(0, 1000), "build", "-o", path, "-n", "1e4", "-p", "1e-6")
	shared, err := mmap.OpenShared[string](path)
	testenv.Check(t, err)
	defer shared.Close()

	add := startPiped(t, "add", path)
	add.send(mailboxes(1000, 2000))
	testenv.Check(t, shared.AddBatch(strings.Fields(mailboxes(2000, 3000))))
	add.stdin.Close()
	if code := within(t, add.code); code != exitOK || !shared.Contains("user1500@example.org") {
		t.Fatalf("exit code %d, or the writer does not see the new keys: %s", code, <-add.stderr)
	}

	attempt(mailboxes(3000, 15_000), "add", path).expectError(t, "capacity")
	if shared.Contains("user3000@example.org") {
		t.Error("a refused add changed the file")
	}
	attempt("a\n", "build", "-o", path).expectError(t, "another writer")
	attempt("", "merge", "-o", path, path).expectError(t, "another writer")
	if !factsOf(t, path).Live {
		t.Error("info does not call the file live")
	}
	testenv.Check(t, shared.Close())
	expectAllFound(t, path, mailboxes(0, 3000))
}

func TestReplacedFileKeepsItsPermissions(t *testing.T) {
	path := filterPath(t)
	succeed(t, "a\n", "build", "-o", path)
	for _, args := range [][]string{{"build", "-o", path}, {"add", path}, {"merge", "-o", path, path}} {
		testenv.Check(t, os.Chmod(path, 0o460))
		succeed(t, "b\n", args...)
		if stat, err := os.Stat(path); err != nil || stat.Mode().Perm() != 0o460 {
			t.Errorf("%s: %v, %v", args[0], stat.Mode(), err)
		}
	}
}

func TestFileCutShort(t *testing.T) {
	for _, kind := range []string{"--literal", "--grow", "--counting"} {
		for _, size := range []int64{0, 5000} {
			path := filterPath(t)
			succeed(t, "a\n", "build", "-o", path, "-n", "1e5", kind)
			p := startPiped(t, "check", path)
			p.send("a\n")
			within(t, p.stdout)
			testenv.Check(t, os.Truncate(path, size))
			if p.send("a\n"); mem.CanMap {
				outcome{code: within(t, p.code), stderr: within(t, p.stderr)}.expectError(t, "cut short")
			}
			for _, args := range [][]string{
				{"info", path}, {"check", path}, {"add", path}, {"merge", "-o", path, path},
			} {
				attempt("a\n", args...).expectError(t, "cut short")
			}
		}
	}
}

func TestCheckFollowsACopyOverAMappedFile(t *testing.T) {
	if testenv.CatchesBusErrors(t); !mem.CanMap {
		t.Skip("files are not mapped")
	}
	path, newer := filterPath(t), filterPath(t)
	succeed(t, "old\n", "build", "-o", path, "-p", "1e-9")
	succeed(t, "new\n", "build", "-o", newer, "-p", "1e-9")
	shared, err := mmap.OpenShared[string](path) // a live file is mapped at any size
	testenv.Check(t, err)
	defer shared.Close()
	p := startPiped(t, "check", "--follow", path)
	p.send("old\nnew\n")
	within(t, p.stdout)

	testenv.Check(t, os.Truncate(path, 0))
	p.send("old\nnew\n")
	if warning := within(t, p.stderr); !strings.Contains(warning, "no file is answering") {
		t.Errorf("the warning is %q", warning)
	}
	testenv.Check(t, os.WriteFile(path, contents(t, newer), 0o666))
	if got := within(t, p.stdout); got != "new" {
		t.Errorf("got %q", got)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestFailedOutputIsAnError(t *testing.T) {
	path := filterPath(t)
	succeed(t, "a\n", "build", "-o", path)
	for _, args := range [][]string{
		{"check", path}, {"check", "-c", path}, {"info", path}, {"info", "--json", path},
		{"plan", "-n1"}, {"build", "-o-"}, {"--version"}, {"--help"},
	} {
		if code := Main(args, strings.NewReader("a\n"), fullDisk{}, io.Discard); code != exitError {
			t.Errorf("%q: exit code %d", args, code)
		}
	}
}

func TestFullDiskLeavesTheOldFile(t *testing.T) {
	testenv.SkipIfShort(t)
	dir := testenv.SmallDisk(t, 10<<20)
	path, newKeys := filepath.Join(dir, "f.blf"), mailboxes(1000, 2000)
	commands := writers(t, path, newKeys)
	before := contents(t, path)
	for _, args := range commands {
		attempt(newKeys, args...).expectError(t, "no space left")
		names := namesIn(t, dir)
		if !bytes.Equal(contents(t, path), before) || !slices.Equal(names, []string{"f.blf"}) {
			t.Errorf("%s changed the file, or left %q", args[0], names)
		}
	}
}
