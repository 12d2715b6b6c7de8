//go:build !unix && !windows

package mem

import "math"

const closedDiscount = 1

type zeros struct{}

func reserve(size int, _ bool) (*pages, error) { return &pages{all: onHeap(size)}, nil }
func (zeros) mapOver([]byte) error             { return nil }
func release([]byte)                           {}
func dataLimit() uint64                        { return math.MaxUint64 }
