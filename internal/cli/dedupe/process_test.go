//go:build unix

package dedupe

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// process is the real command, between two pipes.
type process struct {
	*exec.Cmd
	in  io.WriteCloser
	out io.ReadCloser
}

func start(t *testing.T, command string, o Options) (p process) {
	var inErr, outErr error
	p.Cmd = exec.Command(command, "dedupe", "--state", o.State, "-n", "100", "-p", "1e-12")
	p.in, inErr = p.StdinPipe()
	p.out, outErr = p.StdoutPipe()
	testenv.Check(t, errors.Join(inErr, outErr))
	testenv.Start(t, p.Cmd)
	return p
}

// feed sends text in the background, and leaves the input open.
func (p process) feed(text string) {
	go func() { _, _ = io.WriteString(p.in, text) }() // fails once the process is gone
}

func (p process) read(t *testing.T, n int) string {
	got, err := io.ReadAll(io.LimitReader(p.out, int64(n)))
	testenv.Check(t, err)
	return string(got)
}

func saved(o Options) bool {
	header, err := file.Peek(o.State)
	return err == nil && header.Count > 0
}

func TestProcess(t *testing.T) {
	testenv.SkipIfShort(t)
	command, text := testenv.Command(t), urls(0, 200_000)
	for name, test := range map[string]func(*testing.T, string, string, Options){
		"killed mid-stream":  killedMidStream,
		"killed in its save": killedInItsSave,
		"pipe closed":        pipeClosed,
		"asked to stop":      askedToStop,
		"started twice":      startedTwice,
	} {
		t.Run(name, func(t *testing.T) { test(t, command, text, withState(t)) })
	}
}

func killedMidStream(t *testing.T, command, text string, o Options) {
	p := start(t, command, o)
	p.feed(text)
	var first string
	testenv.Eventually(t, "a save", func() bool {
		first += p.read(t, 1000)
		return saved(o)
	})
	first += p.read(t, 100_000)
	testenv.Check(t, p.Process.Kill())
	first += p.read(t, len(text))
	testenv.Kill(p.Cmd)
	if wantNothingLost(t, text, first, deduped(t, text, o)) == 0 {
		t.Error("the save was lost")
	}
}

// The end of the input starts a save, and the kills fall before, in and after it.
func killedInItsSave(t *testing.T, command, text string, o Options) {
	old := urls(0, 100_000)
	for delay := time.Duration(0); delay < 20*time.Millisecond; delay = 2*delay + 50*time.Microsecond {
		o.State += "+"
		deduped(t, old, o)
		p := start(t, command, o)
		p.feed(text)
		first := old + p.read(t, len(text)-len(old))
		testenv.Check(t, p.in.Close())
		time.Sleep(delay)
		testenv.Kill(p.Cmd)
		if wantNothingLost(t, text, first, deduped(t, text, o)) < len(old) {
			t.Fatal("an earlier run's lines were forgotten")
		}
	}
}

func pipeClosed(t *testing.T, command, text string, o Options) {
	p := start(t, command, o)
	testenv.Check(t, p.out.Close())
	p.feed(text)
	_ = p.Wait() // It reports the exit code.
	if p.ProcessState.ExitCode() != 2 {
		t.Errorf("ended with %v", p.ProcessState)
	}
	wantNothingLost(t, text, "", deduped(t, text, o))
	if entries, err := os.ReadDir(filepath.Dir(o.State)); err != nil || len(entries) != 1 {
		t.Errorf("left %v (%v)", entries, err)
	}
}

func askedToStop(t *testing.T, command, text string, o Options) {
	p := start(t, command, o)
	p.feed(text)
	first := p.read(t, len(text))
	testenv.Check(t, p.Process.Signal(syscall.SIGTERM))
	_ = p.Wait() // it reports the signal
	if second := deduped(t, text, o); first != text || second != "" {
		t.Errorf("wrote %d bytes, and %d of them again", len(first), len(second))
	}
}

func startedTwice(t *testing.T, command, text string, o Options) {
	p := start(t, command, o)
	p.feed("a\n")
	_, err := bufio.NewReader(p.out).ReadString('\n')
	testenv.Check(t, err)
	second := func() error { return runOn(t.Context(), strings.NewReader(text), io.Discard, o) }
	wantError(t, second(), disk.ErrInUse)
	testenv.Eventually(t, "a save", func() bool { return saved(o) })
	wantError(t, second(), disk.ErrInUse)
}
