package walkthrough

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// shell is the reader's terminal: one bash, in an empty folder, with the command on its path.
type shell struct {
	t      *testing.T
	folder string
	input  io.Writer
	output *bufio.Reader
}

// newShell starts bash by calling start, which decides the namespaces that it runs in.
func newShell(t *testing.T, start func(*exec.Cmd) error) *shell {
	t.Helper()
	command := os.Getenv("BLOOMLINE_COMMAND")
	if command == "" {
		command = testenv.Command(t)
	}
	bash := exec.Command(testenv.Tool(t, "bash"), "-o", "pipefail")
	bash.Dir = t.TempDir()
	bash.Env = append(os.Environ(), "PATH="+filepath.Dir(command)+":"+os.Getenv("PATH"), "MAKEFLAGS=", "MAKELEVEL=")
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := bash.StdinPipe()
	testenv.Check(t, err)
	output, err := bash.StdoutPipe()
	testenv.Check(t, err)
	bash.Stderr = bash.Stdout

	testenv.Check(t, start(bash))
	t.Cleanup(func() {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) // The group includes programs left in the background.
		_ = bash.Wait()
	})
	return &shell{t: t, folder: bash.Dir, input: input, output: bufio.NewReader(output)}
}

// run types a command, and returns what it printed. An exit code other than 0 is added as a last line.
func (s *shell) run(command string) string {
	s.t.Helper()
	// A zero byte marks the end of the output, and the exit code follows it.
	_, err := fmt.Fprintf(s.input, "%s\nprintf '\\0%%d\\n' $?\n", command)
	testenv.Check(s.t, err)
	output, err := s.output.ReadString(0)
	testenv.Check(s.t, err)
	code, err := s.output.ReadString('\n')
	testenv.Check(s.t, err)

	output = strings.TrimSuffix(output, "\x00")
	if code != "0\n" {
		output += "exit code " + code
	}
	return output
}

// observes matches the commands that look at what happens in the background. A person types slowly enough
// for it to have happened, whereas the test has to repeat them.
var observes = regexp.MustCompile(`^(cat|tail) .*\.log$|firewall status$`)

// follow does what a page says. Text that matches one of the varying patterns is not compared.
func (s *shell) follow(p page, varying ...string) {
	s.t.Helper()
	if p.program != "" {
		testenv.Check(s.t, os.WriteFile(filepath.Join(s.folder, "main.go"), []byte(p.program), 0o666))
	}
	for _, step := range p.steps {
		want := hide(step.output, varying)
		got := s.run(step.command)
		deadline := time.Now().Add(time.Minute)
		for hide(got, varying) != want && observes.MatchString(step.command) && time.Now().Before(deadline) {
			time.Sleep(20 * time.Millisecond)
			got = s.run(step.command)
		}
		s.t.Logf("$ %s\n%s", step.command, got)
		if hide(got, varying) != want {
			s.t.Fatalf("the page shows instead:\n%s", step.output)
		}
	}
}

// hide replaces each match of the patterns with the pattern itself.
func hide(text string, patterns []string) string {
	for _, pattern := range patterns {
		text = regexp.MustCompile(pattern).ReplaceAllLiteralString(text, pattern)
	}
	return text
}
