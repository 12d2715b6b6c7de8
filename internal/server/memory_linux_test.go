package server

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// reserveAll makes filters until the server has no more memory, and touches their pages.
func reserveAll(w *wire, prefix string, capacity int) (names []string) {
	touch := ledger{}
	for {
		touch.name = fmt.Sprint(prefix, len(names))
		reply := w.ask("BF.RESERVE", touch.name, "0.01", fmt.Sprint(capacity), "NONSCALING")
		if strings.HasPrefix(reply, "-OOM") {
			return names
		}
		if reply != "+OK\r\n" {
			w.t.Fatalf("%s: %q", touch.name, reply)
		}
		w.send(touch.command("BF.MADD", 0, capacity/1000))
		w.reply()
		names = append(names, touch.name)
	}
}

// churn fills the server with filters of one size after another, in Go's heap and outside
// it, and each time deletes every other one. It returns how many it made.
func churn(t *testing.T, w *wire) (made int) {
	var kept []string
	for round, capacity := range []int{1_400_000, 1_400_000, 60_000, 1_400_000, 1_800_000, 1_400_000, 1_800_000} {
		names := reserveAll(w, fmt.Sprint(round, "-"), capacity)
		made += len(names)
		deleted := append([]string{"DEL", "none"}, kept...)
		kept = nil
		for i, name := range names {
			if i%2 == 0 {
				deleted = append(deleted, name)
			} else {
				kept = append(kept, name)
			}
		}
		if reply := w.ask(deleted...); reply != fmt.Sprintf(":%d\r\n", len(deleted)-2) {
			t.Fatalf("DEL: %q", reply)
		}
	}
	return made
}

func TestMemoryOfTheProcess(t *testing.T) {
	testenv.SkipIfShort(t)
	program := testenv.Command(t)
	t.Run("keeps to the limits", func(t *testing.T) { testPeakMemory(t, program) })
	t.Run("keeps to them with no filter", func(t *testing.T) { testPeakMemoryOfBuffers(t, program) })
	t.Run("limit on data", func(t *testing.T) { testDataLimit(t, program) })
}

// peakMemory returns the most bytes that a running process has had resident.
func peakMemory(t *testing.T, cmd *exec.Cmd) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	testenv.Check(t, err)
	var kibibytes float64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	testenv.Check(t, err)
	t.Logf("the process reached %.0f MB", kibibytes*1024/1e6)
	return kibibytes * 1024
}

func testPeakMemory(t *testing.T, program string) {
	const sum = 320e6
	cmd, addr := spawn(t, t.TempDir(), program, "serve", "--max-memory", "300MB", "--max-buffers", "20MB")
	made := churn(t, dial(t, addr))
	if peak := peakMemory(t, cmd); peak > 1.1*sum || peak < sum/2 {
		t.Errorf("%d filters took the process to %.0f bytes", made, peak)
	}
}

// testPeakMemoryOfBuffers keeps most of the buffers full of unread replies, while another client makes garbage.
func testPeakMemoryOfBuffers(t *testing.T, program string) {
	const sum = 210e6
	cmd, addr := spawn(t, t.TempDir(), program, "serve", "--max-memory", "10MB", "--max-buffers", "200MB")
	text := strings.Repeat("x", 500_000)
	echo := encode("ECHO", text)
	for range 2 {
		deaf := dial(t, addr)
		for range 180 {
			deaf.send(echo)
		}
	}
	w := dial(t, addr)
	for range 500 {
		w.send(echo)
		if len(w.reply()) < len(text) {
			t.Fatal("the echo was refused")
		}
	}
	if peak := peakMemory(t, cmd); peak > 1.3*sum || peak < sum/2 {
		t.Errorf("the process reached %.0f bytes", peak)
	}
}

func testDataLimit(t *testing.T, program string) {
	_, addr := spawn(t, t.TempDir(), "sh", "-c", `ulimit -d 400000; exec "$0" "$@"`, program, "serve")
	w := dial(t, addr)
	// The filters outside the heap come first, because the heap never gives addresses back.
	for _, capacity := range []int{10_000_000, 1_400_000} {
		first := len(reserveAll(w, "", capacity))
		w.play("FLUSHALL => +OK")
		if again := len(reserveAll(w, "", capacity)); again <= first/2 {
			t.Errorf("the server took %d filters for %d, and only %d once they were deleted", first, capacity, again)
		}
		w.play("FLUSHALL => +OK")
	}
	if made := churn(t, w); made < 100 {
		t.Errorf("only %d filters were made", made)
	}
	w.play("FLUSHALL => +OK \n BF.RESERVE f 0.01 1400000 NONSCALING => +OK \n SAVE => +OK")
}
