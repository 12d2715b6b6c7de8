package server

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func withPassword(c *Config) { c.Password = "sesame" }

// TestOnlyLoopbackWithoutAPassword opens no socket, so that a broken check exposes nothing.
func TestOnlyLoopbackWithoutAPassword(t *testing.T) {
	for address, want := range map[string]error{
		"127.0.0.1:1": nil, "[::1]:1": nil,
		"": ErrExposed, ":1": ErrExposed, "0.0.0.0:1": ErrExposed, "[::]:1": ErrExposed, "192.0.2.1:1": ErrExposed,
	} {
		if _, err := (Config{Address: address}).resolve(); !errors.Is(err, want) {
			t.Errorf("%s: %v", address, err)
		}
		if _, err := (Config{Address: address, Password: "sesame"}).resolve(); err != nil {
			t.Errorf("%s with a password: %v", address, err)
		}
	}
}

func TestAnIPv4AddressOpensNoIPv6(t *testing.T) {
	for address, want := range map[string]string{"0.0.0.0:1": "tcp4", "[::]:1": "tcp", ":1": "tcp"} {
		resolved, err := Config{Address: address, Password: "sesame"}.resolve()
		testenv.Check(t, err)
		if network(resolved) != want {
			t.Errorf("%s: %s", address, network(resolved))
		}
	}
}

func TestPassword(t *testing.T) {
	addr, _ := start(t, withPassword)
	w := dial(t, addr)
	for _, cmd := range commandTable() {
		if cmd.name != "auth" && cmd.name != "hello" && cmd.name != "quit" {
			w.play(cmd.name + " => -NOAUTH Authentication required.")
		}
	}
	w.play(`
		HELLO 3 => -NOAUTH ...
		AUTH "" => -WRONGPASS ...
		AUTH sesam => -WRONGPASS ...
		AUTH other sesame => -WRONGPASS ...
		HELLO 3 AUTH default wrong => -WRONGPASS ...
		PING => -NOAUTH ...
		AUTH sesame => +OK
		BF.ADD f a => :1`)

	// The tight limits end with the command that gives the password.
	w = dial(t, addr)
	w.send("HELLO 3 AUTH default sesame\r\n" + encode("BF.ADD", "f", strings.Repeat("x", 100_000)))
	if hello, added := w.reply(), w.reply(); !strings.HasPrefix(hello, "%7") || added != "#t\r\n" {
		t.Errorf("%q, %q", hello, added)
	}
	for _, in := range []string{"*11\r\n", "*2\r\n$4\r\nAUTH\r\n$16385\r\n"} {
		w = dial(t, addr)
		w.send(in)
		w.ends("-NOAUTH Authentication required. Protocol error")
	}
	connect(t, func(c *Config) { withPassword(c); c.Limits.AuthTime = time.Millisecond }).ends("-NOAUTH no password")
}

func TestAWebPageCannotDriveIt(t *testing.T) {
	addr, _ := start(t, nil)
	w := dial(t, addr)
	w.send("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\nBF.ADD f a\r\n")
	w.ends("")
	dial(t, addr).play("DBSIZE => :0")
}

func TestAnOversizedCommandIsRefusedBeforeItArrives(t *testing.T) {
	addr, _ := start(t, nil)
	for in, want := range map[string]string{
		"PING\r\n*4194305\r\n":   "a command has more than 4194304 arguments",
		"*1\r\n$67108865\r\nabc": "an argument is longer than 67108864 bytes",
	} {
		w := dial(t, addr)
		w.send(in)
		w.ends("-ERR Protocol error: " + want)
	}
}

func TestTransactionLimits(t *testing.T) {
	connect(t, func(c *Config) { c.Limits.Queued, c.Limits.QueuedBytes, c.Limits.Unread = 2, 1000, 500 }).play(`
		MULTI => +OK
		BF.ADD f a => +QUEUED
		PING => +QUEUED
		PING => -ERR a transaction holds at most 2 commands and 1000 bytes
		EXEC => -EXECABORT ...
		MULTI => +OK
		ECHO ` + strings.Repeat("x", 1000) + ` => -ERR a transaction holds at most...
		EXEC => -EXECABORT ...
		DBSIZE => :0
		MULTI => +OK
		ECHO ` + strings.Repeat("x", 600) + ` => +QUEUED
		PING => +QUEUED
		EXEC => *2 $600 ` + strings.Repeat("x", 600) + ` -ERR too many unread replies`)
}

func TestConnectionLimits(t *testing.T) {
	addr, _ := start(t, func(c *Config) { withPassword(c); c.Limits.Connections = 4 })
	var last *wire
	for range 4 {
		last = dial(t, addr)
		last.play("PING => -NOAUTH ...")
		dial(t, addr).ends("-ERR max number of clients reached") // one in four may wait
		last.play("AUTH sesame => +OK")
	}
	dial(t, addr).ends("-ERR max number of clients reached")
	last.Close()
	testenv.Eventually(t, "space for a client", func() bool {
		w := dial(t, addr)
		defer w.Close()
		w.send("AUTH sesame\r\n")
		reply, _ := w.read()
		return reply == "+OK\r\n"
	})
}

// bulky is a command whose reply is a megabyte: a few dozen outgrow any socket's buffers.
func bulky(w *wire) string {
	w.ask("BF.RESERVE", "big", "0.01", "1000000")
	return encode("BF.SCANDUMP", "big", strings.Fields(w.ask("BF.SCANDUMP", "big", "0"))[1][1:])
}

func TestStalledClientsHoldUpNobody(t *testing.T) {
	const replies = 40
	addr, stop := start(t, nil)
	deaf, mute, other := dial(t, addr), dial(t, addr), dial(t, addr)
	deaf.send(strings.Repeat(bulky(deaf), replies) + "BF.ADD done x\r\n")
	mute.send("MULTI\r\nBF.ADD big x\r\n*3\r\n$6\r\nBF.")
	testenv.Eventually(t, "the deaf client's last command", func() bool {
		return other.ask("EXISTS", "done") == ":1\r\n"
	})
	other.play("BF.ADD big x => :1 \n SAVE => +OK")
	for range replies {
		if reply := deaf.reply(); len(reply) < 1<<20 {
			t.Fatalf("a reply of %d bytes", len(reply))
		}
	}
	stop()
	deaf.ends(":1")
	mute.ends("+QUEUED")
}

func TestUnreadRepliesLimit(t *testing.T) {
	addr, _ := start(t, func(c *Config) { c.Limits.Unread, c.Limits.LingerTime = 1<<20, patience })
	w, other := dial(t, addr), dial(t, addr)
	// The padding cannot all be sent until the server has given up and discards it.
	w.send(strings.Repeat(bulky(w), 100) + "BF.ADD late x\r\n")
	w.send(strings.Repeat("\n", 40<<20))
	w.ends("-ERR too many unread replies")
	other.play("EXISTS late => :0")
}
