package counting

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// model is the textbook filter: a counter for each bit, in the order of the bits.
// It lays its files out as docs/format.md says, and shares no code with Table.
type model struct {
	core.Shape
	counts []uint8
}

func newModel(like *Table) *model {
	return &model{like.bits.Shape, make([]uint8, 512*like.bits.Blocks)}
}

func (m *model) positions(hash uint64) (all []int) {
	for range m.Lines {
		block, bits := asm.Locate(m.Blocks, hash)
		for word, bit := range bits {
			all = append(all, int(block)*512+word*64+int(bit))
		}
		hash = asm.NextLine(hash)
	}
	return all
}

func (m *model) contains(hash uint64) bool {
	return !slices.ContainsFunc(m.positions(hash), func(i int) bool { return m.counts[i] == 0 })
}

func (m *model) step(hash uint64, by int) {
	for _, i := range m.positions(hash) {
		if m.counts[i] < Stuck {
			m.counts[i] = uint8(max(int(m.counts[i])+by, 0))
		}
	}
}

func (m *model) bits() []byte {
	bits := make([]byte, len(m.counts)/8)
	for i, count := range m.counts {
		bits[i/8] |= min(count, 1) << (i % 8)
	}
	return bits
}

func (m *model) sections() [][]byte {
	var codes, side []byte
	for block := range slices.Chunk(m.counts, 512) {
		if blockCodes, fit := codesOf(block); fit {
			codes = append(codes, blockCodes...)
			continue
		}
		codes = binary.LittleEndian.AppendUint64(codes, 1<<63)
		codes = append(codes, make([]byte, 56)...)
		for pair := range slices.Chunk(block, 2) {
			side = append(side, pair[0]|pair[1]<<4)
		}
	}
	return [][]byte{m.bits(), codes, side}
}

func codesOf(block []uint8) (codes []byte, fit bool) {
	for word := range slices.Chunk(block, 64) {
		var code uint64
		sum := 0
		for _, count := range word {
			if sum += int(count); count > 0 {
				code |= 1 << (sum - 1)
			}
		}
		if sum > 64 {
			return nil, false
		}
		codes = binary.LittleEndian.AppendUint64(codes, code)
	}
	return codes, true
}

func (m *model) version1Sections() [][]byte {
	counters := make([]byte, len(m.counts)/2)
	for i, count := range m.counts {
		block, word, bit := i/512, i/64%8, i%64
		counters[(word/2*int(m.Blocks)+block)*64+word%2*32+bit/2] |= count << (bit % 2 * 4)
	}
	return [][]byte{m.bits(), counters}
}

var textKeys = file.Hashing{Keys: file.Text}

func (m *model) file(t testing.TB, sections [][]byte) []byte {
	t.Helper()
	var buf bytes.Buffer
	header := file.Header{Kind: file.Counting, Hashing: textKeys, Lines: m.Lines, Capacity: m.Capacity, Rate: m.Rate}
	header.MinVersion = uint16(len(sections) - 1) // version 2 brought the third section
	_, err := file.Write(&buf, header, sections)
	testenv.Check(t, err)
	return buf.Bytes()
}
