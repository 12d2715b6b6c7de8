package rolling

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

const goldenPath = "testdata/rolling-v1.blf"

// twoGenerations holds the keys 0 to 99 from a bubble's first moment, in two layers,
// and 100 to 109 from 20 minutes later. It returns 10 minutes after that.
func twoGenerations(t *testing.T) *Filter[int] {
	f := newFilter(t, 160, 1e-9)
	testenv.Check(t, f.AddBatch(span(0, 100)))
	time.Sleep(20 * time.Minute)
	testenv.Check(t, f.AddBatch(span(100, 10)))
	time.Sleep(10 * time.Minute)
	return f
}

func TestGoldenFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := twoGenerations(t)
		golden := testenv.Golden(t, goldenPath, f)
		if !bytes.Equal(testenv.Bytes(t, f), golden) {
			t.Error("the filter no longer writes its golden file")
		}
		reader, err := Open[int](goldenPath)
		testenv.Check(t, err)
		defer reader.Close()
		// The reader ages in memory, and each copy on disk.
		for _, step := range []struct {
			pause time.Duration
			want  int
		}{{0, 110}, {45*time.Minute - 1, 110}, {1, 10}, {20*time.Minute - 1, 10}, {1, 0}, {1000 * window, 0}} {
			time.Sleep(step.pause)
			read, err := Read[int](bytes.NewReader(golden))
			testenv.Check(t, err)
			a, b := countFound(reader, span(0, 1000)), countFound(read, span(0, 1000))
			if a != step.want || b != step.want {
				t.Errorf("at %v the reader finds %d keys and a copy %d, not %d", time.Now(), a, b, step.want)
			}
		}
	})
}

// Each bubble's clock starts at the same time, which for the second is a step back.
func TestClockThatStepsBackForgetsNothingEarly(t *testing.T) {
	var saved []byte
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(100 * window)
		saved = testenv.Bytes(t, twoGenerations(t))
	})
	synctest.Test(t, func(t *testing.T) {
		f, err := Read[int](bytes.NewReader(saved))
		testenv.Check(t, errors.Join(err, f.Add(110)))
		for _, want := range []int{111, 111, 11, 0} {
			if n := countFound(f, span(0, 1000)); n != want {
				t.Errorf("%d keys at %v, not %d", n, time.Now(), want)
			}
			time.Sleep(30 * time.Minute)
		}
	})
}

func TestRoundTrips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := twoGenerations(t)
		for _, back := range testenv.RoundTrips(t, f) {
			if back.Info() != f.Info() || countFound(back, span(0, 1000)) != 110 {
				t.Errorf("%+v came back as %+v", f.Info(), back.Info())
			}
		}
		if _, err := Open[string](goldenPath); !errors.Is(err, mmap.ErrKeyKind) {
			t.Errorf("integers as text: %v", err)
		}
	})
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestGenerationIsDroppedDuringASave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := twoGenerations(t)
		_, err := f.WriteTo(writerFunc(func(p []byte) (int, error) {
			time.Sleep(2 * window)
			return len(p), f.Add(0)
		}))
		testenv.Check(t, err)
	})
}

// FuzzSections changes the list of generations and the first layout, under valid checksums.
func FuzzSections(f *testing.F) {
	golden, err := file.Open(goldenPath)
	testenv.Check(f, err)
	defer golden.Region.Close()
	head, layout := golden.Sections[0], golden.Sections[1]
	for sections := range len(golden.Sections) + 1 {
		f.Add(head, layout, uint8(sections))
		f.Add(head[:min(len(head), 8*sections)], layout, uint8(len(golden.Sections)))
	}
	f.Fuzz(func(t *testing.T, head, layout []byte, count uint8) {
		sections := slices.Concat([][]byte{head, layout}, golden.Sections[2:])
		var data bytes.Buffer
		_, err := file.Write(&data, golden.Header, sections[:min(int(count), len(sections))])
		testenv.Check(t, err)
		synctest.Test(t, func(t *testing.T) {
			read, err := Read[int](&data)
			if err != nil {
				if !errors.Is(err, mmap.ErrMalformed) {
					t.Fatal(err)
				}
				return
			}
			if read.Add(1) == nil && !read.Contains(1) {
				t.Error("it denies a key")
			}
			_, err = Read[int](bytes.NewReader(testenv.Bytes(t, read)))
			testenv.Check(t, err)
		})
	})
}
