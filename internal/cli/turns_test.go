package cli

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// TestAddsTakeTurnsWhileAnotherProgramHasTheFileOpen matters on Windows, where the first add must wait to rename.
func TestAddsTakeTurnsWhileAnotherProgramHasTheFileOpen(t *testing.T) {
	const adds, each = 4, 100
	path := filterPath(t)
	succeed(t, "", "build", "-o", path, "-n", "1000", "-p", "1e-6")
	visitor, err := os.Open(path)
	testenv.Check(t, err)
	var running sync.WaitGroup
	for i := range adds {
		running.Go(func() {
			if got := attempt(mailboxes(i*each, (i+1)*each), "add", path); got.code != exitOK {
				t.Errorf("add %d: %s", i, got.stderr)
			}
		})
	}
	time.Sleep(500 * time.Millisecond)
	visitor.Close()
	running.Wait()
	expectAllFound(t, path, mailboxes(0, adds*each))
}
