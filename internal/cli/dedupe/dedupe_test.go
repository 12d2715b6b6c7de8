package dedupe

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// A small first layer makes the filter grow in every test.
var stateless = Options{Capacity: 100, Rate: 1e-12}

func withState(t *testing.T) Options {
	o := stateless
	o.State = filepath.Join(t.TempDir(), "seen.blf")
	return o
}

func runOn(ctx context.Context, in io.Reader, out io.Writer, o Options) error {
	_, err := Run(ctx, input.Source{Stdin: in}, nil, out, o)
	return err
}

func deduped(t *testing.T, text string, o Options) string {
	t.Helper()
	var out strings.Builder
	testenv.Check(t, runOn(t.Context(), strings.NewReader(text), &out, o))
	return out.String()
}

// exactly is the model: it removes repeated lines with an exact set.
func exactly(text string) string {
	var out strings.Builder
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if key := strings.TrimSuffix(strings.TrimPrefix(line, "\ufeff"), "\r"); !seen[key] {
			seen[key] = true
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}

// urls returns the distinct lines numbered first to end-1.
func urls(first, end int) string {
	var text strings.Builder
	for n := first; n < end; n++ {
		fmt.Fprintf(&text, "https://example.com/page/%d\n", n)
	}
	return text.String()
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func TestAgreesWithAnExactSet(t *testing.T) {
	lines := 400_000
	if testing.Short() {
		lines = 20_000
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, distinct := range []int{1, 1000, lines} {
		var text strings.Builder
		for range lines {
			n := random.IntN(distinct)
			fmt.Fprintf(&text, "%*d%s", n%40, n, []string{"\n", "\r\n", " \n"}[random.IntN(3)])
		}
		all, want := text.String(), exactly(text.String())
		if deduped(t, all, stateless) != want {
			t.Errorf("%d distinct: wrong output", distinct)
		}
		o, half := withState(t), strings.LastIndexByte(all[:len(all)/2], '\n')+1
		if deduped(t, all[:half], o)+deduped(t, all[half:], o)+deduped(t, all, o) != want {
			t.Errorf("%d distinct: wrong output over three runs", distinct)
		}
	}
}

func FuzzAgreesWithAnExactSet(f *testing.F) {
	f.Add("a\n\n\r\na\r\n\xff\x00\nb\rc\na\r")
	f.Fuzz(func(t *testing.T, text string) {
		text = "first\n" + text // so that it is not taken for gzip or UTF-16
		if got, want := deduped(t, text, stateless), exactly(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestFirstLineIsNotConverted(t *testing.T) {
	for name, text := range map[string]string{
		"bytes like a UTF-16 mark": "\xff\xfe odd\n\xfe\xff\n",
		"a long progress bar":      strings.Repeat("50%\r", 20_000) + "\nnext\r\n",
		"a byte-order mark":        "\ufeffa\n\ufeffb\n",
	} {
		if got := deduped(t, text+text, stateless); got != text {
			t.Errorf("%s: got %.40q", name, got)
		}
	}
}

func TestOtherLineEndingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"\xff\xfea\x00\n\x00":                         "UTF-16",
		"\xfe\xff\x00a\x00\n":                         "UTF-16",
		"\x00\x00\xfe\xff\x00\x00\x00a\x00\x00\x00\n": "UTF-32",
		"a\rb\ra\r":                                   "bare CR",
	} {
		var out strings.Builder
		err := runOn(t.Context(), strings.NewReader(text), &out, stateless)
		if err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%q: printed %q, error %v", text, out.String(), err)
		}
	}
}

func TestLinesBeforeABadInputAreRemembered(t *testing.T) {
	good := urls(0, 3000)
	for want, rest := range map[error]io.Reader{
		lines.ErrLongLine: strings.NewReader(strings.Repeat("x", lines.MaxLine+1)),
		io.ErrNoProgress:  iotest.ErrReader(io.ErrNoProgress),
	} {
		o := withState(t)
		var out strings.Builder
		wantError(t, runOn(t.Context(), io.MultiReader(strings.NewReader(good), rest), &out, o), want)
		if out.String() != good || deduped(t, good, o) != "" {
			t.Errorf("%v: lines were lost or repeated", want)
		}
	}
}

func TestStateCannotBeTheOutput(t *testing.T) {
	o := withState(t)
	out, err := os.Create(o.State)
	testenv.Check(t, err)
	defer out.Close()
	if err := runOn(t.Context(), strings.NewReader("a\n"), out, o); err == nil {
		t.Error("the output was replaced")
	}
}

func TestJoinedStateFilesAreRefusedAndKept(t *testing.T) {
	o := withState(t)
	deduped(t, "a\n", o)
	one, err := os.ReadFile(o.State)
	testenv.Check(t, err)
	joined := bytes.Repeat(one, 2)
	testenv.Check(t, os.WriteFile(o.State, joined, 0o600))
	wantError(t, runOn(t.Context(), strings.NewReader("b\n"), io.Discard, o), file.ErrMalformed)
	if after, _ := os.ReadFile(o.State); !bytes.Equal(after, joined) {
		t.Error("the state was changed")
	}
}

// fullDisk takes so many bytes, slowly enough for saves to come between writes.
type fullDisk struct {
	bytes.Buffer
	space int
}

func (d *fullDisk) Write(p []byte) (int, error) {
	time.Sleep(minInterval * 2 / 3)
	n, _ := d.Buffer.Write(p[:min(len(p), d.space-d.Len())])
	if n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

// wantNothingLost checks a broken run's output, and that of the run after it,
// for an input of distinct lines. It returns how many bytes were remembered.
func wantNothingLost(t *testing.T, text, first, second string) (remembered int) {
	t.Helper()
	remembered = len(text) - len(second)
	if !strings.HasPrefix(text, first) || !strings.HasSuffix(text, second) || remembered > len(first) {
		t.Fatalf("of %d bytes, one run wrote %d and the next %d", len(text), len(first), len(second))
	}
	return remembered
}

func TestFailedWriteIsNotRemembered(t *testing.T) {
	text := urls(0, 8*linesPerWrite)
	for space := 0; space < len(text); space += len(text)/8 - 1 {
		synctest.Test(t, func(t *testing.T) {
			o, out := withState(t), &fullDisk{space: space}
			wantError(t, runOn(t.Context(), strings.NewReader(text), out, o), io.ErrShortWrite)
			if wantNothingLost(t, text, out.String(), deduped(t, text, o)) == 0 && space > len(text)/2 {
				t.Error("nothing was saved on the way")
			}
		})
	}
}

func TestStopWhileTheOutputIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, text := withState(t), urls(0, 10)
		unread, out := io.Pipe()
		defer unread.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		wantError(t, runOn(ctx, strings.NewReader(text), out, o), context.DeadlineExceeded)
		wantNothingLost(t, text, "", deduped(t, text, o))
	})
}

func TestSlowPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := withState(t)
		in, feed := io.Pipe()
		defer feed.Close()
		printed, out := io.Pipe()
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- runOn(ctx, in, out, o) }()

		// A line that was held back would leave every goroutine blocked, which fails the test.
		lines := bufio.NewScanner(printed)
		exchange := func(send, want string) {
			_, err := io.WriteString(feed, send)
			testenv.Check(t, err)
			if !lines.Scan() || lines.Text() != want {
				t.Fatalf("sent %q, got %q", send, lines.Text())
			}
		}
		exchange("a\n", "a")
		exchange("a\nb\nunfinished", "b")
		time.Sleep(2 * minInterval)
		synctest.Wait()
		if header, err := file.Peek(o.State); err != nil || header.Count != 2 {
			t.Errorf("while the input was silent, %d lines were saved (%v)", header.Count, err)
		}
		exchange(" line\nc", "unfinished line")
		cancel()
		wantError(t, <-done, context.Canceled)
		if got := deduped(t, "a\nb\nunfinished line\nc\n", o); got != "c\n" {
			t.Errorf("the next run printed %q", got)
		}
	})
}
