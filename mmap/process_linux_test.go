//go:build !nommap && !race

package mmap_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

// roles are what this program does as a test's child. Each prints a line for
// every step that it has finished.
var roles = map[string]func(path string, n int64) error{
	"share": func(path string, key int64) error {
		for ; ; key += 2 {
			s, err := mmap.CreateShared[int64](path, 200_000, 1e-6)
			if err != nil {
				return err
			}
			if err := errors.Join(s.Add(key), s.Sync()); err != nil {
				return err
			}
			fmt.Println(key)
			if err := errors.Join(s.Add(key+1), s.Close()); err != nil {
				return err
			}
			fmt.Println(key + 1)
		}
	},
	"save": func(path string, key int64) error {
		f, err := blocked.New[int64](1_000_000, 1e-6)
		for f.Add(0); err == nil; err = mmap.Save(path, f) {
			fmt.Println(key)
		}
		return err
	},
	// read finds the keys below n, with no rights of root's.
	"read": func(path string, n int64) error {
		if os.Getuid() == 0 {
			if err := syscall.Setuid(65534); err != nil {
				return err
			}
		}
		r, err := mmap.Open[int64](path)
		if err != nil {
			return err
		}
		fmt.Println(countPresent(r, 0, n))
		_, err = io.Copy(io.Discard, os.Stdin)
		runtime.KeepAlive(r)
		return err
	},
}

func batches(from, to int64, visit func(keys []int64)) {
	keys := make([]int64, 4096)
	for ; from < to; from += int64(len(keys)) {
		for i := range keys {
			keys[i] = from + int64(i)
		}
		visit(keys[:min(int64(len(keys)), to-from)])
	}
}

func countPresent(r *mmap.Reader[int64], from, to int64) (n int64) {
	found := make([]bool, 4096)
	batches(from, to, func(keys []int64) { n += int64(r.ContainsBatch(keys, found)) })
	return n
}

func TestMain(m *testing.M) {
	if role := roles[os.Getenv("BLOOMLINE_TEST_ROLE")]; role != nil {
		n, _ := strconv.ParseInt(os.Args[2], 10, 64)
		if err := role(os.Args[1], n); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

type child struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func start(t *testing.T, role, path string, n int64) child {
	t.Helper()
	if testing.Short() {
		t.Skip("short runs start no process")
	}
	cmd := exec.Command(os.Args[0], path, fmt.Sprint(n))
	cmd.Env, cmd.Stderr = append(os.Environ(), "BLOOMLINE_TEST_ROLE="+role), os.Stderr
	_, inErr := cmd.StdinPipe()
	out, err := cmd.StdoutPipe()
	testenv.Check(t, errors.Join(inErr, err))
	testenv.Start(t, cmd)
	return child{cmd, bufio.NewScanner(out)}
}

func (c child) next(t *testing.T) int64 {
	t.Helper()
	c.lines.Scan()
	n, err := strconv.ParseInt(c.lines.Text(), 10, 64)
	testenv.Check(t, err)
	return n
}

// kill waits for a first step and a moment more, and returns every step's line.
func (c child) kill(t *testing.T, random *rand.Rand) []int64 {
	t.Helper()
	steps := []int64{c.next(t)}
	time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
	testenv.Check(t, c.Process.Kill())
	for c.lines.Scan() {
		n, _ := strconv.ParseInt(c.lines.Text(), 10, 64)
		steps = append(steps, n)
	}
	if _ = c.Wait(); c.ProcessState.Exited() {
		t.Fatal("the child failed before it was killed")
	}
	return steps
}

func TestKilledSharedWritersLoseNothing(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "keys.blf"), rand.New(rand.NewPCG(1, 1))
	var synced []int64
	for round := range int64(50) {
		for _, writer := range []child{start(t, "share", path, round<<32), start(t, "share", path, round<<32+1<<31)} {
			synced = append(synced, writer.kill(t, random)...)
			r := open(t, path)
			if n := r.ContainsBatch(synced, make([]bool, len(synced))); n != len(synced) {
				t.Fatalf("%d of %d keys are left", n, len(synced))
			}
			r.Close()
		}
		if round%2 == 0 {
			if testenv.Check(t, openShared(t, path).Close()); isLive(t, path) {
				t.Fatal("a writer after the crash did not seal the file")
			}
		}
	}
	t.Logf("100 kills, %d keys", len(synced))
}

func TestKilledSavesLeaveAWholeFileAndOneTemporaryFile(t *testing.T) {
	path, random := saved(t, holding(t, 10, 0)), rand.New(rand.NewPCG(2, 2))
	for range 100 {
		start(t, "save", path, 0).kill(t, random)
		r := open(t, path)
		answersRightly(t, r)
		r.Close()
		if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) > 2 {
			t.Fatalf("litter: %v", entries)
		}
	}
	testenv.Check(t, mmap.Save(path, holding(t, 10, 1)))
	aloneWith(t, path, 1)
}

func TestFullDisk(t *testing.T) {
	path := filepath.Join(testenv.SmallDisk(t, 1<<20), "keys.blf")
	testenv.Check(t, mmap.Save(path, holding(t, 10, 1)))
	large := holding(t, 1_000_000)
	if err := mmap.Save(path, large); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Save: %v", err)
	}
	aloneWith(t, path, 1)

	raw := testenv.Bytes(t, large)
	sparse, err := os.Create(path + ".sparse")
	testenv.Check(t, err)
	_, headErr := sparse.Write(raw[:128])
	_, tailErr := sparse.WriteAt(raw[len(raw)-8:], int64(len(raw)-8))
	testenv.Check(t, errors.Join(headErr, tailErr, sparse.Close()))
	if _, err := mmap.OpenShared[int64](sparse.Name(), mmap.SkipVerify()); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("OpenShared of a sparse copy: %v", err)
	}
}

// publicFile saves a filter where anyone may read it, and nobody write it.
func publicFile(t *testing.T, src io.WriterTo) string {
	path := saved(t, src)
	folder := filepath.Dir(path)
	testenv.Check(t, errors.Join(os.Chmod(path, 0o444), os.Chmod(folder, 0o755), os.Chmod(filepath.Dir(folder), 0o755)))
	return path
}

func TestReadersShareOneCopyOfAReadOnlyFile(t *testing.T) {
	path := publicFile(t, holding(t, 1_000_000, 0, 1, 2))
	if n := start(t, "read", path, 3).next(t); n != 3 {
		t.Errorf("another user found %d of 3 keys", n)
	}
	open(t, path)
	maps, err := os.ReadFile("/proc/self/smaps")
	testenv.Check(t, err)
	_, mapping, _ := strings.Cut(string(maps), path)
	kilobytes := func(field string) (n int) {
		_, rest, _ := strings.Cut(mapping, "\n"+field+":")
		_, err := fmt.Sscan(rest, &n)
		testenv.Check(t, err)
		return n
	}
	if resident, share := kilobytes("Rss"), kilobytes("Pss"); resident < 3500 || share > resident*6/10 {
		t.Errorf("this process is charged %d kB of %d", share, resident)
	}
}

func TestThousandReloadsLeakNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and reads the host's view of the process")
	}
	usage := func(folder string) (descriptors, mapped, pages int) {
		fds, _ := os.ReadDir("/proc/self/fd")
		maps, _ := os.ReadFile("/proc/self/maps")
		statm, _ := os.ReadFile("/proc/self/statm")
		pages, _ = strconv.Atoi(strings.Fields(string(statm))[1])
		return len(fds), strings.Count(string(maps), folder), pages
	}
	for name, copyUpTo := range map[string]uint64{"copied": 1 << 30, "mapped": 0} {
		t.Run(name, func(t *testing.T) {
			path := saved(t, holding(t, 550_000, 0)) // large enough to be off the heap
			folder := filepath.Dir(path)
			files := [2]string{saved(t, holding(t, 550_000, 0, 1)), saved(t, holding(t, 550_000, 0, 2))}
			f := follow(t, path, func(o *file.Options) { o.CopyUpTo = copyUpTo })
			descriptors, _, pages := usage(folder)
			stop := during(func() { answersRightly(t, f.Current()) })
			for i := range 1000 {
				testenv.Check(t, os.Link(files[i%2], path+".new"))
				testenv.Check(t, os.Rename(path+".new", path))
				testenv.Check(t, f.Reload())
				if !f.Current().Contains(int64(1 + i%2)) {
					t.Fatalf("reload %d kept the old file", i)
				}
			}
			stop()
			// Up to 64 MiB of them may await a collection, in two mappings each.
			testenv.Eventually(t, "the old files to go", func() bool {
				descriptorsNow, mapped, pagesNow := usage(folder)
				return descriptorsNow <= descriptors && mapped <= 2*70 && (pagesNow-pages)*os.Getpagesize() < 90<<20
			})
		})
	}
}
