package keys

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// shape counts each of columnSeparators in one line.
type shape struct {
	counts [len(columnSeparators)]int
	inKey  [len(columnSeparators)]bool // false for tabs that only stand around the key
}

// shapesOf describes the lines of a batch at the top of an input, but for comments.
func shapesOf(b *Batch) (shapes []shape) {
	for i, key := range b.Keys[:min(len(b.Keys), searchedLines)] {
		if table.IsComment(key) {
			continue
		}
		var s shape
		for d, delimiter := range []byte(columnSeparators) {
			s.counts[d] = bytes.Count(b.Untrimmed(i), []byte{delimiter})
			s.inKey[d] = bytes.IndexByte(key, delimiter) >= 0
		}
		shapes = append(shapes, s)
	}
	return shapes
}

// refuseTable fails if an input's first lines are rows of a table: two or more, which
// all have one delimiter the same number of times. A few titles may stand above them.
func refuseTable(name string, shapes []shape) error {
	for d, delimiter := range columnSeparators {
		titles := len(shapes)
		for titles > 0 && shapes[titles-1].counts[d] == shapes[len(shapes)-1].counts[d] {
			titles--
		}
		rows := shapes[titles:]
		hasCells := slices.ContainsFunc(rows, func(s shape) bool { return s.inKey[d] })
		if hasCells && titles <= table.MaxProse && len(rows) >= titles+2 {
			return fmt.Errorf("%s: the first lines each have %d cells separated by %q, as a table's rows do; "+
				"take its keys with --column. To keep whole lines as text keys, give --literal",
				name, rows[0].counts[d]+1, delimiter)
		}
	}
	return nil
}
