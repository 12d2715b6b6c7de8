package nameset

import (
	"bytes"
	"iter"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
)

// keysPerBlock gives the filter a false-positive rate of 0.1%.
const keysPerBlock = 32

func shapeOf(blocks int) core.Shape {
	return core.Shape{Blocks: uint64(blocks), Lines: 1, Capacity: uint64(blocks) * keysPerBlock, Rate: 0.001}
}

// BuildFilter returns the section of a blocked filter of n hashes.
func BuildFilter(n int, hashes iter.Seq[uint64]) ([]byte, error) {
	filter, err := core.NewTable(shapeOf(n/keysPerBlock + 1))
	if err != nil {
		return nil, err
	}
	defer filter.Close()
	for hash := range hashes {
		filter.Add(hash)
	}
	return bytes.Clone(filter.Bytes()), nil
}

// OpenFilter opens what BuildFilter made.
func OpenFilter(section []byte, owner *mem.Region) (*core.Table, error) {
	return core.TableOver(shapeOf(len(section)/core.BlockSize), section, owner)
}
