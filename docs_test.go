package bloomline_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ +(.+)$`)

	// droppedFromAnchor matches the characters of a heading that GitHub leaves out of its anchor.
	droppedFromAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readProse returns a Markdown page without its fenced code blocks.
func readProse(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	testenv.Check(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchorsOf returns the anchors that GitHub gives to a page's headings. Repeated ones end in -1, -2 and so on.
func anchorsOf(t *testing.T, page string) []string {
	t.Helper()
	var anchors []string
	uses := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(readProse(t, page), -1) {
		words := droppedFromAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchor := strings.ReplaceAll(words, " ", "-")
		if uses[words] > 0 {
			anchor += "-" + strconv.Itoa(uses[words])
		}
		uses[words]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

// checkLink fails the test if a relative link on a page names a file or a heading that does not exist.
func checkLink(t *testing.T, page, destination string) {
	t.Helper()
	parsed, err := url.Parse(destination)
	testenv.Check(t, err)
	if parsed.IsAbs() {
		return
	}

	target := page
	if parsed.Path != "" {
		target = filepath.Join(filepath.Dir(page), parsed.Path)
	}
	if _, err := os.Stat(target); err != nil {
		t.Errorf("%s links to %s: %v", page, destination, err)
		return
	}
	if parsed.Fragment != "" && !slices.Contains(anchorsOf(t, target), parsed.Fragment) {
		t.Errorf("%s links to %s, but %s has no such heading", page, destination, target)
	}
}

func TestTheReadmeLinksEveryPage(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	testenv.Check(t, err)
	readme := readProse(t, "README.md")
	for _, page := range pages {
		if !strings.Contains(readme, "]("+filepath.ToSlash(page)+")") {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}

func TestLinksInTheDocs(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	testenv.Check(t, err)
	if len(pages) == 0 {
		t.Fatal("docs has no pages")
	}
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		prose := codeSpan.ReplaceAllString(readProse(t, page), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			checkLink(t, page, match[1])
		}
	}
}
