package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// exact has no false positive within a test's reach.
var exact = Spec{Capacity: 4, Rate: 1e-12, Expansion: 2}

func config(dir string) Config {
	return Config{Dir: dir, MaxMemory: 1 << 28, MinJournal: MinJournal, Log: slog.New(slog.DiscardHandler)}
}

// client calls a store as the server does, from one goroutine.
type client struct {
	DB
	t       *testing.T
	scratch Scratch
}

func open(t *testing.T, config Config) *client {
	t.Helper()
	s, err := Open(config)
	testenv.Check(t, err)
	return &client{DB: s.DB(0), t: t}
}

func openTemp(t *testing.T) *client {
	c := open(t, config(t.TempDir()))
	t.Cleanup(func() { testenv.Check(t, c.Close()) })
	return c
}

// in returns a client of another database, until a restart.
func (c *client) in(db int) *client { return &client{DB: c.Store.DB(db), t: c.t} }

func (c *client) restart() {
	testenv.Check(c.t, c.Close())
	c.DB = open(c.t, c.Config()).Store.DB(int(c.index))
}

func (c *client) do(call func() error) error {
	c.Lock()
	defer c.Unlock()
	return call()
}

func (c *client) must(call func() error) {
	c.t.Helper()
	testenv.Check(c.t, c.do(call))
}

func (c *client) add(name string, spec Spec, items [][]byte) (added []bool, err error) {
	added = make([]bool, len(items))
	c.Lock()
	defer c.Unlock()
	done, err := c.Add([]byte(name), spec, items, added, &c.scratch)
	return added[:done], err
}

func (c *client) fill(name string, spec Spec, items [][]byte) {
	c.t.Helper()
	_, err := c.add(name, spec, items)
	testenv.Check(c.t, err)
}

func (c *client) contains(name string, items [][]byte) (found []bool, err error) {
	found = make([]bool, len(items))
	c.RLock()
	defer c.RUnlock()
	done, err := c.Contains([]byte(name), items, found, &c.scratch)
	return found[:done], err
}

func (c *client) holds(name string, items [][]byte) {
	c.t.Helper()
	if found, err := c.contains(name, items); err != nil || slices.Contains(found, false) {
		c.t.Fatalf("%s lacks item %d: %v", name, slices.Index(found, false), err)
	}
}

func (c *client) stats() Stats {
	c.RLock()
	defer c.RUnlock()
	return c.Stats()
}

// dump returns a filter's chunks, and calls between after each of them.
func (c *client) dump(name string, between func()) (chunks [][]byte) {
	for cursor := int64(0); ; between() {
		var chunk []byte
		c.must(func() (err error) {
			cursor, chunk, err = c.Dump([]byte(name), cursor)
			return err
		})
		if cursor == 0 {
			return chunks
		}
		chunks = append(chunks, chunk)
	}
}

func (c *client) load(name string, chunks ...[]byte) (err error) {
	for i := 0; i < len(chunks) && err == nil; i++ {
		err = c.do(func() error { return c.Load([]byte(name), 1, chunks[i]) })
	}
	return err
}

func items(from, n int) (list [][]byte) {
	for i := range n {
		list = append(list, fmt.Append(nil, "item", from+i))
	}
	return list
}

func TestSnapshotsDuringAddsKeepEveryBitAndCount(t *testing.T) {
	c := openTemp(t)
	n := 0
	add := func() {
		if _, err := c.add("f", Spec{100, 0.01, 2}, items(n, 500)); err != nil {
			t.Error(err)
		}
		n += 500
	}
	add()
	for range 2 {
		cut, filters, err := c.freeze()
		testenv.Check(t, err)
		// An add races with the copying of each piece, however fast the disk is.
		var adding sync.WaitGroup
		testenv.Check(t, c.journal.Snapshot(cut, func(emit func([]byte) error) error {
			return c.emitAll(filters, func(record []byte) error {
				adding.Wait()
				adding.Go(add)
				return emit(record)
			})
		}))
		adding.Wait()
	}
	before, memory := c.dump("f", func() {}), c.stats().Memory
	c.restart()
	if !reflect.DeepEqual(c.dump("f", func() {}), before) || c.stats().Memory != memory {
		t.Error("a restart changed the filter")
	}
}

func TestAFilterDeletedDuringASnapshotNeverComesBackEmpty(t *testing.T) {
	c, repaired := openTemp(t), openTemp(t)
	c.fill("f", Spec{3_000_000, 0.01, 0}, items(0, 100))
	_, filters, err := c.freeze()
	testenv.Check(t, err)
	c.must(c.Clear)
	testenv.Check(t, c.emitAll(filters, func(record []byte) error {
		return repaired.do(func() error { return repaired.apply(record) })
	}))
	if found, err := repaired.contains("f", items(0, 100)); !errors.Is(err, ErrLoading) {
		t.Errorf("the snapshot alone answers %v, %v", found, err)
	}
}

func TestSnapshotsWaitForTheJournalToOutgrowTheFilters(t *testing.T) {
	eager := config(t.TempDir())
	eager.MinJournal = 1
	c := open(t, eager)
	defer func() { testenv.Check(t, c.Close()) }()
	c.fill("f", Spec{1_000_000, 0.01, 0}, items(0, 1))
	start := c.stats().Journal
	for _, item := range items(1, 1000) {
		c.fill("f", Spec{}, [][]byte{item})
	}
	c.compactor()()
	if stats := c.stats(); stats.Saves != 0 || stats.Journal-start != 1000*24 {
		t.Errorf("a trickle of adds: %+v", stats)
	}
	c.fill("f", Spec{}, items(0, 170_000))
	testenv.Eventually(t, "a snapshot", func() bool { return c.stats().Saves == 1 })
	c.restart()
	c.holds("f", items(0, 170_000))
}

func TestMemoryLimit(t *testing.T) {
	limited := config(t.TempDir())
	limited.MaxMemory = 10_000
	c := open(t, limited)
	defer c.Close()
	if _, err := c.add("huge", Spec{1 << 30, 0.01, 2}, items(0, 1)); !errors.Is(err, ErrMemory) {
		t.Errorf("a huge filter: %v", err)
	}
	added, err := c.add("f", exact, items(0, 5000))
	if !errors.Is(err, ErrMemory) || len(added) < 200 || c.stats().Memory > limited.MaxMemory {
		t.Fatalf("%d added in %d bytes: %v", len(added), c.stats().Memory, err)
	}
	if found, _ := c.contains("f", items(0, 5000)); slices.Index(found, false) != len(added) {
		t.Errorf("%d were acknowledged, and %d are there", len(added), slices.Index(found, false))
	}
	longer := make([]byte, limited.MaxMemory-c.stats().Memory+2)
	if err := c.do(func() error { return c.Rename([]byte("f"), longer) }); !errors.Is(err, ErrMemory) {
		t.Errorf("a name of %d bytes: %v", len(longer), err)
	}
}

func TestDumpAndLoad(t *testing.T) {
	c := openTemp(t)
	c.fill("f", Spec{1_000_000, 0.01, 2}, items(0, 1000))
	chunks := c.dump("f", func() {})
	if len(chunks) != 3 {
		t.Fatalf("%d chunks", len(chunks))
	}
	c.fill("other", Spec{1_000_000, 0.01, 2}, items(0, 1))
	testenv.Check(t, c.load("copy", chunks[0]))
	flipped := bytes.Clone(chunks[1])
	flipped[100] ^= 1
	for want, err := range map[string]error{
		"before chunk 1":    c.load("copy", chunks[2]),
		"damaged":           c.load("copy", flipped),
		"another filter's":  c.load("copy", c.dump("other", func() {})[1]),
		"first chunk first": c.load("new", chunks[1]),
		"item exists":       c.load("f", chunks[0]),
		"RedisBloom":        c.load("new", make([]byte, 73)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	testenv.Check(t, c.load("copy", chunks[1], chunks[1]))
	for _, step := range []func(){func() {}, c.restart, func() { testenv.Check(t, c.Save()); c.restart() }} {
		step()
		_, addErr := c.add("copy", exact, items(0, 1))
		if _, err := c.contains("copy", items(0, 1)); !errors.Is(err, ErrLoading) || !errors.Is(addErr, ErrLoading) {
			t.Fatalf("a half-loaded filter answered: %v, %v", err, addErr)
		}
	}
	testenv.Check(t, c.load("copy", chunks[2]))
	c.restart()
	if !reflect.DeepEqual(c.dump("copy", func() {}), chunks) {
		t.Error("the copy differs")
	}
}

func TestDumpOfAFilterThatChanges(t *testing.T) {
	c := openTemp(t)
	n := 20
	c.fill("f", exact, items(0, n))
	testenv.Check(t, c.load("copy", c.dump("f", func() { n *= 2; c.fill("f", exact, items(0, n)) })...))
	c.holds("copy", items(0, 20))

	c.must(func() error {
		cursor, _, err := c.Dump([]byte("f"), 0)
		if _, _, err := c.Dump([]byte("copy"), cursor); !errors.Is(err, errCursor) {
			t.Errorf("another filter's cursor: %v", err)
		}
		return err
	})
}

// TestGoldenFolder opens a folder of the first release, and loads one of its dumps.
func TestGoldenFolder(t *testing.T) {
	c := openTemp(t)
	c.fill("saved", exact, items(0, 20))
	c.fill("deleted", exact, items(0, 1))
	testenv.Check(t, c.Save())
	c.fill("saved", exact, items(20, 20))
	c.fill("fixed", Spec{10, 1e-9, 0}, items(0, 10))
	dump := c.dump("fixed", func() {})
	testenv.Check(t, errors.Join(c.load("whole", dump...), c.load("half", dump[0])))
	c.must(func() error {
		_, err := c.Delete([][]byte{[]byte("deleted")})
		return errors.Join(err, c.Rename([]byte("fixed"), []byte("renamed")), c.SetExpiry([]byte("renamed"), 1<<50))
	})
	golden := func(name string, fresh []byte) []byte {
		return testenv.Golden(t, filepath.Join("testdata", "v1", name), bytes.NewReader(fresh))
	}
	dir := t.TempDir()
	for _, name := range []string{"snapshot-0000000001", "journal-0000000001"} {
		fresh, err := os.ReadFile(filepath.Join(c.config.Dir, name))
		testenv.Check(t, err)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), golden(name, fresh), 0o600))
	}
	old := open(t, config(dir))
	defer old.Close()
	testenv.Check(t, old.load("dumped", golden("chunk-0", dump[0]), golden("chunk-1", dump[1])))
	counts := map[string]int{"saved": 40, "renamed": 10, "whole": 10, "dumped": 10, "deleted": 0, "fixed": 0}
	for name, n := range counts {
		found, err := old.contains(name, items(0, 50))
		if err != nil || slices.Index(found, false) != n || slices.Contains(found[n:], true) {
			t.Errorf("%s: %v, %v", name, found, err)
		}
	}
	_, err := old.contains("half", items(0, 1))
	if !errors.Is(err, ErrLoading) || old.stats().Counts != [Databases]Count{{5, 1}} {
		t.Errorf("%v, %+v", err, old.stats())
	}
}
