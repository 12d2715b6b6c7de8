package blocked_test

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// A call for one key is a quarter slower if a Go frame stands between the caller
// and the kernel, and the methods are close to the compiler's budget.
func TestCallsForOneKeyInline(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the compiler")
	}
	out, err := exec.Command("go", "build", "-o", t.TempDir(), "-gcflags=-m", "./testdata/inline").CombinedOutput()
	testenv.Check(t, err)
	for method, want := range map[string]int{"Contains": 3, "Insert": 1, "AddAtomic": 1} {
		inlined := regexp.MustCompile(`main.go:.* inlining call to core\..*\.` + method + "\n")
		if got := len(inlined.FindAll(out, -1)); got != want {
			t.Errorf("%d calls inline down to core's %s, want %d", got, method, want)
		}
	}
}
