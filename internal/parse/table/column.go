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
	certain  bool   // no later line can change the layout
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
	c.lead = max(firstNamed, 0)
	c.numbered = firstNamed < 0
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
	if c.isJSON {
		return len(c.unseen) == 0
	}
	return c.certain && c.table.open == nil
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
	if !c.certain {
		wasHeldBack := c.table == nil // no line of the head has been visited
		c.head = append(c.head, chunk.Data...)
		head := &lines.Chunk{Name: chunk.Name, Line: 1, Data: c.head}
		if err := c.layOut(head, isLast); err != nil {
			return head.At(0, err)
		}
		if c.table == nil && !c.isJSON {
			return nil
		}
		if wasHeldBack {
			chunk = head
		}
	}
	if c.isJSON {
		return c.readJSON(chunk, isLast, visit)
	}
	return c.readTable(chunk, isLast, visit)
}

func (c *Column) readTable(chunk *lines.Chunk, isLast bool, visit func(*Row) error) error {
	var failure error // which says where it arose
	pick := func(row *Row) error {
		failure = chunk.At(row.Line, c.pick(row))
		if failure == nil {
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
func (c *Column) layOut(head *lines.Chunk, isLast bool) error {
	rows := rowsOf(head.Data)
	if len(rows) > 0 && c.Delimiter == 0 && isRecord(rows[0]) {
		c.isJSON = true
		c.certain = true
		return nil
	}
	isEnough := isLast || len(rows) > maxTitles || len(head.Data) > lines.MaxLine
	t, err := c.findTable(head, rows, isEnough)
	if err != nil || t == nil {
		return err
	}
	// With conditions, no row may pass before its columns are certain.
	if !isEnough && (!t.HasRows || c.numbered && len(c.Where) > 0) {
		return nil
	}
	if last := slices.Max(c.indexes); !t.HasRows && len(rows) > 0 && last >= t.Width {
		return fmt.Errorf("the table has no column %d", last+1)
	}
	c.table = cmp.Or(c.table, t)
	c.table.Delimiter = t.Delimiter
	c.table.Width = t.Width
	c.certain = isEnough || !c.numbered || len(rows) >= sniffedRows
	if c.certain && len(rows) > 0 {
		c.sayLayout()
	}
	return c.filter.locate(c.table)
}

// sayLayout tells the user of a layout that the options alone did not give.
func (c *Column) sayLayout() {
	isWorkedOut := c.Delimiter == 0 || c.table.top > 1 || c.numbered && c.table.HeaderLine > 0
	if isWorkedOut && c.Say != nil {
		c.Say(c.table.String())
	}
}

// findTable returns no table and no error if it needs more lines, and more may come.
func (c *Column) findTable(head *lines.Chunk, rows [][]byte, isEnough bool) (*Table, error) {
	query := Query{Delimiter: c.Delimiter, IsRow: c.isRow}
	switch {
	case c.table != nil && hasOddQuotes(head.Data):
		return c.table, nil // the lines of an open cell would pass for rows
	case c.numbered && len(c.filter.names()) > 0:
		if t := query.Named(head, c.filter.names()...); t != nil || !isEnough {
			return t, nil
		}
		return query.Unnamed(head)
	case c.numbered:
		return query.Unnamed(head)
	}
	t := query.Named(head, c.Columns[c.lead])
	switch {
	case t == nil && !isEnough:
		return nil, nil
	case t == nil && len(rows) == 0:
		return query.Unnamed(head)
	case t == nil:
		return nil, c.notFound(rows)
	case t.Rival > 0:
		const problem = "lines %d and %d could each be the header; give the column's number"
		return nil, fmt.Errorf(problem, t.HeaderLine, t.Rival)
	}
	return t, c.locate(t.Names)
}

func (c *Column) notFound(rows [][]byte) error {
	if bytes.IndexAny(lines.Trim(rows[0]), "[{") == 0 && bytes.Contains(c.head, []byte(`":`)) {
		return errors.New("this is not JSON Lines; give a record a line, as `jq -c` does, with '.[]' for an array")
	}
	at := slices.IndexFunc(rows, func(row []byte) bool {
		return bytes.ContainsAny(bytes.Trim(lines.Trim(row), delimiters), delimiters)
	})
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

// pick gives a row its Picked cells, or says why it cannot.
func (c *Column) pick(row *Row) error {
	if row.Kind != Data && c.hasCells(row) {
		c.pickDoubtful(row)
	}
	switch {
	case row.Kind != Data:
		return nil
	case row.Err != nil:
		return row.Err
	case !c.hasCells(row):
		return c.missingCell(lines.Content(row.Raw))
	case len(row.Cells) > c.table.Width && c.hasSlipped(row):
		const problem = "the row has %d cells and the header %d; put quotes round a cell that holds %q"
		return fmt.Errorf(problem, len(row.Cells), c.table.Width, c.table.Delimiter)
	case len(row.Cells) == 1 && c.hasOtherDelimiter(row):
		return fmt.Errorf("the row is not separated as those above it are: %w", ErrDelimiter)
	}
	c.take(row)
	return nil
}

// pickDoubtful takes the cells of a title or a comment that could be a row, so that no key is lost.
func (c *Column) pickDoubtful(row *Row) {
	t, text := c.table, lines.Content(row.Raw)
	isWide := t.Width > 1 && len(row.Cells) == t.Width
	switch {
	case row.Kind == Title: // as where a table was sorted, header and all
		isFull := isWide && filled(row.Cells) == t.Width && !isSpaced(text)
		mayHaveKey := c.IsKey != nil || len(row.Cells) == t.Width
		if isFull || mayHaveKey && c.anyCell(row, resemblesKey) {
			c.take(row)
		}
	case row.Kind != Comment || row.Line < t.HeaderLine || bytes.HasPrefix(t.header, []byte("#fields")):
	case !isRemark(text): // a key may begin as a comment does
		row.Kind = Data
	case isWide:
		c.take(row)
	}
}

// hasSlipped reports whether a row has text past the last column, in a table whose header must be trusted.
func (c *Column) hasSlipped(row *Row) bool {
	usesHeader := !c.numbered || len(c.Where) > 0 && c.table.HeaderLine > 0
	return usesHeader && filled(row.Cells[c.table.Width:]) > 0
}

// hasOtherDelimiter reports whether a row of one cell shows that the delimiter may have been misjudged.
func (c *Column) hasOtherDelimiter(row *Row) bool {
	isGuess := c.Delimiter == 0 && (c.numbered || c.table.Width > 1)
	if !isGuess || row.Line <= c.table.top {
		return false
	}
	text := lines.Content(row.Raw)
	return text[0] != '"' && bytes.ContainsAny(text, delimiters)
}

// missingCell says which of the columns a row lacks.
func (c *Column) missingCell(row []byte) error {
	if unknown := slices.Index(c.indexes, -1); unknown >= 0 {
		return fmt.Errorf("no column is named %q", c.Columns[unknown])
	}
	return fmt.Errorf("the row has no column %d: %.80q", slices.Max(c.indexes)+1, row)
}
