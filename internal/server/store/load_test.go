package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testdumps"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func (c *client) loadForeign(name string, chunks ...testdumps.Chunk) (err error) {
	for i := 0; i < len(chunks) && err == nil; i++ {
		err = c.do(func() error { return c.Load([]byte(name), chunks[i].Cursor, chunks[i].Data) })
	}
	return err
}

func (c *client) answersAs(name string, d testdumps.Dump) {
	c.t.Helper()
	if found, err := c.contains(name, d.Keys); err != nil || !slices.Equal(found, d.Answers) {
		c.t.Fatalf("%s does not answer as RedisBloom did: %v", name, err)
	}
}

func (c *client) info(name string) Info {
	c.RLock()
	defer c.RUnlock()
	info, err := c.Info([]byte(name))
	testenv.Check(c.t, err)
	return info
}

// restarts runs check now, after a replay of the journal, and after one of a snapshot.
func (c *client) restarts(check func()) {
	check()
	c.restart()
	check()
	testenv.Check(c.t, c.Save())
	c.restart()
	check()
}

func TestRedisBloomsDumps(t *testing.T) {
	c := openTemp(t)
	for _, name := range testdumps.Names {
		testenv.Check(t, c.loadForeign(name, testdumps.Read(t, name).Chunks...))
		testenv.Check(t, c.load(name+" again", c.dump(name, func() {})...))
	}
	c.restarts(func() {
		for _, name := range testdumps.Names {
			c.answersAs(name, testdumps.Read(t, name))
			c.answersAs(name+" again", testdumps.Read(t, name))
		}
	})
	before := c.info("grown")
	want := Info{Capacity: 3100, Size: before.Size, Layers: 5, Count: before.Count, Expansion: 2}
	if before != want || before.Count < 1950 || before.Count > 2000 {
		t.Errorf("%+v, want %+v", before, want)
	}
	members := testdumps.Read(t, "grown").Keys[2000:]
	if added, err := c.add("grown", Spec{}, members); err != nil || slices.Contains(added, true) {
		t.Errorf("an item of RedisBloom's was new: %v", err)
	}
	c.fill("grown", Spec{}, items(0, 5000))
	testenv.Check(t, c.load("copy", c.dump("grown", func() {})...))
	c.restarts(func() {
		for _, name := range []string{"grown", "copy"} {
			c.holds(name, append(items(0, 5000), members...))
			if info := c.info(name); info.Count < before.Count+4900 || info.Capacity < info.Count || info.Layers < 7 {
				t.Errorf("%s: %+v", name, info)
			}
		}
	})
	for range 2 { // a full one that is loaded again stays full
		_, err := c.add("nonscaling", Spec{}, items(0, 100))
		if info := c.info("nonscaling"); !errors.Is(err, ErrFull) || info.Count != 1000 || info.Capacity != 1000 {
			t.Errorf("a non-scaling filter for 1,000 became %+v: %v", info, err)
		}
		full := testdumps.Read(t, "nonscaling").Chunks
		le.PutUint64(full[0].Data, 1000)
		le.PutUint64(full[0].Data[20+16:], 1000)
		c.must(c.Clear)
		testenv.Check(t, c.loadForeign("nonscaling", full...))
	}
}

func TestAForeignDumpWithAFlawNeverSaysNo(t *testing.T) {
	c, d := openTemp(t), testdumps.Read(t, "grown")
	testenv.Check(t, c.loadForeign("f", d.Chunks[:3]...))
	c.fill("ours", exact, items(0, 1))
	next := d.Chunks[3]
	tooLong := testdumps.Chunk{Cursor: d.Chunks[4].Cursor, Data: slices.Concat(next.Data, d.Chunks[4].Data)}
	c.restarts(func() {
		for want, err := range map[string]error{
			"a chunk is missing":      c.loadForeign("f", d.Chunks[4]),
			"repeated or altered":     c.loadForeign("f", d.Chunks[2]),
			"first chunk is repeated": c.loadForeign("f", d.Chunks[0]),
			"starts at":               c.loadForeign("f", testdumps.Chunk{Cursor: next.Cursor, Data: next.Data[1:]}),
			"does not fit":            c.loadForeign("f", tooLong),
			"another filter's":        c.load("f", c.dump("ours", func() {})[1]),
			"first chunk first":       c.loadForeign("g", next),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %v", want, err)
			}
		}
		if _, err := c.contains("f", d.Keys); !errors.Is(err, ErrLoading) {
			t.Errorf("a half-loaded filter answered: %v", err)
		}
	})
	testenv.Check(t, c.loadForeign("f", d.Chunks[3:]...))
	c.answersAs("f", d)
}

func TestAForeignChunkLongerThanARecord(t *testing.T) {
	const size = 17<<20 + 8
	header := testdumps.Read(t, "sparse").Chunks[0]
	le.PutUint64(header.Data[20:], size)
	le.PutUint64(header.Data[28:], 8*size)
	c, ones := openTemp(t), bytes.Repeat([]byte{0xff}, size)
	short := testdumps.Chunk{Cursor: 9, Data: ones[:8]}
	long := testdumps.Chunk{Cursor: size + 1, Data: ones[8:]}
	testenv.Check(t, c.loadForeign("f", header, short, long))
	c.restart()
	c.holds("f", items(0, 1000))
}

func TestFetchNoticesAServerThatChangesItsFilter(t *testing.T) {
	grown, sparse := testdumps.Read(t, "grown").Chunks, testdumps.Read(t, "sparse").Chunks
	for want, replies := range map[string][]testdumps.Chunk{
		"ended early":     {grown[0], grown[1], {}},
		"is missing":      {grown[0], grown[2]},
		"replaced during": append(slices.Clone(grown), sparse[0]),
		"not the first":   {grown[1]},
	} {
		_, err := Fetch(func(int64) (int64, []byte, error) {
			reply := replies[0]
			replies = replies[1:]
			return reply.Cursor, reply.Data, nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// TestAnItemAddedDuringADumpSurvivesTheNextOne has a copy whose bits hold an item that its count missed.
func TestAnItemAddedDuringADumpSurvivesTheNextOne(t *testing.T) {
	t.Chdir(t.TempDir())
	c, late := openTemp(t), items(0, 1)
	pull := func(name string) (path string) {
		file, err := Fetch(func(cursor int64) (int64, []byte, error) { return c.Dump([]byte(name), cursor) })
		testenv.Check(t, err)
		return save(t, name+".blf", file)
	}
	testenv.Check(t, c.loadForeign("f", testdumps.Read(t, "sparse").Chunks...))
	testenv.Check(t, c.Import("without", pull("f")))
	testenv.Check(t, c.load("copy", c.dump("f", func() { c.fill("f", Spec{}, late) })...))
	c.fill("copy", Spec{}, late)
	testenv.Check(t, c.Import("restored", pull("copy")))
	c.holds("restored", late)
	if c.Import("without", "copy.blf") == nil {
		t.Error("a filter that lacks the item passed for the file's")
	}
}

func TestAnImportThatStopsTheStartSaysHowToGoOn(t *testing.T) {
	t.Chdir(t.TempDir())
	c := openTemp(t)
	c.fill("f", exact, items(0, 1))
	for _, path := range []string{"gone.blf", savePlain(t, "rebuilt.blf", "x")} {
		if err := c.Import("f", path); err == nil || !strings.Contains(err.Error(), "drop the --import") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// TestSecondGoldenFolder has databases, imports and RedisBloom's layers.
func TestSecondGoldenFolder(t *testing.T) {
	testdata, err := filepath.Abs(filepath.Join("testdata", "v2"))
	testenv.Check(t, err)
	t.Chdir(t.TempDir())
	c, d := openTemp(t), testdumps.Read(t, "grown")
	testenv.Check(t, c.Import("imported", savePlain(t, "gone.blf", "item0")))
	testenv.Check(t, os.Remove("gone.blf"))
	testenv.Check(t, c.in(15).loadForeign("f", d.Chunks[:3]...))
	testenv.Check(t, c.Save())
	testenv.Check(t, c.in(15).loadForeign("f", d.Chunks[3:]...))
	c.in(15).fill("f", Spec{}, items(0, 1))
	c.in(1).fill("cleared", exact, items(0, 1))
	c.must(c.in(1).Clear)
	dir := t.TempDir()
	for _, name := range []string{"snapshot-0000000001", "journal-0000000001"} {
		t.Run(name, func(t *testing.T) { // so that missing files are written by one run, with one seed
			fresh, err := os.ReadFile(filepath.Join(c.config.Dir, name))
			testenv.Check(t, err)
			golden := testenv.Golden(t, filepath.Join(testdata, name), bytes.NewReader(fresh))
			testenv.Check(t, os.WriteFile(filepath.Join(dir, name), golden, 0o600))
		})
	}
	old := open(t, config(dir))
	defer old.Close()
	testenv.Check(t, old.Import("imported", "gone.blf"))
	old.holds("imported", items(0, 1))
	for i, fresh := range old.in(15).dump("f", func() {}) {
		golden := testenv.Golden(t, filepath.Join(testdata, "chunk-"+string(rune('0'+i))), bytes.NewReader(fresh))
		testenv.Check(t, old.load("dumped", golden))
	}
	d.Keys, d.Answers = append(d.Keys, items(0, 1)...), append(d.Answers, true)
	old.answersAs("dumped", d)
	old.in(15).answersAs("f", d)
	if want := [Databases]Count{0: {2, 0}, 15: {1, 0}}; old.stats().Counts != want {
		t.Errorf("%v", old.stats().Counts)
	}
}
