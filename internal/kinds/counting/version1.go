package counting

import "github.com/bloomline/bloomline/internal/core"

// A file of version 1 has two sections: the bits, and four bits for every counter.
// The counters lie in planes, each with 64 bytes of every block.
const planes = countersSize / core.BlockSize

func isVersion1(stored [][]byte) bool {
	return len(stored) == 2 && uint64(len(stored[1])) == planes*uint64(len(stored[bitsSection]))
}

// convert returns a new table with the bits and counters of a view of version 1.
func convert(view *Table) (*Table, error) {
	t, err := New(view.bits.Shape)
	if err != nil {
		return nil, err
	}
	if err := t.fillFromPlanes(view.stored[bitsSection], view.stored[1]); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) fillFromPlanes(bits, allPlanes []byte) error {
	copy(t.bits.Bytes(), bits)
	for index := range t.blocks {
		var c counters
		for plane := range planes {
			from := plane*len(bits) + index*core.BlockSize
			copy(c[plane*core.BlockSize:], allPlanes[from:from+core.BlockSize])
		}
		if !c.match(&t.blocks[index]) {
			return errCounters
		}
		t.store(uint64(index), &c)
	}
	return t.side.refusal
}
