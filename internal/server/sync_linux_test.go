package server

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/server/store"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// failingStore has /dev/null in place of its journal, which takes writes and fails syncs.
func failingStore(t *testing.T) *store.Store {
	dir := t.TempDir()
	filters, err := store.Open(store.Config{
		Dir:        dir,
		MaxMemory:  1 << 20,
		SyncAlways: true,
		MinJournal: store.MinJournal,
		Log:        slog.New(slog.DiscardHandler),
	})
	testenv.Check(t, err)
	t.Cleanup(func() { _ = filters.Close() })
	journal, err := os.Stat(filepath.Join(dir, "journal-0000000000"))
	testenv.Check(t, err)
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	testenv.Check(t, err)
	defer null.Close()
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if info, err := os.Stat(link); err == nil && os.SameFile(info, journal) {
			fd, _ := strconv.Atoi(filepath.Base(link))
			testenv.Check(t, unix.Dup3(int(null.Fd()), fd, unix.O_CLOEXEC))
			return filters
		}
	}
	t.Fatal("the journal is not open")
	return nil
}

func TestFailedSync(t *testing.T) {
	filters := failingStore(t)
	s, err := Listen(Config{Address: "127.0.0.1:0", Limits: DefaultLimits, Log: filters.Config().Log})
	testenv.Check(t, err)
	done := make(chan struct{})
	go func() { s.Serve(t.Context(), filters); close(done) }()
	t.Cleanup(func() { <-done })

	// The second command must get a reply or a close.
	w := dial(t, s.Addr().String())
	w.send("BF.ADD f a\r\nBF.ADD f b\r\n")
	first := w.reply()
	if _, err := w.read(); !strings.HasPrefix(first, "-MISCONF") || os.IsTimeout(err) {
		t.Errorf("%q, then %v", first, err)
	}
	dial(t, s.Addr().String()).play(`
		BF.ADD f c => -MISCONF ...
		BF.EXISTS g c => :0
		MULTI => +OK
		BF.EXISTS g c => +QUEUED
		FLUSHALL => +QUEUED
		EXEC => *2 :0 -MISCONF ...`)
}

func TestASyncThatFailsDuringAWrite(t *testing.T) {
	s := &session{Server: &Server{store: failingStore(t)}}
	s.lock(writes)
	testenv.Check(t, s.store.ClearAll())
	testenv.Eventually(t, "the regular sync", s.store.Broken)
	s.unlock(writes)
	if !s.wrote {
		t.Error("the write would be acknowledged without a sync")
	}
}
