package server

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

const outOfBuffers = "-OOM the clients' commands and replies"

func withBuffers(t *testing.T, limit int64) (addr string) {
	addr, _ = start(t, func(c *Config) { c.Limits.Buffers, c.Limits.LingerTime = limit, patience })
	return addr
}

func (w *wire) awaitBuffers(least, most int) {
	testenv.Eventually(w.t, "the count of buffers", func() bool {
		found := regexp.MustCompile(`mem_clients_normal:(\d+)`).FindStringSubmatch(w.ask("INFO", "memory"))
		n, _ := strconv.Atoi(found[1])
		return least <= n && n <= most
	})
}

func TestConnectionsShareOneLimitOnMemory(t *testing.T) {
	addr := withBuffers(t, 1500<<10)
	hog, other := dial(t, addr), dial(t, addr)
	long := encode("BF.EXISTS", "f", strings.Repeat("x", 900<<10))
	hog.send(long[:len(long)-1])
	other.awaitBuffers(900<<10, 1<<20)

	w := dial(t, addr)
	w.send(long)
	w.ends(outOfBuffers)

	w = dial(t, addr)
	w.send(encode(append([]string{"BF.MEXISTS"}, make([]string, 30_000)...)...)) // short, but costly to parse
	w.ends(outOfBuffers)

	other.send(bulky(other))
	if reply := other.reply(); !strings.HasPrefix(reply, outOfBuffers) {
		t.Errorf("a long reply: %.100q", reply)
	}
	other.play("BF.ADD f a => :1")

	hog.send("\n")
	hog.reply()
	other.awaitBuffers(0, 0) // an idle connection gives way
	other.send(long)
	if other.reply() != ":0\r\n" {
		t.Error("the memory did not come back")
	}
}

func TestTransactionsCountAsBuffers(t *testing.T) {
	addr := withBuffers(t, 100<<10)
	w := dial(t, addr)
	w.play("MULTI => +OK")
	for i := 0; !strings.HasPrefix(w.ask("BF.ADD", "f", strings.Repeat("x", 2000)), outOfBuffers); i++ {
		if i == 100 {
			t.Fatal("the transaction has no limit")
		}
	}
	w.play("EXEC => -EXECABORT ... \n DBSIZE => :0")
	w.awaitBuffers(0, 0)
}

func TestUnreadRepliesCountAsBuffers(t *testing.T) {
	addr := withBuffers(t, 4<<20)
	deaf, other := dial(t, addr), dial(t, addr)
	// The padding cannot all be sent until the server has dealt with the dumps.
	deaf.send(strings.Repeat(bulky(deaf), 100))
	deaf.send(strings.Repeat(encode("EXISTS", strings.Repeat("x", 20<<10)), 2000))
	for i := 0; !strings.HasPrefix(deaf.reply(), outOfBuffers); i++ {
		if i == 100 {
			t.Fatal("unread replies have no limit")
		}
	}
	deaf.Close()
	other.awaitBuffers(0, 0)
}
