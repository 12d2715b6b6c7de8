package disk

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestUpdatesTakeTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counter")
	testenv.Check(t, Replace(path, bytes.NewReader(nil)))
	appendOne := func(saveFirst bool) error {
		u, err := Begin(path)
		if err != nil {
			return err
		}
		defer u.Abort()
		old, err := os.ReadFile(path)
		if saveFirst && err == nil {
			err = u.Save(bytes.NewReader(nil))
		}
		return errors.Join(err, u.Commit(bytes.NewReader(append(old, 'x'))))
	}
	results := make(chan error)
	for i := range 40 {
		go func() { results <- appendOne(i%4 == 0) }()
	}
	for range 40 {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
	if got, _ := os.ReadFile(path); len(got) != 40 {
		t.Errorf("%d of 40 updates were kept", len(got))
	}

	u, err := TryBegin(path)
	testenv.Check(t, err)
	defer u.Abort()
	if _, err := TryBegin(path); !errors.Is(err, ErrInUse) {
		t.Errorf("a second TryBegin: %v", err)
	}
}

// TestAnUpdateKeepsItsTurnWhileAReaderHasTheFileOpen matters on Windows, where the rename must wait for the reader.
func TestAnUpdateKeepsItsTurnWhileAReaderHasTheFileOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, Replace(path, bytes.NewReader(nil)))
	reader, err := os.Open(path)
	testenv.Check(t, err)
	time.AfterFunc(time.Second, func() { reader.Close() })

	first, err := Begin(path)
	testenv.Check(t, err)
	committed := make(chan error)
	go func() { committed <- first.Commit(strings.NewReader("first")) }()
	second, err := TryBegin(path)
	for errors.Is(err, ErrBusy) {
		second, err = TryBegin(path)
	}
	testenv.Check(t, err)
	defer second.Abort()
	if got, _ := os.ReadFile(path); string(got) != "first" {
		t.Errorf("the second update began while the file held %q", got)
	}
	testenv.Check(t, <-committed)
}

func TestAnUpdateKeepsItsTurnAcrossSaves(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	u, err := Begin(path)
	testenv.Check(t, err)
	defer u.Abort()
	saved := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 50 && err == nil; i++ {
			err = u.Save(strings.NewReader("saved"))
		}
		saved <- err
	}()
	for len(saved) == 0 {
		if other, err := TryBegin(path); err == nil {
			other.Abort()
			t.Error("another update began between two saves")
		}
	}
	testenv.Check(t, <-saved)
	u.Abort()
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAnotherFileOfTheSameSizeAndTimeStays(t *testing.T) {
	folder := t.TempDir()
	path, other := filepath.Join(folder, "file"), filepath.Join(folder, "other")
	for _, name := range []string{path, other} {
		testenv.Check(t, os.WriteFile(name, []byte("same"), 0o666))
		testenv.Check(t, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0)))
	}
	u, err := Begin(path)
	testenv.Check(t, err)
	testenv.Check(t, os.Rename(other, path))
	if err := u.Commit(strings.NewReader("update")); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
}
