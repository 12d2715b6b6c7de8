package guava

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The i-th key of each funnel, as in the golden files and Peer.java.

func intKey(i int) int32  { return int32(i - 500) }
func longKey(i int) int64 { return int64(i-500) * 10000000019 }

func stringKey(i int) string {
	return fmt.Sprintf([]string{"user:%d", "布隆过滤器%d", "https://example.com/商品/%d?q=é", "😀%d"}[i%4], i)
}

func bytesKey(i int) []byte { return []byte(strconv.Itoa(i) + strings.Repeat("\xff", i%40)) }

// recording is what Guava 31.1 reported about a golden file.
type recording struct {
	File, Funnel   string
	N              uint64
	Fpp            float64
	Strategy       Strategy
	PutsTrue       int     `json:"puts_true"`
	ApproxCount    uint64  `json:"approx_count"`
	ExpectedFpp    float64 `json:"expected_fpp"`
	FalsePositives []int   `json:"false_positive_i"`
}

func TestGoldenFiles(t *testing.T) {
	manifest, err := os.ReadFile("testdata/manifest.json")
	testenv.Check(t, err)
	var recordings []recording
	testenv.Check(t, json.Unmarshal(manifest, &recordings))
	if len(recordings) != 6 {
		t.Fatalf("the manifest lists %d files", len(recordings))
	}
	for _, rec := range recordings {
		t.Run(rec.File, func(t *testing.T) {
			switch rec.Funnel {
			case "integerFunnel":
				checkGolden(t, rec, Int(), intKey)
			case "longFunnel":
				checkGolden(t, rec, Long(), longKey)
			case "stringFunnel(UTF_8)":
				checkGolden(t, rec, UTF8(), stringKey)
			case "unencodedCharsFunnel":
				checkGolden(t, rec, UTF16(), stringKey)
			default:
				checkGolden(t, rec, Bytes(), bytesKey)
			}
		})
	}
}

func checkGolden[K any](t *testing.T, rec recording, funnel Funnel[K], key func(int) K) {
	path := filepath.Join("testdata", rec.File)
	stored, err := os.ReadFile(path)
	testenv.Check(t, err)
	built, err := NewWithStrategy(funnel, rec.N, rec.Fpp, rec.Strategy)
	testenv.Check(t, err)
	var want []int
	changed := 0
	for i := range 1000 {
		want = append(want, i)
		if built.Add(key(i)) {
			changed++
		}
	}
	if changed != rec.PutsTrue || !bytes.Equal(testenv.Bytes(t, built), stored) {
		t.Errorf("our file differs from Guava's (%d adds changed it, and %d in Guava)", changed, rec.PutsTrue)
	}

	f, err := ReadFile(path, funnel)
	testenv.Check(t, err)
	want = append(want, rec.FalsePositives...)
	if got := positives(t, f, key, 0, 11000); !slices.Equal(got, want) {
		t.Errorf("positives: got %v, want %v", got, want)
	}
	count, rate := f.EstimatedCount(), f.EstimatedRate()
	if count != rec.ApproxCount || math.Abs(rate/rec.ExpectedFpp-1) > 1e-12 {
		t.Errorf("estimates: got %d and %v, want %d and %v", count, rate, rec.ApproxCount, rec.ExpectedFpp)
	}
}

// positives lists the i in [from, to) whose keys f may hold, and checks that
// batches agree with single lookups.
func positives[K any](t *testing.T, f *Filter[K], key func(int) K, from, to int) (list []int) {
	t.Helper()
	found := make([]bool, 1000)
	for start := from; start < to; start += len(found) {
		var keys []K
		for i := start; i < min(to, start+len(found)); i++ {
			keys = append(keys, key(i))
		}
		before, count := len(list), f.ContainsBatch(keys, found)
		for j, k := range keys {
			if found[j] != f.Contains(k) {
				t.Fatalf("ContainsBatch and Contains disagree on %v", k)
			}
			if found[j] {
				list = append(list, start+j)
			}
		}
		if count != len(list)-before {
			t.Fatalf("ContainsBatch counted %d of %d", count, len(list)-before)
		}
	}
	return list
}

func TestFalsePositivesMatchGuava(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		keys           int
		rate           float64
		from, to, want int
	}{
		{1_000_000, 0.01, 1_000_000, 1_100_000, 947},
		{10_000_000, 0.001, 20_000_000, 30_000_000, 10_060},
	} {
		f, err := New(Int(), uint64(c.keys), c.rate)
		testenv.Check(t, err)
		for i := range int32(c.keys) {
			f.Add(i)
		}
		got, keys, found := 0, make([]int32, 1000), make([]bool, 1000)
		for first := c.from; first < c.to; first += len(keys) {
			for i := range keys {
				keys[i] = int32(first + i)
			}
			got += f.ContainsBatch(keys, found)
		}
		if got != c.want {
			t.Errorf("%d keys at %v: %d false positives, want %d", c.keys, c.rate, got, c.want)
		}
		if testing.Short() {
			t.Skip("the rest is too slow for -short")
		}
	}
}

func TestSizing(t *testing.T) {
	if size, hashes := optimalShape(1_000_000, 0.03); size != 7_298_440 || hashes != 5 {
		t.Errorf("a million keys at 3%%: %v bits and %v hashes", size, hashes)
	}
	for _, c := range []struct {
		capacity uint64
		rate     float64
		strategy Strategy
	}{
		{10, 0, Mitz64}, {10, 1, Mitz64}, {10, math.NaN(), Mitz64}, {10, 0.1, 2},
		{1, 0.9, Mitz64}, {10, 1e-100, Mitz64}, {math.MaxUint64, 0.01, Mitz64},
	} {
		if _, err := NewWithStrategy(Int(), c.capacity, c.rate, c.strategy); err == nil {
			t.Errorf("%+v was accepted", c)
		}
	}
}

func TestRacingAddsAndUnionGiveTheSameBits(t *testing.T) {
	newFilter := func(capacity uint64) *Filter[int32] {
		f, err := New(Int(), capacity, 0.01)
		testenv.Check(t, err)
		return f
	}
	shared, united := newFilter(40_000), newFilter(40_000)
	var wg sync.WaitGroup
	for part := range int32(4) {
		own := newFilter(40_000)
		wg.Go(func() {
			for i := range int32(10_000) {
				shared.Add(4*i + part)
				own.Add(4*i + part)
			}
			if err := united.Union(own); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if !bytes.Equal(testenv.Bytes(t, shared), testenv.Bytes(t, united)) || !united.Contains(39_999) {
		t.Error("racing adds and a union gave different bits")
	}
	if err := united.Union(newFilter(50_000)); !errors.Is(err, ErrIncompatible) {
		t.Errorf("union of two sizes: %v", err)
	}
}

func TestFullFilterHasNoCount(t *testing.T) {
	f, err := New(Int(), 1, 0.1)
	testenv.Check(t, err)
	for i := range int32(1000) {
		f.Add(i)
	}
	if f.EstimatedCount() != math.MaxUint64 || f.EstimatedRate() != 1 {
		t.Errorf("got %d keys at %v", f.EstimatedCount(), f.EstimatedRate())
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	ints, err := New(Int(), 10, 0.1)
	testenv.Check(t, err)
	chars, err := New(UTF16(), 10, 0.1)
	testenv.Check(t, err)
	if n := testing.AllocsPerRun(10, func() { ints.Contains(7); chars.Contains("😀 key") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
