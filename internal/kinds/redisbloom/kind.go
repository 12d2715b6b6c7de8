package redisbloom

import (
	"io"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// Kind is the entry in the registry for filters from RedisBloom.
var Kind = kind.Kind{Number: file.RedisBloom, Name: "redisbloom", View: kind.Opener(View)}

// Access returns the lookup in RedisBloom's layers, which need each key's text.
func (f *Filter) Access() kind.Access { return kind.Access{ByText: f.Base.Mark} }

// Contains asks only for the later keys.
func (f *Filter) Contains(hash uint64) bool { return f.Later != nil && f.Later.Contains(hash) }

// ContainsBatch asks only for the later keys.
func (f *Filter) ContainsBatch(hashes []uint64, found []bool) int {
	if f.Later == nil {
		clear(found[:len(hashes)])
		return 0
	}
	return f.Later.ContainsBatch(hashes, found)
}

// Facts describes RedisBloom's layers together with the later ones.
func (f *Filter) Facts() (facts kind.Facts) {
	var later scalable.Layout
	if f.Later != nil {
		facts, later = f.Later.Facts(), f.Later.Layout()
	}
	facts.Capacity = f.Base.CapacityWith(later)
	facts.Rate = f.Base.Rate()
	facts.ForeignLayers = len(f.Base.Layers)
	facts.Count += f.Base.Items
	facts.Bytes += f.Base.Bytes
	return facts
}

// Fill reads every bit for the rate. The count is the one that the layers record.
func (f *Filter) Fill() (fill core.Fill) {
	if f.Later != nil {
		fill = f.Later.Fill()
	}
	fill.Count = f.Facts().Count
	fill.Rate += (1 - fill.Rate) * f.Base.FalsePositives()
	return fill
}

// Write is WriteTo: the filter makes its own header.
func (f *Filter) Write(w io.Writer, _ file.Hashing, _ uint64) (int64, error) { return f.WriteTo(w) }
