// Package testenv has the helpers that many packages' tests share. It finds programs and data
// outside the checkout, starts servers, and records each test that is skipped because something is missing.
package testenv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips the test, and notes why in the file that `make test` prints.
func Missing(t testing.TB, what string) {
	t.Helper()
	if path := os.Getenv("BLOOMLINE_SKIP_LOG"); path != "" {
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		Check(t, err)
		_, err = fmt.Fprintf(log, "%s needs %s\n", t.Name(), what)
		Check(t, errors.Join(err, log.Close()))
	}
	t.Skip("needs " + what)
}

// SkipIfShort leaves a slow test out of the runs that repeat the suite under
// other builds and CPUs. The plain run has it.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// Emulated reports whether `make test` is running the tests under qemu.
func Emulated() bool { return os.Getenv("BLOOMLINE_EMULATED") != "" }

// CatchesBusErrors skips the rest of a test on a system where a bus error cannot be caught.
// qemu for arm64 reports no address for one, so Go takes it for a nil pointer.
func CatchesBusErrors(t testing.TB) {
	if Emulated() && runtime.GOARCH == "arm64" {
		t.Skip("the emulator drops a bus error's address")
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Root returns the top folder of the checkout.
func Root() string { return root }

// root is found before any test changes folder, and not from the path of this
// source file, which -trimpath hides.
var root = func() string {
	folder, _ := os.Getwd()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "cmd", "bloomline", "main.go")); err == nil {
			break
		}
	}
	return folder
}()

// Shared returns the path of public data kept in ../shared, beside the checkout.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "../shared/"+name)
	}
	return path
}

// Tool returns the path of a program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Command builds the bloomline command and returns its path.
func Command(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bloomline")
	build := exec.Command("go", "build", "-o", path, "./cmd/bloomline")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return path
}

// Golden returns the bytes of a stored file. A missing one is written from src
// and fails the test once; an existing one is never rewritten, since it stands
// for the files that users hold.
func Golden(t testing.TB, path string, src io.WriterTo) []byte {
	t.Helper()
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		Check(t, os.WriteFile(path, Bytes(t, src), 0o666))
		t.Fatalf("wrote the missing golden file %s: commit it", path)
	}
	Check(t, err)
	return stored
}

// Bytes returns what src writes.
func Bytes(t testing.TB, src io.WriterTo) []byte {
	t.Helper()
	var buf bytes.Buffer
	_, err := src.WriteTo(&buf)
	Check(t, err)
	return buf.Bytes()
}
