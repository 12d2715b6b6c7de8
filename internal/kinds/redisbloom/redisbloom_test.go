package redisbloom

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/test/testdumps"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func baseOf(t testing.TB, d testdumps.Dump) *Base {
	h, err := ParseHeader(d.Chunks[0].Data)
	testenv.Check(t, err)
	b, err := NewBase(h)
	testenv.Check(t, err)
	loaded := 0
	for _, c := range d.Chunks[1:] {
		testenv.Check(t, h.Place(uint64(loaded), c.Cursor, len(c.Data)))
		loaded += copy(b.Bits()[loaded:], c.Data)
	}
	return b
}

func TestAnswersAreRedisBlooms(t *testing.T) {
	for _, name := range testdumps.Names {
		d := testdumps.Read(t, name)
		b, found := baseOf(t, d), make([]bool, len(d.Keys))
		if b.Mark(d.Keys, found); !slices.Equal(found, d.Answers) {
			t.Errorf("%s: the answers differ", name)
		}
		const others = 2000
		passed := float64(len(slices.DeleteFunc(found[:others], func(yes bool) bool { return !yes })))
		if expected := others * b.FalsePositives(); math.Abs(passed-expected) > 4*math.Sqrt(expected)+1 {
			t.Errorf("%s: %v false positives, and the bits promise %v", name, passed, expected)
		}
		testenv.Check(t, b.Close())
		if b.Mark(d.Keys, found); slices.Contains(found, false) {
			t.Errorf("%s: closed layers said no", name)
		}
	}
}

func TestHeaders(t *testing.T) {
	sound := testdumps.Read(t, "sparse").Chunks[0].Data
	with := func(at int, value byte) []byte {
		changed := bytes.Clone(sound)
		changed[at] = value
		return changed
	}
	const options, layer = 12, 20
	for name, c := range map[string]struct {
		header []byte
		want   error
	}{
		"32-bit hashes":      {with(options, unrounded), ErrOld},
		"rounded":            {with(layer+52, 18), ErrOld},
		"the usual seed":     {le.AppendUint64(with(options+3, 0x80), multiplier), nil},
		"another seed":       {le.AppendUint64(with(options+3, 0x80), 7), ErrSeeded},
		"unknown option":     {with(options, 0x15), ErrNoHeader},
		"cut":                {sound[:len(sound)-1], ErrNoHeader},
		"too long":           {append(bytes.Clone(sound), 0), ErrNoHeader},
		"wrong total":        {with(0, 99), ErrNoHeader},
		"bits beyond bytes":  {with(layer+8+3, 1), ErrNoHeader},
		"no hashes":          {with(layer+40, 0), ErrNoHeader},
		"billions of hashes": {with(layer+43, 0x7f), ErrNoHeader},
	} {
		if _, err := ParseHeader(c.header); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheLayerAboveKeepsTheRate(t *testing.T) {
	for _, name := range testdumps.Names {
		b := baseOf(t, testdumps.Read(t, name))
		above, err := b.Above()
		testenv.Check(t, err)
		if !b.Full() && b.FalsePositives()+above.Rate > 1.1*b.Rate() || b.Items+above.Capacity() < b.Capacity {
			t.Errorf("%s: %+v above %+v", name, above, b.Layers)
		}
	}
	strict := &Header{
		Layers:    []Layer{{Bits: 1 << 30, Hashes: 100, Rate: 1e-30, Capacity: 1e7}},
		Expansion: 2,
		Capacity:  1e7,
	}
	if above, err := strict.Above(); err != nil || above.Rate > 1e-10 {
		t.Errorf("above a rate that 64 bits cannot keep: %+v, %v", above, err)
	}
}

func TestGoldenFile(t *testing.T) {
	d, later := testdumps.Read(t, "grown"), []byte("later")
	hashing := file.Hashing{Keys: file.Text, Seed: 7}
	hasher, err := core.NewHasher[[]byte](hashing)
	testenv.Check(t, err)
	fresh := &Filter{Base: baseOf(t, d)}
	fresh.Later, err = scalable.New(hashing, 10, 1e-9)
	testenv.Check(t, err)
	testenv.Check(t, fresh.Later.Insert([]uint64{hasher.Hash(later)}))
	stored, err := file.Read(bytes.NewReader(testenv.Golden(t, "testdata/v1.blf", fresh)))
	testenv.Check(t, err)
	f, err := View(stored)
	testenv.Check(t, err)
	keys := append(d.Keys, later)
	hashes, found := hasher.HashInto(make([]uint64, len(keys)), keys, nil), make([]bool, len(keys))
	f.ContainsBatch(hashes, found)
	if f.Access().ByText(keys, found); !slices.Equal(found, append(d.Answers, true)) {
		t.Error("the answers differ")
	}
}

func FuzzParseHeader(f *testing.F) {
	for _, name := range testdumps.Names {
		f.Add(testdumps.Read(f, name).Chunks[0].Data)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		h, err := ParseHeader(stored)
		if err != nil {
			return
		}
		if _, _ = h.Above(); h.Bytes > 1<<20 {
			return
		}
		b, err := NewBase(h)
		testenv.Check(t, err)
		copy(b.Bits(), bytes.Repeat([]byte{0xff}, int(h.Bytes)))
		found := []bool{false}
		if b.Mark([][]byte{stored}, found); !found[0] {
			t.Error("full layers said no")
		}
	})
}
