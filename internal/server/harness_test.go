package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/server/store"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// patience is a timeout that only a hung test reaches.
const patience = 5 * time.Minute

// start runs a server in this process until stop or the end of the test.
func start(t testing.TB, adjust func(*Config)) (addr string, stop func()) {
	t.Helper()
	return startIn(t, t.TempDir(), adjust)
}

func startIn(t testing.TB, dir string, adjust func(*Config)) (addr string, stop func()) {
	t.Helper()
	s, stop := startServer(t, dir, adjust)
	return s.Addr().String(), stop
}

func startServer(t testing.TB, dir string, adjust func(*Config)) (s *Server, stop func()) {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	config := Config{Address: "127.0.0.1:0", Limits: DefaultLimits, Log: log}
	config.Limits.AuthTime, config.Limits.StallTime, config.Limits.FarewellTime = patience, patience, patience
	if adjust != nil {
		adjust(&config)
	}
	filters, err := store.Open(store.Config{Dir: dir, MaxMemory: 64 << 20, MinJournal: store.MinJournal, Log: log})
	testenv.Check(t, err)
	s, err = Listen(config)
	testenv.Check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.Serve(ctx, filters)
		if err := filters.Close(); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return s, stop
}

// wire is a client that works with the protocol's raw bytes.
type wire struct {
	t testing.TB
	net.Conn
	in *bufio.Reader
}

func dial(t testing.TB, addr string) *wire {
	t.Helper()
	return dialOver(t, "tcp", addr)
}

func dialOver(t testing.TB, network, addr string) *wire {
	t.Helper()
	conn, err := net.Dial(network, addr)
	testenv.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	testenv.Check(t, conn.SetDeadline(time.Now().Add(patience)))
	return &wire{t, conn, bufio.NewReader(conn)}
}

func connect(t testing.TB, adjust func(*Config)) *wire {
	addr, _ := start(t, adjust)
	return dial(t, addr)
}

func encode(args ...string) string {
	out := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		out = fmt.Appendf(out, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return string(out)
}

func (w *wire) send(raw string) {
	w.t.Helper()
	_, err := io.WriteString(w, raw)
	testenv.Check(w.t, err)
}

// read returns one whole reply as it was sent.
func (w *wire) read() (string, error) {
	var reply strings.Builder
	for left := 1; left > 0; left-- {
		line, err := w.in.ReadString('\n')
		if err != nil {
			return "", err
		}
		reply.WriteString(line)
		switch n, _ := strconv.Atoi(strings.TrimSpace(line[1:])); {
		case line[0] == '*':
			left += n
		case line[0] == '%':
			left += 2 * n
		case line[0] == '$' && n >= 0:
			if _, err := io.CopyN(&reply, w.in, int64(n)+2); err != nil {
				return "", err
			}
		}
	}
	return reply.String(), nil
}

func (w *wire) reply() string {
	w.t.Helper()
	reply, err := w.read()
	testenv.Check(w.t, err)
	return reply
}

func (w *wire) ask(args ...string) string {
	w.t.Helper()
	w.send(encode(args...))
	return w.reply()
}

// play runs lines of the form "command => reply". The reply is written with
// spaces in place of its line ends, and a final "..." matches any rest.
func (w *wire) play(script string) {
	w.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		w.send(command + "\r\n")
		got := strings.TrimSpace(strings.ReplaceAll(w.reply(), "\r\n", " "))
		if prefix, open := strings.CutSuffix(want, "..."); got != want && (!open || !strings.HasPrefix(got, prefix)) {
			w.t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

// ends checks the last reply before the server closes the connection.
func (w *wire) ends(want string) {
	w.t.Helper()
	last := ""
	for {
		reply, err := w.read()
		if err != nil {
			break
		}
		last = reply
	}
	if !strings.HasPrefix(last, want) || want == "" && last != "" {
		w.t.Errorf("the last reply is %.200q, want %q", last, want)
	}
}
