// Package kinds is the one way to open, make and change a filter of any kind.
// A kind is a folder here, whose type is a Store, and a row in rows.
package kinds

import (
	"io"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/counting"
	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/kinds/static"
)

// Store is what every kind can do. The interfaces below are what some can.
type Store interface {
	io.Closer
	ContainsBatch(hashes []uint64, found []bool) int
	Write(io.Writer, file.Header) (int64, error)
}

type (
	// tabled is a kind made of Bloom tables.
	tabled interface{ Tables() []*core.Table }
	// adder takes more keys, and returns how many tested absent before.
	adder interface {
		AddAll(hashes []uint64, scratch []bool) (int, error)
	}
	remover interface {
		RemoveBatch(hashes []uint64, removed []bool) int
	}
)

type row struct {
	view   func(*file.File) (Store, error)               // for lookups
	change func(*file.File) (Store, error)               // nil if the kind is read-only
	blank  func(file.Hashing, core.Shape) (Store, error) // nil if it cannot start empty

	unbounded bool // it takes keys beyond its capacity
}

var rows = map[file.Kind]row{
	file.Filter: {
		view: opener(plainOf), change: opener(plainOf),
		blank: func(_ file.Hashing, s core.Shape) (Store, error) {
			table, err := core.NewTable(s)
			return plain{table}, err
		},
	},
	file.Scalable: {
		view: opener(scalable.View), change: opener(scalable.Of), unbounded: true,
		blank: func(h file.Hashing, s core.Shape) (Store, error) { return scalable.New(h, s.Capacity, s.Rate) },
	},
	file.Rolling:    {view: opener(rolling.View), change: opener(rolling.Copy), unbounded: true},
	file.RedisBloom: {view: opener(redisbloom.View)},
	file.Static:     {view: opener(static.Of)},
	file.Counting: {
		view: opener(counting.View), change: opener(counting.Of),
		blank: func(_ file.Hashing, s core.Shape) (Store, error) { return counting.New(s) },
	},
}

func opener[S Store](open func(*file.File) (S, error)) func(*file.File) (Store, error) {
	return func(f *file.File) (Store, error) { return open(f) }
}

// Size returns the memory that a table of this shape takes in a full filter of this kind.
func Size(kind file.Kind, shape core.Shape) uint64 {
	if kind == file.Counting {
		return counting.PlannedSize(shape)
	}
	return shape.Blocks * core.BlockSize
}

// plain is the kind that is one table and nothing else.
type plain struct{ *core.Table }

func plainOf(f *file.File) (plain, error) {
	table, err := core.TableOf(f)
	return plain{table}, err
}

func (s plain) Tables() []*core.Table { return []*core.Table{s.Table} }

func (s plain) AddAll(hashes []uint64, scratch []bool) (int, error) {
	return s.AddIfAbsentBatch(hashes, scratch), nil
}

func (s plain) Write(w io.Writer, h file.Header) (int64, error) {
	return file.Write(w, h, [][]byte{s.Bytes()}, s.Region())
}
