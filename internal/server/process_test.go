//go:build unix

package server

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testdumps"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// spawn starts a command line that ends in `bloomline serve`, on a port of its choosing.
func spawn(t *testing.T, dir string, line ...string) (cmd *exec.Cmd, addr string) {
	t.Helper()
	cmd = exec.Command(line[0], append(line[1:], "--listen", "127.0.0.1:0", "--dir", dir)...)
	stderr, err := cmd.StderrPipe()
	testenv.Check(t, err)
	testenv.Start(t, cmd)
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if m := regexp.MustCompile(`ready address=(\S+)`).FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return cmd, m[1]
		}
		said = append(said, lines.Text())
	}
	t.Fatalf("the server did not start: %q", said)
	return nil, ""
}

// ledger keeps track of what one writer has added to its filter. The items are the numbers from 0 on.
type ledger struct {
	name  string
	batch int // items in each command
	next  int // The server has acknowledged the items below this one.
}

func (l *ledger) command(verb string, from, n int) string {
	args := []string{verb, l.name}
	for i := range n {
		args = append(args, fmt.Sprint(from+i))
	}
	return encode(args...)
}

// write adds some batches, and stops early if the server dies. The ledger named "transactions"
// renames its filter and back in each transaction, so a crash that split one would lose the filter.
func (l *ledger) write(w *wire, batches int) {
	for range batches {
		out, replies := l.command("BF.MADD", l.next, l.batch), 1
		if l.name == "transactions" {
			out = "MULTI\r\n" + out + "RENAME transactions away\r\nRENAME away transactions\r\nEXEC\r\n"
			replies = 5
		}
		_, err := io.WriteString(w, out)
		reply := ""
		for i := 0; i < replies && err == nil; i++ {
			reply, err = w.read()
		}
		if err != nil {
			return
		}
		if strings.Contains(reply, "-") {
			w.t.Errorf("%s: %.100q", l.name, reply)
			return
		}
		l.next += l.batch
	}
}

// fillDisk adds until not even one item fits.
func (l *ledger) fillDisk(w *wire) {
	w.play("BF.RESERVE " + l.name + " 1e-9 100000 => +OK")
	for _, l.batch = range []int{100, 1} {
		for ; l.next < 100_000; l.next += l.batch {
			w.send(l.command("BF.MADD", l.next, l.batch))
			if strings.HasPrefix(w.reply(), "-MISCONF") {
				break
			}
		}
	}
}

// lost counts the acknowledged items from one on that the server lacks.
func (l *ledger) lost(w *wire, from int) (n int) {
	for ; from < l.next; from += 10_000 {
		asked := min(10_000, l.next-from)
		w.send(l.command("BF.MEXISTS", from, asked))
		n += asked - strings.Count(w.reply(), ":1")
	}
	return n
}

// verify checks the acknowledged items from one on, and makes the filter if there is none yet.
func (l *ledger) verify(w *wire, from int) {
	if lost := l.lost(w, from); lost > 0 {
		w.t.Fatalf("%s has lost %d of %d adds", l.name, lost, l.next)
	}
	w.ask("BF.RESERVE", l.name, "1e-6", "1000")
}

func (w *wire) loadDump(name string, dump testdumps.Dump) {
	for _, c := range dump.Chunks {
		if reply := w.ask("BF.LOADCHUNK", name, fmt.Sprint(c.Cursor), string(c.Data)); reply != "+OK\r\n" {
			w.t.Fatal(reply)
		}
	}
}

// startLoad has every ledger add until the server dies.
func startLoad(t *testing.T, addr string, ledgers []*ledger) *sync.WaitGroup {
	load := new(sync.WaitGroup)
	begin := make(chan struct{})
	for _, l := range ledgers {
		w := dial(t, addr)
		l.write(w, 1) // However slow the disk is, the kill has something to lose.
		load.Go(func() {
			<-begin
			l.write(w, math.MaxInt)
			w.Close()
		})
	}
	close(begin)
	return load
}

// killUnderLoad repeatedly kills a server that is adding keys and layers and, every
// other time, writing snapshots. In one more round it stops the server with SIGTERM.
func killUnderLoad(t *testing.T, kills int) (acknowledged int) {
	program, dir := testenv.Command(t), t.TempDir()
	random := rand.New(rand.NewPCG(1, uint64(kills)))
	ledgers := []*ledger{{"single", 1, 0}, {"batches", 100, 0}, {"long", 3000, 0}, {"transactions", 10, 0}}
	moved := testdumps.Read(t, "grown")
	checked := make([]int, len(ledgers))
	for round := range kills + 1 {
		cmd, addr := spawn(t, dir, program, "serve", "--fsync", []string{"everysec", "everysec", "always"}[round%3])
		w := dial(t, addr)
		if round == 0 {
			w.loadDump("batches", moved) // This filter's adds lie above RedisBloom's layers.
		}
		w.play(fmt.Sprintf("BF.EXISTS batches %s => :1", moved.Keys[len(moved.Keys)-1-round%1000]))
		for i, l := range ledgers {
			l.verify(w, checked[i])
			checked[i] = l.next
		}
		load := startLoad(t, addr, ledgers)
		if round%2 == 1 {
			w.send(strings.Repeat("SAVE\r\n", 20))
		}
		time.Sleep(time.Duration(5+random.IntN(60)) * time.Millisecond)
		if round < kills {
			testenv.Kill(cmd)
		} else {
			testenv.Check(t, cmd.Process.Signal(syscall.SIGTERM))
			testenv.Check(t, cmd.Wait())
		}
		load.Wait()
		w.Close()
	}

	_, addr := spawn(t, dir, program, "serve")
	w := dial(t, addr)
	w.play(fmt.Sprintf("BF.EXISTS batches %s => :1", moved.Keys[len(moved.Keys)-1]))
	for _, l := range ledgers {
		l.verify(w, 0)
		t.Logf("%s: %d acknowledged adds", l.name, l.next)
		acknowledged += l.next
	}
	return acknowledged
}

func TestKillsUnderLoad(t *testing.T) {
	testenv.SkipIfShort(t)
	if killUnderLoad(t, 6) == 0 {
		t.Error("no add was acknowledged")
	}
}

// TestTheProgram has subtests because linking the program takes seconds.
func TestTheProgram(t *testing.T) {
	testenv.SkipIfShort(t)
	program := testenv.Command(t)
	t.Run("command line", func(t *testing.T) { testCommandLine(t, program) })
	t.Run("limit on file size", func(t *testing.T) { testFileSizeLimit(t, program) })
	t.Run("limit on open files", func(t *testing.T) { testOpenFilesLimit(t, program) })
	t.Run("limit on open files, with busy clients", func(t *testing.T) { testBusyAtOpenFilesLimit(t, program) })
}

func testFileSizeLimit(t *testing.T, program string) {
	dir := t.TempDir()
	cmd, addr := spawn(t, dir, "sh", "-c", `ulimit -f 2400; exec "$0" "$@"`, program, "serve") // in blocks of 512 bytes
	w, l := dial(t, addr), ledger{name: "f"}
	l.fillDisk(w)
	w.play(`
		BF.ADD f refused => -MISCONF cannot write to the disk...
		BF.ADD f refused => -MISCONF ...
		BF.ADD new x => -MISCONF ...
		BF.MEXISTS f 0 refused => *2 :1 :0
		DBSIZE => :1`)
	if info := w.ask("INFO"); !strings.Contains(info, "aof_last_write_status:err") {
		t.Error(info)
	}
	w.play("BF.EXISTS f 1 => :1")
	testenv.Kill(cmd)
	_, addr = spawn(t, dir, program, "serve")
	w = dial(t, addr)
	if lost := l.lost(w, 0); lost > 0 || l.next < 1000 {
		t.Errorf("%d of %d adds are lost", lost, l.next)
	}
	w.play("BF.ADD f refused => :1")
}

// nearlyFull returns a folder with space for some 200 kB of adds, and a file whose removal makes more.
func nearlyFull(t *testing.T) (dir, ballast string) {
	dir = testenv.SmallDisk(t, 5<<20)
	ballast = filepath.Join(dir, "ballast")
	testenv.Check(t, os.WriteFile(ballast, make([]byte, 3800<<10), 0o600))
	return dir, ballast
}

// takeTheRest fills the disk to its last block, as another program might.
func takeTheRest(t *testing.T, dir string) {
	if err := os.WriteFile(filepath.Join(dir, "rest"), make([]byte, 5<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

func TestAFullDiskThatGetsSpaceAgain(t *testing.T) {
	testenv.SkipIfShort(t)
	dir, ballast := nearlyFull(t)
	l := ledger{name: "f"}
	addr, stop := startIn(t, dir, nil)
	l.fillDisk(dial(t, addr))
	takeTheRest(t, dir)
	stop()

	addr, stop = startIn(t, dir, nil)
	w := dial(t, addr)
	w.play("BF.MADD f a b c => -MISCONF ... \n BF.MEXISTS f 0 a => *2 :1 :0")
	testenv.Check(t, os.Remove(ballast))
	w.play("BF.ADD f a => :1 \n SAVE => +OK \n BF.ADD f b => :1")
	stop()

	addr, _ = startIn(t, dir, nil)
	w = dial(t, addr)
	if lost := l.lost(w, 0); lost > 0 || l.next < 1000 {
		t.Errorf("%d of %d adds are lost", lost, l.next)
	}
	w.play("BF.MEXISTS f a b c => *3 :1 :1 :0")
}

func TestAWriteThatTheDiskCannotHoldLeavesNoTrace(t *testing.T) {
	testenv.SkipIfShort(t)
	dir, _ := nearlyFull(t)
	addr, stop := startIn(t, dir, nil)
	w, tooMany := dial(t, addr), (&ledger{name: "next"}).command("BF.MADD", 0, 200_000)
	w.play("BF.ADD live old => :1 \n BF.ADD other x => :1 \n MULTI => +OK \n DEL other => +QUEUED")
	w.send(tooMany)
	w.reply()
	w.play("RENAME live away => +QUEUED \n BF.EXISTS live old => +QUEUED")
	if reply := w.ask("EXEC"); strings.Count(reply, "-MISCONF") != 3 || !strings.HasSuffix(reply, ":1\r\n") {
		t.Errorf("EXEC: %.500q", reply)
	}
	w.send(tooMany)
	if !strings.HasPrefix(w.reply(), "-MISCONF") {
		t.Error("the add was not refused")
	}
	const unchanged = "EXISTS live other => :2 \n DBSIZE => :2"
	w.play(unchanged + "\n BF.ADD live fits => :1")
	stop()
	addr, _ = startIn(t, dir, nil)
	dial(t, addr).play(unchanged)
}

func TestAFullDiskCanBeFreedThroughTheServer(t *testing.T) {
	testenv.SkipIfShort(t)
	dir, _ := nearlyFull(t)
	addr, stop := startIn(t, dir, nil)
	w, long := dial(t, addr), strings.Repeat("n", 4096) // no block has space left for its record
	w.play("BF.ADD a x => :1 \n BF.ADD " + long + " x => :1")
	(&ledger{name: "f"}).fillDisk(w)
	takeTheRest(t, dir)
	w.play(`
		DEL ` + long + ` => :1
		MULTI => +OK
		DEL a => +QUEUED
		EXEC => *1 :1
		BF.ADD new x => -MISCONF ...
		FLUSHALL => +OK
		SAVE => +OK
		BF.ADD new x => :1`)
	stop()
	addr, _ = startIn(t, dir, nil)
	dial(t, addr).play("SCAN 0 => *2 $1 0 *1 $3 new")
}

func testOpenFilesLimit(t *testing.T, program string) {
	_, addr := spawn(t, t.TempDir(), "sh", "-c", `ulimit -n 100; exec "$0" "$@"`, program, "serve")
	w := dial(t, addr)
	fit, err := strconv.Atoi(strings.Fields(w.ask("CONFIG", "GET", "maxclients"))[4])
	if err != nil || fit >= 100 {
		t.Fatalf("maxclients is %d: %v", fit, err)
	}
	for range fit - 1 {
		dial(t, addr).play("PING => +PONG")
	}
	for range 150 {
		dial(t, addr).ends("-" + errMaxClients)
	}
	w.play("BF.ADD f a => :1 \n SAVE => +OK")
}

// testBusyAtOpenFilesLimit has every client of a full server enter and leave an event loop, again and again.
func testBusyAtOpenFilesLimit(t *testing.T, program string) {
	_, addr := spawn(t, t.TempDir(), "sh", "-c", `ulimit -n 512; GOMAXPROCS=32 exec "$0" "$@"`, program, "serve")
	saver := dial(t, addr)
	fit, err := strconv.Atoi(strings.Fields(saver.ask("CONFIG", "GET", "maxclients"))[4])
	testenv.Check(t, err)
	clients := make([]*wire, fit-1)
	for i := range clients {
		clients[i] = dial(t, addr)
	}
	askAll := func(command string) {
		for _, w := range clients {
			w.send(command)
		}
		for _, w := range clients {
			w.reply()
		}
	}
	for range 30 {
		for range calmExchanges + 1 {
			askAll("PING\r\n")
		}
		saver.send("SAVE\r\n")
		askAll("INFO cluster\r\n") // too slow for a loop
		if reply := saver.reply(); reply != "+OK\r\n" {
			t.Fatalf("SAVE: %q", reply)
		}
	}
}

func testCommandLine(t *testing.T, program string) {
	t.Chdir(t.TempDir())
	testenv.Check(t, os.WriteFile("password", []byte("\ufeffopen sesame \r\n \r\n"), 0o600))
	build := exec.Command(program, "build", "-o", "list.blf", "-p", "1e-9", "-n", "10")
	build.Stdin = strings.NewReader("a\nb\n")
	testenv.Check(t, build.Run())

	_, addr := spawn(t, "data", program, "serve", "--password-file", "password",
		"--file", "list=list.blf", "--import", "own=list.blf", "--max-memory", "1MB", "--max-buffers", "2MB")
	dial(t, addr).play(`
		AUTH "open sesame" => +OK
		BF.MEXISTS list a c => *2 :1 :0
		BF.CARD list => :2
		BF.MADD own a c => *2 :0 :1
		BF.ADD ../escape x => :1
		CONFIG GET maxmemory-clients => *2 $17 maxmemory-clients $7 2000000
		CONFIG GET maxmemory => *2 $9 maxmemory $7 1000000`)
	if all, _ := filepath.Glob("*"); !slices.Equal(all, []string{"data", "list.blf", "password"}) {
		t.Errorf("the server made %q", all)
	}
	second := exec.Command(program, "serve", "--listen", "127.0.0.1:0", "--dir", "data")
	if out, _ := second.CombinedOutput(); !strings.Contains(string(out), "another server is using the folder data") {
		t.Errorf("a second server: %s", out)
	}

	twice := exec.Command(program, "serve", "--listen", "127.0.0.1:0", "--dir", "other",
		"--file", "a=list.blf", "--file", "a=list.blf")
	if out, _ := twice.CombinedOutput(); !strings.Contains(string(out), `the name "a" is taken`) {
		t.Errorf("two files under one name: %s", out)
	}

	t.Setenv("BLOOMLINE_PASSWORD", "from-env")
	_, addr = spawn(t, "other", program, "serve")
	dial(t, addr).play("PING => -NOAUTH ... \n AUTH from-env => +OK")
}
