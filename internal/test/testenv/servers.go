package testenv

import (
	"bufio"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Start starts cmd, and kills it when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	Check(t, cmd.Start())
	t.Cleanup(func() { Kill(cmd) })
}

// Kill ends a started command as kill -9 does, and waits for it.
func Kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have ended already
	_ = cmd.Wait()
}

// Eventually waits until done reports true. The limit only ends a hung test.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitListener waits until addr takes connections.
func AwaitListener(t testing.TB, addr string) {
	t.Helper()
	Eventually(t, "a listener on "+addr, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

// Serve starts the server that command makes, and waits until it logs a line with the text ready.
// Another process may take a free port first, so command is called again if its port was in use.
func Serve(t testing.TB, ready string, command func() *exec.Cmd) *exec.Cmd {
	t.Helper()
	for attempt := 1; ; attempt++ {
		cmd := command()
		out, err := cmd.StdoutPipe()
		Check(t, err)
		cmd.Stderr = cmd.Stdout
		Start(t, cmd)
		var log strings.Builder
		for lines := bufio.NewScanner(io.TeeReader(out, &log)); lines.Scan(); {
			if strings.Contains(lines.Text(), ready) {
				go func() { _, _ = io.Copy(io.Discard, out) }() // until the server ends
				return cmd
			}
		}
		if attempt == 10 || !strings.Contains(log.String(), "already in use") {
			t.Fatalf("%s did not start:\n%s", cmd.Path, &log)
		}
	}
}

// Redis starts a redis-server on loopback, with further arguments of its own.
func Redis(t testing.TB, args ...string) (addr string, cmd *exec.Cmd) {
	t.Helper()
	return RedisLike(t, "redis-server", args...)
}

// RedisLike is Redis for another program that takes its arguments.
func RedisLike(t testing.TB, program string, args ...string) (addr string, cmd *exec.Cmd) {
	t.Helper()
	cmd = Serve(t, "Ready to accept connections", func() *exec.Cmd {
		port, bus := strconv.Itoa(FreePort(t)), strconv.Itoa(FreePort(t))
		addr = "127.0.0.1:" + port
		base := []string{
			"--bind", "127.0.0.1", "--port", port, "--cluster-port", bus, "--save", "", "--dir", t.TempDir(),
		}
		return exec.Command(Tool(t, program), append(base, args...)...)
	})
	return addr, cmd
}
