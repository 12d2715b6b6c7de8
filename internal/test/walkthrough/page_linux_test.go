package walkthrough

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// step is one command of a page, with the output that the page shows.
type step struct {
	command string
	output  string
}

// page is what a walkthrough tells its reader to do.
type page struct {
	program string // main.go, if the page has one
	steps   []step
}

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// readPage reads a walkthrough from docs, and applies edits to it, which are pairs of old and new text.
func readPage(t *testing.T, name string, edits ...string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", name))
	testenv.Check(t, err)
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(string(data), edits[i]) {
			t.Fatalf("%s no longer has %q", name, edits[i])
		}
	}
	text := strings.NewReplacer(edits...).Replace(string(data))

	var p page
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		switch language, body := block[1], block[2]; {
		case language == "go" && p.program == "":
			p.program = body
		case language == "console" && strings.HasPrefix(body, "$ "):
			p.steps = append(p.steps, parseSteps(body)...)
		default:
			t.Fatalf("%s has a block that would go untested:\n%s", name, block[0])
		}
	}
	if len(p.steps) == 0 {
		t.Fatalf("%s has no commands", name)
	}
	return p
}

// parseSteps splits a console block, in which each command follows "$ ".
func parseSteps(block string) []step {
	var steps []step
	for line := range strings.Lines(block) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			steps = append(steps, step{command: strings.TrimSpace(command)})
		} else {
			steps[len(steps)-1].output += line
		}
	}
	return steps
}
