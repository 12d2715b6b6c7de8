package input

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// numberer writes each line after its number.
type numberer struct {
	pending []byte
	commit  func([]byte) error
}

var errBadLine = errors.New("bad line")

func (w *numberer) Work(c *Chunk) error {
	w.pending = w.pending[:0]
	for number, line := range c.Lines() {
		if string(line) == "fail here" {
			return c.At(number, errBadLine)
		}
		w.pending = fmt.Appendf(w.pending, "%d %s\n", number, line)
	}
	return nil
}

func (w *numberer) Commit() error { return w.commit(w.pending) }

func process(stdin io.Reader, commit func([]byte) error, names ...string) error {
	return Source{Stdin: stdin}.Each(names, func(r *Reader) error {
		return r.Process(func() Worker { return &numberer{commit: commit} })
	})
}

func numbered(stdin io.Reader, names ...string) (string, error) {
	var out []byte
	err := process(stdin, func(b []byte) error { out = append(out, b...); return nil }, names...)
	return string(out), err
}

func model(text string) string {
	var out strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		number++
		fmt.Fprintf(&out, "%d %s\n", number, strings.TrimSuffix(line, "\n"))
	}
	return out.String()
}

func stored(t *testing.T, data string) string {
	path := filepath.Join(t.TempDir(), "in")
	testenv.Check(t, os.WriteFile(path, []byte(data), 0o666))
	return path
}

func gzipped(t testing.TB, text string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, err := io.WriteString(w, text)
	testenv.Check(t, errors.Join(err, w.Close()))
	return buf.String()
}

func zstded(t testing.TB, text string) string {
	w, err := zstd.NewWriter(nil)
	testenv.Check(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

// zipped gives each name the same text.
func zipped(t testing.TB, text string, names ...string) string {
	var buf bytes.Buffer
	archive := zip.NewWriter(&buf)
	for _, name := range names {
		w, err := archive.Create(name)
		if err == nil && !strings.HasSuffix(name, "/") {
			_, err = io.WriteString(w, text)
		}
		testenv.Check(t, err)
	}
	testenv.Check(t, archive.Close())
	return buf.String()
}

// xzed is the text of TestEveryFormGivesTheCleanLines in two streams, the first of 64 bytes.
const xzed = "" +
	"\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x0c\x00\x00\x00\x8f\x98\x41\x9c" +
	"\x01\x00\x04\x61\x6e\x6e\x40\x65\x00\x00\x00\x00\x75\xc3\x5a\x10\x14\xdb\x93\xb4\x00\x01\x1d\x05" +
	"\xb8\x2d\x80\xaf\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a\xfd\x37\x7a\x58\x5a\x00\x00\x04" +
	"\xe6\xd6\xb4\x46\x02\x00\x21\x01\x0c\x00\x00\x00\x8f\x98\x41\x9c\x01\x00\x1a\x78\x61\x6d\x70\x6c" +
	"\x65\x2e\x6f\x72\x67\x0a\x0a\x7a\x6f\xc3\xab\x20\xf0\x9f\x8c\xbc\x0a\x28\x6c\x61\x73\x74\x00\x00" +
	"\x51\xda\x3b\xcb\xf1\x6c\xc6\x65\x00\x01\x33\x1b\xf7\x19\x88\x5e\x1f\xb6\xf3\x7d\x01\x00\x00\x00" +
	"\x00\x04\x59\x5a"

// bzipped is the same text.
const bzipped = "" +
	"\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x9c\x11\xd3\x22\x00\x00\x04\x55\xfc\x80\x10\x40\x41\x40" +
	"\x00\x22\x87\xdc\x50\x00\x04\x00\x00\x80\x08\x00\x04\x08\x00\x40\x00\x20\x00\x31\x41\xa3\x46\x83" +
	"\x20\x34\x28\x00\x34\x69\x91\xa6\x94\x47\xa3\xac\x06\x79\x60\x10\x10\xd5\xc3\xc2\x38\xf3\x42\x8a" +
	"\xab\x55\xf8\xbb\x92\x29\xc2\x84\x84\xe0\x8e\x99\x10"

func TestCutArchivesAreErrors(t *testing.T) {
	const text = "ann@example.org\nbob@example.org\n"
	archives := map[string]string{
		"xz": xzed[:64], "zip": zipped(t, text, "a"), "bzip2": bzipped, "gzip": gzipped(t, text),
	}
	for name, data := range archives {
		for size := 10; size < len(data); size++ {
			if got, err := numbered(strings.NewReader(data[:size])); err == nil {
				t.Errorf("%s, cut to %d bytes of %d, gave %q", name, size, len(data), got)
			}
		}
	}
}

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	testenv.Check(t, err)
	return encoded
}

func TestEveryFormGivesTheCleanLines(t *testing.T) {
	const text = "ann@example.org\n\nzoë 🌼\n(last"
	for name, data := range map[string]string{
		"plain":          text,
		"CR":             strings.ReplaceAll(text, "\n", "\r"),
		"mark":           "\ufeff" + text,
		"UTF-16LE":       utf16(t, unicode.LittleEndian, text),
		"UTF-16BE":       utf16(t, unicode.BigEndian, text),
		"gzip":           gzipped(t, text),
		"two gzips":      gzipped(t, text[:5]) + gzipped(t, text[5:]),
		"zstd":           zstded(t, text),
		"pzstd":          "\x50\x2a\x4d\x18\x04\x00\x00\x00size" + zstded(t, text),
		"xz":             xzed,
		"bzip2":          bzipped,
		"zip":            zipped(t, text, "d/", "d/list.txt", "__MACOSX/d/._list.txt"),
		"zip of gzip":    zipped(t, gzipped(t, text), "list.gz"),
		"gzip of UTF-16": gzipped(t, utf16(t, unicode.LittleEndian, text)),
	} {
		for _, from := range []string{"-", stored(t, data)} {
			got, err := numbered(iotest.OneByteReader(strings.NewReader(data)), from)
			if got != model(text) || err != nil {
				t.Errorf("%s from %s: %q, %v", name, from, got, err)
			}
		}
	}
}

func TestUnreadableInputsNameTheCause(t *testing.T) {
	text := strings.Repeat("some words\n", 100)
	for _, c := range []struct{ data, want string }{
		{gzipped(t, text)[:5], "cut short"},
		{gzipped(t, text)[:30], "cut short"},
		{zstded(t, text)[:20], "cut short"},
		{gzipped(t, text) + "trailing rubbish", "gzip"},
		{xzed[:40], "cut short"},
		{zipped(t, text, "a", "b"), "2 files"},
		{zipped(t, text, "[Content_Types].xml", "xl/workbook.xml"), "spreadsheet"},
		{"PK\x03\x04...", "zip"},
		{"\x89BLOOM\r\n...", "Bloomline"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "UTF-32"},
	} {
		path := stored(t, c.data)
		_, err := numbered(nil, path)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: %v, want the name and %q", c.data, err, c.want)
		}
	}
}

func TestOrderAndErrorsAcrossChunks(t *testing.T) {
	var lines strings.Builder
	const count = 20_000
	for i := range count {
		fmt.Fprintln(&lines, i, strings.Repeat("x", i%200))
	}
	text := lines.String()
	for _, from := range []string{"-", stored(t, text)} {
		if got, err := numbered(iotest.HalfReader(strings.NewReader(text)), from); got != model(text) || err != nil {
			t.Errorf("from %s: lines differ, or %v", from, err)
		}
	}
	got, err := numbered(strings.NewReader(text + "fail here\n" + text + "fail here\n"))
	place := fmt.Sprintf(":%d:", count+1)
	if got != model(text) || !errors.Is(err, errBadLine) || !strings.Contains(err.Error(), place) {
		t.Errorf("want every line before the first bad one, and its number: %v", err)
	}
}

func TestLineLimit(t *testing.T) {
	longest := strings.Repeat("x", lines.MaxLine)
	for _, ending := range []string{"", "\n", "\r\n", "\nmore\n"} {
		text := "a\nb\n" + longest + ending
		if got, err := numbered(strings.NewReader(text)); got != model(text) || err != nil {
			t.Errorf("ending %q: %v", ending, err)
		}
		_, err := numbered(strings.NewReader("a\nb\nx" + longest + ending))
		if !errors.Is(err, lines.ErrLongLine) || !strings.Contains(err.Error(), ":3:") {
			t.Errorf("ending %q, one byte more: %v", ending, err)
		}
	}
}

func TestSlowPipe(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	seen, done := make(chan string), make(chan error)
	go func() {
		done <- process(r, func(b []byte) error { seen <- string(b); return nil })
	}()
	// "(" is also the first byte of zstd's magic number.
	for _, step := range [][2]string{{"(\n", "1 (\n"}, {"b\nhalf", "2 b\n"}, {"\nfail here\n", "3 half\n"}} {
		_, err := io.WriteString(w, step[0])
		testenv.Check(t, err)
		select {
		case got := <-seen:
			if got != step[1] {
				t.Fatalf("got %q, want %q", got, step[1])
			}
		case <-time.After(time.Minute):
			t.Fatalf("%q waits for more input", step[0])
		}
	}
	if err := <-done; !errors.Is(err, errBadLine) { // while the pipe is still open
		t.Fatal(err)
	}
}

// slowDisk gives zeros, and takes so long for each read.
type slowDisk time.Duration

func (d slowDisk) Read(p []byte) (int, error) {
	time.Sleep(time.Duration(d))
	return len(p), nil
}

func TestProgressShowsOnlyForLongWork(t *testing.T) {
	for _, wait := range []time.Duration{progressDelay / 10, 2 * progressDelay} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			source, whole := Source{Progress: &terminal}, make([]byte, 8<<20)
			testenv.Check(t, source.Load(slowDisk(wait), int64(len(whole)), func(r io.Reader) error {
				_, err := io.ReadFull(r, whole)
				return err
			}))
			testenv.Check(t, source.Save(strings.NewReader("quick"), func(content io.WriterTo) error {
				_, err := content.WriteTo(io.Discard)
				time.Sleep(wait) // as fsync does
				return err
			}))
			for _, part := range []string{"\rreading", "50%", "writing"} {
				if drawn := terminal.String(); strings.Contains(drawn, part) != (wait > progressDelay) {
					t.Errorf("%q after waits of %v: drawn %q", part, wait, drawn)
				}
			}
		})
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\nb")
	f.Add(gzipped(f, "a\n"))
	f.Add(zipped(f, "a\n", "a"))
	f.Add(zstded(f, "a\n"))
	f.Add(utf16(f, unicode.BigEndian, "a\n"))
	f.Fuzz(func(t *testing.T, data string) {
		var text []byte
		readErr := Source{Stdin: strings.NewReader(data)}.Each(nil, func(r *Reader) (err error) {
			text, err = io.ReadAll(r)
			return err
		})
		got, err := numbered(strings.NewReader(data))
		if errors.Is(err, lines.ErrLongLine) {
			return
		}
		if (err == nil) != (readErr == nil) || err == nil && got != model(string(text)) {
			t.Errorf("got %q, %v; the text is %q, %v", got, err, text, readErr)
		}
	})
}

func TestInputsShareAnXzDecoderWithinTheMemory(t *testing.T) {
	cut := filepath.Join(t.TempDir(), "cut.xz")
	testenv.Check(t, os.WriteFile(cut, []byte(xzed[:30]), 0o666))
	const dictionary = 256 << 10
	for memory, want := range map[uint64]string{2 * dictionary: "cut short", dictionary: "xz -dc"} {
		var text []byte
		var failures []error
		goOn := func(err error) bool {
			failures = append(failures, err)
			return true
		}
		s := Source{Stdin: strings.NewReader(xzed[:64]), Memory: memory, GoOn: goOn}
		testenv.Check(t, s.EachRaw([]string{cut, "-"}, func(r *Reader) (err error) {
			text, err = io.ReadAll(r.Buffer)
			return err
		}))
		fits := memory > dictionary
		readSecond := len(failures) == 1 && strings.HasPrefix(string(text), "ann@e")
		if len(failures) == 0 || !strings.Contains(failures[0].Error(), want) || readSecond != fits {
			t.Errorf("within %d bytes: %q, %v", memory, text, failures)
		}
	}
}
