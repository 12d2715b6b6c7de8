package counting

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func fileOf(t testing.TB, table *Table) []byte {
	t.Helper()
	var buf bytes.Buffer
	_, err := table.Write(&buf, textKeys, 0)
	testenv.Check(t, err)
	return buf.Bytes()
}

func read(data []byte) (*Table, error) {
	stored, err := file.Copy(data)
	if err != nil {
		return nil, err
	}
	return Of(stored)
}

func mustRead(t testing.TB, data []byte) *Table {
	t.Helper()
	table, err := read(data)
	testenv.Check(t, err)
	return table
}

// sample has one block in the side table and one with codes. Both have stuck counters.
func sample() *model {
	m := &model{core.Shape{Blocks: 2, Lines: 1, Capacity: 1, Rate: 0.5}, make([]uint8, 2*512)}
	for i, hash := range randomHashes(rand.New(rand.NewPCG(1, 2)), 80) {
		m.step(hash>>1, 1)
		if i < 20 {
			m.step(hash|1<<63, 1)
			m.step(1, 1)
			m.step(1<<63|1, 1)
		}
	}
	return m
}

func TestRefusesCountersThatAreNotThoseOfTheBits(t *testing.T) {
	m := sample()
	for name, damage := range map[string]func(s [][]byte){
		"a bit without a run":      func(s [][]byte) { s[0][64+slices.Index(s[0][64:], 0)] = 1 },
		"a run without a bit":      func(s [][]byte) { s[1][64+15] |= 0x80 },
		"a bit without a counter":  func(s [][]byte) { clear(s[2][:32]) },
		"a counter without a bit":  func(s [][]byte) { clear(s[0][:8]) },
		"a link in the file":       func(s [][]byte) { s[1][8] = 1 },
		"a block without an entry": func(s [][]byte) { s[2] = nil },
		"an entry without a block": func(s [][]byte) { s[2] = slices.Repeat(s[2], 2) },
		"part of an entry":         func(s [][]byte) { s[2] = append(s[2], 0) },
		"too few codes":            func(s [][]byte) { s[1] = s[1][:64] },
		"a count of 16": func(s [][]byte) {
			binary.LittleEndian.PutUint64(s[0][64:], 0b11)
			binary.LittleEndian.PutUint64(s[1][64:], 1<<16|1)
		},
	} {
		sections := m.sections()
		damage(sections)
		if _, err := read(m.file(t, sections)); !errors.Is(err, file.ErrMalformed) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
	old := m.version1Sections()
	clear(old[0][:8])
	if _, err := read(m.file(t, old)); !errors.Is(err, file.ErrMalformed) {
		t.Errorf("version 1, a counter without a bit: got the error %v", err)
	}
}

// The container's checksums would stop a fuzzer, so this one starts behind them.
func FuzzOf(f *testing.F) {
	current, old := sample().sections(), sample().version1Sections()
	f.Add(current[0], current[1], current[2], false, uint8(1), uint64(1))
	f.Add(current[0], current[1], current[2], false, uint8(3), uint64(1<<63|1))
	f.Add(old[0], old[1], []byte{}, true, uint8(2), uint64(2))
	f.Add([]byte{}, []byte{}, []byte{}, false, uint8(0), uint64(3))
	f.Fuzz(func(t *testing.T, bits, codes, side []byte, isOld bool, lines uint8, hash uint64) {
		sections := [][]byte{bits, codes, side}
		if isOld {
			sections = sections[:2]
		}
		m := &model{Shape: core.Shape{Lines: int(lines), Capacity: 1, Rate: 0.5}}
		table, err := read(m.file(t, sections))
		if errors.Is(err, file.ErrMalformed) {
			return
		}
		testenv.Check(t, err)
		table.Remove(hash)
		hashes := randomHashes(rand.New(rand.NewPCG(hash, 0)), 100)
		table.AddBatch(hashes)
		table = mustRead(t, fileOf(t, table))
		if table.RemoveBatch(hashes, make([]bool, len(hashes))) != len(hashes) {
			t.Error("an added key was absent")
		}
		mustRead(t, fileOf(t, table))
	})
}
