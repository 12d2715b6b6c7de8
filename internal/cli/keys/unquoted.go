package keys

import (
	"bytes"
	"fmt"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// One line such as "Lee, Ann" may well be a key. A table without quotes shows only in a run of
// lines that all have one delimiter the same number of times.

// enoughRows is the length of a run that shows a table, whatever follows it.
const enoughRows = 10

// delimiterCounts counts each of delimiters in one line.
type delimiterCounts struct {
	counts [len(delimiters)]int
	inKey  [len(delimiters)]bool // false for tabs that only stand around the key
}

// countDelimiters describes the first lines of a batch that are not comments.
func countDelimiters(b *Batch) (top []delimiterCounts) {
	for i, key := range b.Keys {
		if len(top) == topLines {
			break
		}
		if table.IsComment(key) {
			continue
		}
		var line delimiterCounts
		for d, delimiter := range []byte(delimiters) {
			line.counts[d] = bytes.Count(b.Untrimmed(i), []byte{delimiter})
			line.inKey[d] = bytes.IndexByte(key, delimiter) >= 0
		}
		top = append(top, line)
	}
	return top
}

// refuseTable fails if an input's first lines are rows of a table. A few titles may stand above
// them, and a footer or a ragged row below. Two rows are enough if there is nothing else. Each
// title calls for one row more, and each line below for two more, up to enoughRows.
func refuseTable(name string, top []delimiterCounts) error {
	for d, delimiter := range delimiters {
		for titles := range min(table.MaxProse+1, len(top)) {
			rows := countRows(top[titles:], d)
			below := len(top) - titles - rows
			if rows < min(2+titles+2*below, enoughRows) {
				continue
			}
			return fmt.Errorf("%s: the first lines each have %d cells separated by %q, as a table's rows do; "+
				"take its keys with --column. To keep whole lines as text keys, give --literal",
				name, top[titles].counts[d]+1, delimiter)
		}
	}
	return nil
}

// countRows returns the length of the run of lines that have delimiter d as often as the first.
// It returns 0 if the delimiter is inside none of their keys.
func countRows(lines []delimiterCounts, d int) int {
	rows, hasCells := 0, false
	for rows < len(lines) && lines[rows].counts[d] == lines[0].counts[d] {
		hasCells = hasCells || lines[rows].inKey[d]
		rows++
	}
	if !hasCells {
		return 0
	}
	return rows
}
