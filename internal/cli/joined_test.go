package cli

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func zipOf(t *testing.T, text string) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	_, err := archive.Create("folder/")
	testenv.Check(t, err)
	member, err := archive.Create("folder/keys.txt")
	testenv.Check(t, err)
	_, err = io.WriteString(member, text)
	testenv.Check(t, errors.Join(err, archive.SetComment("a comment"), archive.Close()))
	return packed.String()
}

func gzipOf(t *testing.T, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	testenv.Check(t, errors.Join(err, w.Close()))
	return packed.String()
}

func TestJoinedFilesLoseNoKey(t *testing.T) {
	a, b := mailboxes(0, 50), mailboxes(50, 100)
	path, stored := filterPath(t), filterPath(t)
	for name, joined := range map[string]string{
		"zip, zip":   zipOf(t, a) + zipOf(t, b),
		"zip, gzip":  zipOf(t, a) + gzipOf(t, b),
		"zip, text":  zipOf(t, a) + b,
		"text, zip":  a + zipOf(t, b),
		"text, gzip": a + gzipOf(t, b),
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Check(t, os.WriteFile(stored, []byte(joined), 0o666))
			attempt(joined, "build", "-o", path).expectError(t, "an input of its own")
			attempt("", "build", "-o", path, stored).expectError(t, "an input of its own")
		})
	}
	for _, whole := range []string{gzipOf(t, a) + gzipOf(t, b), zipOf(t, a+b), zipOf(t, a+b) + "\x00\x00\x00"} {
		succeed(t, whole, "build", "-o", path)
		expectAllFound(t, path, a+b)
	}
}
