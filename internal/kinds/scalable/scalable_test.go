package scalable

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

var hashing = file.Hashing{Keys: file.Text, Seed: 1}

func TestPlannedRateHoldsToTheLastLayer(t *testing.T) {
	for _, expansion := range []uint64{1, 2, 4, MaxExpansion} {
		for _, rate := range []float64{0.25, 0.001, 1e-9, 1e-15} {
			checkGrowth(t, rate, expansion)
		}
	}
}

// checkGrowth plans layers until the filter is full, and checks the sum of their rates.
func checkGrowth(t *testing.T, rate float64, expansion uint64) {
	layout, err := Plan(100, rate, expansion)
	var total float64
	for err == nil && (!testing.Short() || len(layout.Layers) <= 50) {
		next := layout.Layers[len(layout.Layers)-1]
		total += next.RateAt(float64(next.Capacity))
		if total > rate {
			t.Fatalf("rate %g, expansion %d: %g with %d layers", rate, expansion, total, len(layout.Layers))
		}
		next, err = layout.Next()
		if err == nil {
			layout.Layers = append(layout.Layers, next)
		}
	}
	atLimit := len(layout.Layers) >= MaxLayers || layout.Capacity() == layout.keyLimit()
	if err != nil && (!errors.Is(err, ErrFull) || !atLimit) {
		t.Errorf("rate %g, expansion %d: stopped at %d keys: %v", rate, expansion, layout.Capacity(), err)
	}
}

func TestBatchesMatchSingleCalls(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		capacity := rapid.Uint64Range(1, 3000).Draw(r, "capacity")
		layout, err := Plan(capacity, 0.05, rapid.SampledFrom([]uint64{0, 2, 3}).Draw(r, "expansion"))
		testenv.Check(t, err)
		batched, err := Blank(hashing, layout)
		testenv.Check(t, err)
		single, err := Blank(hashing, layout)
		testenv.Check(t, err)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
		for range 3 {
			hashes := make([]uint64, random.IntN(2*window+100))
			for i := range hashes {
				hashes[i] = rand.NewPCG(random.Uint64N(4000), 0).Uint64() // some repeat
			}
			compareCalls(r, batched, single, hashes)
		}
		if !bytes.Equal(testenv.Bytes(t, batched), testenv.Bytes(t, single)) {
			r.Fatalf("files differ")
		}
	})
}

// compareCalls looks up and then adds hashes, as a batch in one filter and singly in the other.
func compareCalls(r *rapid.T, batched, single *Filter, hashes []uint64) {
	got, want := slices.Repeat([]bool{true}, len(hashes)), make([]bool, len(hashes))
	for i, hash := range hashes {
		want[i] = single.Contains(hash)
	}
	hits := batched.ContainsBatch(hashes, got)
	if !slices.Equal(got, want) || hits != trues(want) {
		r.Fatalf("lookups differ")
	}
	var wantErr error
	clear(want)
	for i := 0; i < len(hashes) && wantErr == nil; i++ {
		want[i], wantErr = single.AddIfAbsent(hashes[i])
	}
	n, err := batched.AddIfAbsentBatch(hashes, got)
	if !errors.Is(err, wantErr) || !slices.Equal(got, want) || n != trues(want) {
		r.Fatalf("adds differ: %v, %v", err, wantErr)
	}
}
func trues(values []bool) (n int) {
	for _, value := range values {
		if value {
			n++
		}
	}
	return n
}

// FuzzLayout puts any list of layers in a file with good checksums.
func FuzzLayout(f *testing.F) {
	layout, err := Plan(1, 0.01, Doubling)
	testenv.Check(f, err)
	f.Add(layout.Append(nil))
	layout.Layers[0].Count = 7
	f.Add(layout.Append(nil))
	f.Add(layout.Append(nil)[1:])
	f.Fuzz(func(t *testing.T, list []byte) {
		var buf bytes.Buffer
		_, err := file.Write(&buf, file.Header{Kind: file.Scalable, Hashing: hashing}, [][]byte{list, make([]byte, 64)})
		testenv.Check(t, err)
		stored, err := file.Read(&buf)
		testenv.Check(t, err)
		filter, err := Of(stored)
		if err != nil {
			if !errors.Is(err, file.ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		if !bytes.Equal(filter.Layout().Append(nil), list) {
			t.Fatalf("%x came back as %+v", list, filter.Layout())
		}
		if filter.Layout().Capacity() > 100 {
			return // its next layer may be of any size
		}
		if _, err := filter.AddIfAbsent(42); (err == nil) != filter.Contains(42) {
			t.Fatalf("add: %v", err)
		}
	})
}
