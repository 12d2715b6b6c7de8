package store

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/rolling"
	"github.com/bloomline/bloomline/scalable"
	"github.com/bloomline/bloomline/static"
)

func words(text string) (list [][]byte) {
	for word := range strings.FieldsSeq(text) {
		list = append(list, []byte(word))
	}
	return list
}

func savePlain[K blocked.Key](t *testing.T, path string, key K, opts ...blocked.Option) string {
	f, err := blocked.New[K](10, 1e-9, opts...)
	testenv.Check(t, err)
	f.Add(key)
	return save(t, path, f)
}

func save(t *testing.T, path string, f io.WriterTo) string {
	testenv.Check(t, mmap.Save(path, f))
	return path
}

func TestEveryKindOfFile(t *testing.T) {
	t.Chdir(t.TempDir())
	grown, err := scalable.New[string](1, 1e-9)
	testenv.Check(t, err)
	testenv.Check(t, grown.AddBatch([]string{"x", "y", "z"}))
	counted, err := counting.New[string](10, 1e-9)
	testenv.Check(t, err)
	counted.Add("x")
	for path, asked := range map[string]string{
		savePlain(t, "text", "x"):                                     "x X",
		savePlain(t, "folded", "x", blocked.IgnoreCase()):             "X y",
		savePlain(t, "integers", -5):                                  "-5 5",
		savePlain(t, "addresses", netip.MustParseAddr("2001:db8::1")): "2001:DB8:0::1 192.0.2.1",
		save(t, "grown", grown):                                       "z w",
		save(t, "counting", counted):                                  "x y",
	} {
		c := openTemp(t)
		testenv.Check(t, errors.Join(c.Serve("served", path), c.Import("imported", path)))
		for _, name := range []string{"served", "imported"} {
			if found, err := c.contains(name, words(asked)); err != nil || !slices.Equal(found, []bool{true, false}) {
				t.Errorf("%s, %s: %v, %v", path, name, found, err)
			}
		}
		c.fill("imported", Spec{}, words(asked))
		testenv.Check(t, c.Save())
		c.restart()
		testenv.Check(t, errors.Join(c.Serve("served", path), c.Import("imported", path)))
		c.holds("imported", words(asked))
	}
}

func TestKindsWithoutLayersAreServedButNotImported(t *testing.T) {
	t.Chdir(t.TempDir())
	fixed, err := static.Build([]string{"x"}, 1e-9)
	testenv.Check(t, err)
	recent, err := rolling.New[string](1000*time.Hour, 10, 1e-9)
	testenv.Check(t, err)
	testenv.Check(t, recent.Add("x"))
	c := openTemp(t)
	for _, name := range []string{save(t, "static", fixed), save(t, "rolling", recent)} {
		testenv.Check(t, c.Serve(name, name))
		found, err := c.contains(name, words("x y"))
		if err != nil || !slices.Equal(found, []bool{true, false}) || c.info(name).Size == 0 {
			t.Errorf("%s: %v, %v", name, found, err)
		}
		if count := c.info(name).Count; count != 1 {
			t.Errorf("%s has %d items", name, count)
		}
		dumpErr := c.do(func() error { _, _, err := c.Dump([]byte(name), 0); return err })
		got := fmt.Sprint(dumpErr, c.Import("copy", name))
		if !strings.Contains(got, "has no dump") || !strings.Contains(got, "serve it with --file") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestItemOfAnotherKind(t *testing.T) {
	c := openTemp(t)
	testenv.Check(t, c.Import("f", savePlain(t, filepath.Join(t.TempDir(), "f"), 1)))
	added, addErr := c.add("f", Spec{}, words("2 two 3"))
	found, err := c.contains("f", words("2 two 3"))
	onlyTheFirstIsDone := slices.Equal(append(added, found...), []bool{true, true})
	if !onlyTheFirstIsDone || addErr == nil || !strings.Contains(err.Error(), `"two" is not a whole number`) {
		t.Errorf("%v, %v; %v, %v", added, addErr, found, err)
	}
}

func TestAServedFileIsFollowedAndNeverChanged(t *testing.T) {
	c, path, name := openTemp(t), filepath.Join(t.TempDir(), "f"), []byte("f")
	testenv.Check(t, c.Serve("f", savePlain(t, path, "old")))
	testenv.Check(t, c.Import("own", path))
	_, addErr := c.add("f", exact, words("x"))
	for _, err := range []error{
		addErr,
		c.do(func() error { _, err := c.Delete([][]byte{name}); return err }),
		c.do(func() error { return c.SetExpiry(name, 1) }),
		c.do(func() error { return c.Rename(name, []byte("g")) }),
		c.do(func() error { return c.Rename([]byte("own"), name) }),
	} {
		if !errors.Is(err, errReadOnly) {
			t.Errorf("got %v", err)
		}
	}
	savePlain(t, path, "new")
	if c.Import("own", savePlain(t, path+"2", "new")) == nil || c.Serve("own", path) == nil {
		t.Error("a file took the place of a stored filter")
	}
	testenv.Eventually(t, "the new file", func() bool {
		found, _ := c.contains("f", words("old new"))
		return slices.Equal(found, []bool{false, true})
	})
	c.must(c.Clear)
	testenv.Check(t, os.Truncate(path, 0))
	c.holds("f", words("new"))
}

func TestARestartDoesNotDependOnAnImportedFile(t *testing.T) {
	c, path := openTemp(t), filepath.Join(t.TempDir(), "f")
	testenv.Check(t, c.Import("f", savePlain(t, path, "old")))
	rebuild := func() { savePlain(t, path, "rebuilt") }
	remove := func() { testenv.Check(t, os.Remove(path)) }
	for _, change := range []func(){rebuild, remove} {
		change()
		c.restarts(func() {
			testenv.Check(t, c.Import("f", path))
			c.holds("f", words("old"))
		})
	}
	c.must(c.Clear)
	testenv.Check(t, c.Import("f", path))
	if c.Import("g", path) == nil {
		t.Error("a first import of no file worked")
	}
	testenv.Check(t, c.Import("f", savePlain(t, path, "anew", blocked.WithSeed(7))))
	c.holds("f", words("anew"))

	clear(c.imported) // as in a folder of the first release
	if c.Import("f", savePlain(t, path, "unrelated")) == nil {
		t.Error("an import was skipped for an unrelated filter")
	}
	testenv.Check(t, c.Import("f", savePlain(t, path, "after an add", blocked.WithSeed(7))))
}

func TestADumpEndsWhenAFilterOfTheSameSeedTakesTheName(t *testing.T) {
	c, path := openTemp(t), filepath.Join(t.TempDir(), "f")
	testenv.Check(t, c.Import("f", savePlain(t, path, "old", blocked.WithSeed(7))))
	testenv.Check(t, c.Import("g", savePlain(t, path, "new", blocked.WithSeed(7))))
	c.must(func() error {
		cursor, _, err := c.Dump([]byte("f"), 0)
		testenv.Check(t, c.Rename([]byte("g"), []byte("f")))
		if _, _, err := c.Dump([]byte("f"), cursor); !errors.Is(err, errCursor) {
			t.Errorf("the dump went on with another filter: %v", err)
		}
		return err
	})
}

// FuzzLoad sends any two chunks with good checksums.
func FuzzLoad(f *testing.F) {
	var seeds [2][]byte
	for i := range seeds {
		chunk, err := os.ReadFile("testdata/v1/chunk-" + "01"[i:i+1])
		testenv.Check(f, err)
		seeds[i] = chunk[:len(chunk)-8]
	}
	f.Add(seeds[0], seeds[1])
	s, err := Open(config(f.TempDir()))
	testenv.Check(f, err)
	f.Cleanup(func() { testenv.Check(f, s.Close()) })
	f.Fuzz(func(t *testing.T, first, second []byte) {
		c := &client{DB: s.DB(0), t: t}
		c.must(c.Clear)
		seal := func(chunk []byte) []byte { return le.AppendUint64(slices.Clip(chunk), xxh3.Hash(chunk)) }
		if c.load("f", seal(first), seal(second)) != nil {
			return
		}
		if _, err := c.add("f", Spec{}, words("1")); err == nil {
			c.holds("f", words("1"))
		} else if errors.Is(err, ErrDisk) || errors.Is(err, ErrNotFound) {
			t.Fatal(err)
		}
	})
}

func TestClientsSendADigestAsItsTextOrItsBytes(t *testing.T) {
	t.Chdir(t.TempDir())
	f, err := blocked.New[string](10, 1e-9, blocked.HexKeys())
	testenv.Check(t, err)
	f.Add("\x00\x11\x22\x33\xaa\xbb\xcc\xdd")
	c, path := openTemp(t), save(t, "digests", f)
	items := words("\x00\x11\x22\x33\xaa\xbb\xcc\xdd 00112233aabbccdd 00112233AABBCCDD")
	testenv.Check(t, errors.Join(c.Serve("served", path), c.Import("imported", path)))
	c.holds("served", items)
	c.fill("imported", Spec{}, words("FFFFFFFFFFFFFFFF"))
	c.restarts(func() {
		c.holds("imported", append(items, bytes.Repeat([]byte{0xff}, 8)))
		if c.live([]byte("imported")).filter.Hashing().Lengths == 0 {
			t.Error("it passes for a filter that may hold undecoded text, at twice the rate")
		}
	})
}

// The file holds the SHA-1 of 0 as bytes, and that of 100 as text, which the release that made it did not decode.
func TestAnOldHexFilterKeepsItemsThatWereAddedAsText(t *testing.T) {
	c := openTemp(t)
	testenv.Check(t, c.Import("f", "../../cli/testdata/hex-v1.blf"))
	c.restarts(func() { c.holds("f", words(fmt.Sprintf("%x %x", sha1.Sum([]byte("0")), sha1.Sum([]byte("100"))))) })
}
