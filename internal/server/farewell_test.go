package server

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// halfClose asks for more replies than the sockets can hold, ends its own stream, and returns the replies' size.
func halfClose(t *testing.T, s *Server) (w *wire, size int64) {
	const commands = 200
	w = dial(t, s.Addr().String())
	conn := w.Conn.(*net.TCPConn)
	testenv.Check(t, conn.SetReadBuffer(64<<10))
	text := strings.Repeat("x", 100_000)
	w.send(strings.Repeat(encode("ECHO", text), commands))
	testenv.Check(t, conn.CloseWrite())
	size = commands * int64(len("$100000\r\n"+text+"\r\n"))
	testenv.Eventually(t, "the last reply to be queued", func() bool { return s.sent.Load() == size })
	return w, size
}

func (s *Server) countSessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sessions)
}

// TestASlowReaderGetsItsLastReplies reads too slowly for the system to wake the server's write before its deadline.
func TestASlowReaderGetsItsLastReplies(t *testing.T) {
	testenv.SkipIfShort(t)
	const stallTime = time.Second
	s, _ := startServer(t, t.TempDir(), func(c *Config) {
		c.Limits.StallTime, c.Limits.FarewellTime = stallTime, stallTime
	})
	w, size := halfClose(t, s)
	var received int64
	for began := time.Now(); time.Since(began) < 3*stallTime; time.Sleep(stallTime / 20) {
		n, err := io.CopyN(io.Discard, w, 32<<10)
		testenv.Check(t, err)
		received += n
	}
	n, err := io.Copy(io.Discard, w)
	received += n
	if received != size || err != nil {
		t.Errorf("got %d of %d bytes: %v", received, size, err)
	}
}

func TestAClientThatTakesNoneOfItsLastRepliesIsClosed(t *testing.T) {
	s, _ := startServer(t, t.TempDir(), func(c *Config) { c.Limits.StallTime = 10 * time.Millisecond })
	halfClose(t, s)
	testenv.Eventually(t, "the session to end", func() bool { return s.countSessions() == 0 })
	if used := s.buffers.used.Load(); used != 0 {
		t.Errorf("%d bytes of buffers are still counted", used)
	}
}

func TestLastRepliesDoNotKeepTheServerFromStopping(t *testing.T) {
	s, stop := startServer(t, t.TempDir(), func(c *Config) { c.Limits.FarewellTime = 10 * time.Millisecond })
	halfClose(t, s)
	go stop()
	testenv.Eventually(t, "the session to end", func() bool { return s.countSessions() == 0 })
}
