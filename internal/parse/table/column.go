package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// The first line in a pipe may be a title, so a numbered column's delimiter is
// judged anew until this many rows have come.
const sniffedRows = 20

// Options say which columns to take.
type Options struct {
	Columns   []string    // each is a name, a number from 1, or a key of JSON Lines
	Where     []Condition // that rows must meet; the caller checks them after the last input
	Delimiter Delimiter
	IsKey     func(cell []byte) bool // tells a row's cell from a header's; nil if any text is a key
	Say       func(layout string)    // is told once what was worked out from the data; may be nil
}

// Column takes some columns of a table, or some keys of JSON Lines, from a stream.
type Column struct {
	Options
	indexes  []int  // of each of Columns; -1 for a name until the header is found
	lead     int    // which of Columns finds the header: the first with a name, if there is one
	numbered bool   // none has a name
	head     []byte // the input so far, until its layout is certain
	certain  bool
	table    *Table // nil until the head is read, and for JSON
	isJSON   bool
	filter   rowFilter
	unseen   []string // the keys that no record has had so far; replaced, never changed
	records  int      // counted until every key has been seen
}

// NewColumn returns a Column for one input.
func NewColumn(o Options) (*Column, error) {
	c := &Column{Options: o, unseen: o.Columns, filter: newRowFilter(o.Where)}
	err := c.locate(nil)
	firstNamed := slices.Index(c.indexes, -1)
	c.lead, c.numbered = max(firstNamed, 0), firstNamed < 0
	return c, err
}

// locate finds each column among a header's names.
func (c *Column) locate(names []string) (err error) {
	c.indexes = make([]int, len(c.Columns))
	for i, column := range c.Columns {
		if c.indexes[i], err = Index(names, column); err != nil {
			return err
		}
	}
	return nil
}

// Read visits the rows that a chunk completes. Together with End's, their Raw
// bytes are the whole input.
func (c *Column) Read(chunk *lines.Chunk, visit func(*Row) error) error {
	return c.read(chunk, false, visit)
}

// End visits what was held back, and reports what is missing from the named input.
func (c *Column) End(name string, visit func(*Row) error) error {
	return c.read(&lines.Chunk{Name: name}, true, visit)
}

// Settled reports whether c is between rows, and no later line can change the layout.
func (c *Column) Settled() bool {
	return c.isJSON && len(c.unseen) == 0 || !c.isJSON && c.certain && c.table.open == nil
}

// Fork returns a reader for any later rows of a settled c, which another goroutine may use.
func (c *Column) Fork() *Column {
	fork := *c
	if c.table != nil {
		fork.table = new(*c.table)
		fork.table.cutter = cutter{}
	}
	return &fork
}

func (c *Column) read(chunk *lines.Chunk, isLast bool, visit func(*Row) error) error {
	if isHeld := c.table == nil; !c.certain {
		c.head = append(c.head, chunk.Data...)
		head := &lines.Chunk{Name: chunk.Name, Line: 1, Data: c.head}
		if err := c.layOut(head, isLast); err != nil {
			return head.At(0, err)
		} else if c.table == nil && !c.isJSON {
			return nil
		} else if isHeld {
			chunk = head
		}
	}
	if c.isJSON {
		return c.readJSON(chunk, isLast, visit)
	}
	var failure error // which says where it arose
	pick := func(row *Row) error {
		if failure = chunk.At(row.Line, c.pick(row)); failure == nil {
			failure = visit(row)
		}
		return failure
	}
	plain := c.plainRowsOf(chunk.Data)
	for number, line := range chunk.RawLines() {
		if row := plain.row(number, line); row != nil {
			c.take(row)
			if err := visit(row); err != nil {
				return err
			}
		} else if err := c.table.Read(number, line, pick); err != nil {
			return cmp.Or(failure, chunk.At(number, err))
		}
	}
	if !isLast {
		return nil
	}
	err := c.table.End(pick)
	return cmp.Or(failure, chunk.At(c.table.row.Line, err))
}

// layOut finds the table in head, unless more lines must come first.
func (c *Column) layOut(head *lines.Chunk, isLast bool) (err error) {
	rows := rowsOf(head.Data)
	if len(rows) > 0 && c.Delimiter == 0 && isRecord(rows[0]) {
		c.isJSON, c.certain = true, true
		return nil
	}
	var t *Table
	isEnough := isLast || len(rows) > maxTitles || len(head.Data) > lines.MaxLine
	query := Query{c.Delimiter, c.isRow}
	switch {
	case c.table != nil && hasOddQuotes(head.Data):
		t = c.table // the lines of an open cell would pass for rows
	case c.numbered && len(c.filter.names()) > 0:
		if t = query.Named(head, c.filter.names()...); t == nil && isEnough {
			t, err = query.Unnamed(head)
		}
	case c.numbered || len(rows) == 0 && isEnough && query.Named(head, c.Columns[c.lead]) == nil:
		t, err = query.Unnamed(head)
	default:
		if t = query.Named(head, c.Columns[c.lead]); t == nil && isEnough {
			return c.notFound(rows)
		}
		if t != nil {
			err = c.locate(t.Names)
		}
		if t != nil && t.Rival > 0 {
			err = fmt.Errorf("lines %d and %d could each be the header; give the column's number", t.HeaderLine, t.Rival)
		}
	}
	if !isEnough && c.numbered && len(c.Where) > 0 { // no row may pass before its columns are certain
		return err
	}
	if err != nil || t == nil || !t.HasRows && !isEnough {
		return err
	} else if last := slices.Max(c.indexes); !t.HasRows && len(rows) > 0 && last >= t.Width {
		return fmt.Errorf("the table has no column %d", last+1)
	}
	c.table = cmp.Or(c.table, t)
	c.table.Delimiter, c.table.Width = t.Delimiter, t.Width
	c.certain = isEnough || !c.numbered || len(rows) >= sniffedRows
	if c.certain && len(rows) > 0 && c.Say != nil && (c.Delimiter == 0 || c.table.top > 1 || c.numbered && c.table.HeaderLine > 0) {
		c.Say(c.table.String())
	}
	return c.filter.locate(c.table)
}

func (c *Column) notFound(rows [][]byte) error {
	if bytes.IndexAny(lines.Trim(rows[0]), "[{") == 0 && bytes.Contains(c.head, []byte(`":`)) {
		return errors.New("this is not JSON Lines; give a record a line, as `jq -c` does, with '.[]' for an array")
	}
	at := slices.IndexFunc(rows, func(row []byte) bool { return bytes.ContainsAny(bytes.Trim(lines.Trim(row), delimiters), delimiters) })
	header := lines.Trim(rows[max(at, 0)])
	return fmt.Errorf("no column is named %q; the header seems to be %.200q", c.Columns[c.lead], header)
}

func (c *Column) isRow(row *Row) bool {
	if !c.hasCells(row) {
		return false
	}
	if c.IsKey == nil {
		return row.Kind == Data || row.Kind == Comment && !isRemark(lines.Content(row.Raw))
	}
	return row.Kind == Data && c.anyCell(row, func(cell []byte) bool { return len(cell) > 0 && c.IsKey(cell) })
}

// hasCells reports whether a row has a cell in each of the columns.
func (c *Column) hasCells(row *Row) bool {
	for _, index := range c.indexes {
		if index < 0 || index >= len(row.Cells) {
			return false
		}
	}
	return true
}

// anyCell reports whether the trimmed cell of any of the columns passes a test.
func (c *Column) anyCell(row *Row, test func(cell []byte) bool) bool {
	return slices.ContainsFunc(c.indexes, func(index int) bool { return test(bytes.TrimSpace(row.Cells[index])) })
}

// take gives a row its Picked cells, if it meets the conditions.
func (c *Column) take(row *Row) {
	if !c.filter.picksRow(row.Cells) {
		return
	}
	for _, index := range c.indexes {
		row.Picked = append(row.Picked, row.Cells[index])
	}
}

func resemblesKey(cell []byte) bool {
	return bytes.ContainsAny(cell, keyMarks) && bytes.IndexByte(cell, ' ') < 0
}

func (c *Column) pick(row *Row) error {
	cells, t, text := row.Cells, c.table, lines.Content(row.Raw)
	switch isWide := t.Width > 1 && len(cells) == t.Width; {
	case row.Kind == Data || !c.hasCells(row):
	case row.Kind == Title && (isWide && filled(cells) == t.Width && !isSpaced(text) ||
		(c.IsKey != nil || len(cells) == t.Width) && c.anyCell(row, resemblesKey)):
		c.take(row) // as where a table was sorted, header and all
	case row.Kind != Comment || row.Line < t.HeaderLine || bytes.HasPrefix(t.header, []byte("#fields")):
	case !isRemark(text): // a key may begin as a comment does
		row.Kind = Data
	case isWide:
		c.take(row)
	}
	switch {
	case row.Kind != Data:
	case row.Err != nil:
		return row.Err
	case !c.hasCells(row):
		return c.missingCell(text)
	case (!c.numbered || len(c.Where) > 0 && t.HeaderLine > 0) && len(cells) > t.Width && filled(cells[t.Width:]) > 0:
		return fmt.Errorf("the row has %d cells and the header %d; put quotes round a cell that holds %q", len(cells), t.Width, t.Delimiter)
	case (c.numbered || t.Width > 1) && row.Line > t.top && c.Delimiter == 0 && len(cells) == 1 && text[0] != '"' && bytes.ContainsAny(text, delimiters):
		return fmt.Errorf("the row is not separated as those above it are: %w", ErrDelimiter)
	default:
		c.take(row)
	}
	return nil
}

// missingCell says which of the columns a row lacks.
func (c *Column) missingCell(row []byte) error {
	if unknown := slices.Index(c.indexes, -1); unknown >= 0 {
		return fmt.Errorf("no column is named %q", c.Columns[unknown])
	}
	return fmt.Errorf("the row has no column %d: %.80q", slices.Max(c.indexes)+1, row)
}
