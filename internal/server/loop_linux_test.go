package server

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func (s *Server) countParked() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.loops {
		l.mu.Lock()
		n += len(l.sessions)
		l.mu.Unlock()
	}
	return n
}

// TestAParkedSessionMeetsEveryEnd has each thing that a loop leaves to a goroutine happen to a parked session.
func TestAParkedSessionMeetsEveryEnd(t *testing.T) {
	s, stop := startServer(t, t.TempDir(), nil)
	long := strings.Repeat("x", 3<<20)
	for name, happen := range map[string]func(*wire){
		"slow command": func(w *wire) {
			w.send("BF.ADD f a\r\nSAVE\r\nBF.EXISTS f a\r\nQUIT\r\n")
			if got := w.reply() + w.reply() + w.reply(); got != ":1\r\n+OK\r\n:1\r\n" {
				t.Errorf("around SAVE: %q", got)
			}
			w.ends("+OK")
		},
		"long command and reply": func(w *wire) {
			if w.ask("ECHO", long) != fmt.Sprintf("$%d\r\n%s\r\n", len(long), long) {
				t.Error("the echo differs")
			}
		},
		"full socket": func(w *wire) {
			const n = 1000
			w.send(strings.Repeat(encode("ECHO", long[:20_000]), n))
			for range n {
				if reply := w.reply(); len(reply) != 20_010 {
					t.Fatalf("a reply of %d bytes", len(reply))
				}
			}
		},
		"bad input": func(w *wire) { w.send("PING\r\n*1\r\n:"); w.ends("-ERR Protocol error") },
		"half close": func(w *wire) {
			w.send("BF.EXISTS g a\r\n")
			testenv.Check(t, w.Conn.(*net.TCPConn).CloseWrite())
			w.ends(":0")
		},
		"reset": func(w *wire) { testenv.Check(t, w.Conn.(*net.TCPConn).SetLinger(0)) },
	} {
		w := park(t, s)
		happen(w)
		w.Close()
		testenv.Eventually(t, "the end after "+name, func() bool { return s.countSessions() == 0 })
	}
	w := park(t, s)
	stop()
	w.ends("")
}

// TestAnIdleSessionGivesWayWheneverItWouldPark has the long reply come at each step toward parking, and after it.
func TestAnIdleSessionGivesWayWheneverItWouldPark(t *testing.T) {
	addr := withBuffers(t, 1500<<10)
	other := dial(t, addr)
	other.play("BF.RESERVE f 0.01 700000 NONSCALING => +OK")
	cursor := strings.Fields(other.ask("BF.SCANDUMP", "f", "0"))[1][1:]
	for before := range calmExchanges + 2 {
		w := dial(t, addr)
		for range before {
			w.play("PING => +PONG")
		}
		if reply := w.ask("BF.SCANDUMP", "f", cursor); len(reply) < 820<<10 {
			t.Fatalf("a reply of %d bytes: %.80q", len(reply), reply)
		}
		other.awaitBuffers(0, 0)
	}
}

func park(t *testing.T, s *Server) *wire {
	w := dial(t, s.Addr().String())
	w.play(strings.Repeat("PING => +PONG\n", calmExchanges+1))
	testenv.Eventually(t, "the session to park", func() bool { return s.countParked() == 1 })
	return w
}

// TestSessionsThatShareBatchesGetTheirOwnReplies also has a filter fill up in the middle of a batch.
func TestSessionsThatShareBatchesGetTheirOwnReplies(t *testing.T) {
	const clients, rounds, capacity = 12, 100, 500
	addr, _ := start(t, nil)
	dial(t, addr).play(fmt.Sprintf(`
		BF.RESERVE f 1e-12 100 => +OK
		BF.RESERVE fixed 1e-12 %d NONSCALING => +OK
		SELECT 1 => +OK
		BF.RESERVE f 1e-12 100 => +OK`, capacity))
	wires := make([]*wire, clients)
	for i := range wires {
		wires[i] = dial(t, addr)
		wires[i].play(fmt.Sprintf("SELECT %d => +OK", i%3/2))
	}
	var running sync.WaitGroup
	added := make([]int, clients)
	for i, w := range wires {
		running.Go(func() {
			for round := range rounds {
				item := fmt.Sprint(i, "-", round)
				w.play("BF.MADD f " + item + " " + item + " => *2 :1 :0")
				w.play("BF.MEXISTS f absent " + item + " absent => *3 :0 :1 :0")
				if reply := w.ask("BF.INSERT", "fixed", "NOCREATE", "ITEMS", item); reply == "*1\r\n:1\r\n" {
					added[i]++
					w.play("BF.EXISTS fixed " + item + " => :1")
				} else {
					w.play("BF.EXISTS fixed " + item + " => :0")
				}
			}
		})
	}
	running.Wait()
	total := 0
	for _, n := range added {
		total += n
	}
	if total != capacity {
		t.Errorf("a filter for %d acknowledged %d adds", capacity, total)
	}
	wires[0].play(fmt.Sprint("BF.CARD f => :", clients*2/3*rounds))
}

// TestNoLoopRunsASlowCommand holds the store's lock, for which a loop that ran the command would wait.
func TestNoLoopRunsASlowCommand(t *testing.T) {
	s, _ := startServer(t, t.TempDir(), nil)
	parked := func(n int) func() bool { return func() bool { return s.countParked() == n } }
	for _, command := range []string{"KEYS *", "SCAN 0 COUNT 1000000", "INFO none", "BF.SCANDUMP f 0", "EXEC"} {
		w := park(t, s)
		if command == "EXEC" {
			w.play("MULTI => +OK \n KEYS * => +QUEUED" + strings.Repeat("\n PING => +QUEUED", calmExchanges+1))
			testenv.Eventually(t, "the transaction to park", parked(1))
		}
		func() {
			s.store.Lock()
			defer s.store.Unlock()
			w.send(command + "\r\n")
			testenv.Eventually(t, command+" to leave the loop", parked(0))
		}()
		w.reply()
	}
}
