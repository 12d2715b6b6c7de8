//go:build long

package walkthrough

import (
	"os/exec"
	"testing"
)

func TestLongLargeFilterWalkthroughAtFullSize(t *testing.T) {
	steps := readPage(t, "walkthrough-large-filter.md", "~/bloomline", checkout)
	newShell(t, (*exec.Cmd).Start).follow(steps, largeFilterFigures...)
}
