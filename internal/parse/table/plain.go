package table

import (
	"bytes"
	"slices"
)

// Nearly every row of a long table is plain: it has no quote, it has all its cells, and it
// does not begin as a comment, an empty row or the header does. Table.Read and Column.pick
// would find nothing to say about such a row, so plainRows only cuts it. It leaves every
// other line to them.

// firstByte is what a line's first byte shows.
type firstByte uint8

const (
	beginsAnything firstByte = iota // a comment, an empty cell, white space or a byte-order mark
	beginsRow
	beginsRowOrHeader
)

// plainRows finds the plain rows of one chunk. The zero value finds none.
type plainRows struct {
	table      *Table
	firstBytes [256]firstByte
	hasQuotes  bool // somewhere in the chunk
	hasCRs     bool
}

// plainRowsOf prepares for a chunk with this data.
func (c *Column) plainRowsOf(data []byte) (p plainRows) {
	t := c.table
	hasColumns := slices.Min(c.indexes) >= 0 && slices.Max(c.indexes) < t.Width
	if !hasColumns || t.Width < 2 || t.Width > maxCells {
		return p
	}
	p.table = t
	p.hasQuotes = bytes.IndexByte(data, '"') >= 0
	p.hasCRs = bytes.IndexByte(data, '\r') >= 0
	for b := '!'; b <= '~'; b++ {
		p.firstBytes[b] = beginsRow
	}
	for _, name := range append([]string{string(t.header)}, t.Names...) {
		if name != "" && p.firstBytes[name[0]] == beginsRow {
			p.firstBytes[name[0]] = beginsRowOrHeader
		}
	}
	for _, b := range []byte{'#', ';', '/', '`', t.Delimiter} {
		p.firstBytes[b] = beginsAnything
	}
	return p
}

// row cuts a line, which has its ending. It returns nil unless the line is a plain row.
func (p *plainRows) row(number int64, line []byte) *Row {
	t, first := p.table, p.firstBytes[line[0]]
	if first == beginsAnything || t.open != nil || number <= max(t.top, t.HeaderLine) {
		return nil
	}
	text := withoutSuffix(withoutSuffix(line, '\n'), '\r')
	if p.hasQuotes && bytes.IndexByte(text, '"') >= 0 || p.hasCRs && bytes.IndexByte(text, '\r') >= 0 {
		return nil
	}
	row := &t.row
	row.Cells = t.cut(row.Cells[:0], text)
	if len(row.Cells) != t.Width {
		return nil
	}
	if first == beginsRowOrHeader && (bytes.Equal(text, t.header) || t.hasTheNames(row)) {
		return nil
	}
	// Setting the fields is faster than copying a whole new Row.
	row.Line = number
	row.Raw = line
	row.Kind = Data
	row.Err = nil
	row.Picked = row.Picked[:0]
	return row
}

// withoutSuffix is bytes.TrimSuffix for one byte, and makes no call. The text must not be empty.
func withoutSuffix(text []byte, suffix byte) []byte {
	if last := len(text) - 1; text[last] == suffix {
		return text[:last]
	}
	return text
}
