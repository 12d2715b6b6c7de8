// Package table reads CSV and its relatives, and JSON Lines, as people really save them:
// with any of four delimiters, with comments, and with titles above the header.
//
// A [Query] looks at the head of an input and returns its layout as a [Table]. That is
// fed line by line and yields a [Row] for each, so it never waits for more than the
// end of a row. A [Column] does both for a stream, and picks the cells that hold keys.
// A [Condition] is one --where flag.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// Kind says what a row is.
type Kind uint8

// The kinds of row.
const (
	Data Kind = iota
	Empty
	Comment
	Title
	Header // also where it comes again, in files that were joined
)

// Row is a row, or any other line. It is valid until its visitor returns, but the
// bytes that it points to last as long as those of the lines that were read.
type Row struct {
	Line  int64    // where it begins
	Raw   []byte   // as it was written, with its line ending
	Cells [][]byte // unquoted, but not trimmed
	Kind  Kind
	Err   error // why it cannot be read

	// Picked has the cell of each column that a Column takes, not trimmed. It is
	// empty for a line that is no row, but for a comment or a title that could be one.
	// It is also empty for a row that a condition leaves out.
	Picked [][]byte
}

// cutter is what a Table keeps from line to line.
type cutter struct {
	row    Row
	open   []byte // the lines of a row whose quoted cell is not closed yet
	isFull bool   // open is one line, which has all its cells if the quote is plain text
}

var quote = []byte(`"`)

func hasOddQuotes(text []byte) bool { return bytes.Count(text, quote)%2 == 1 }

// Read takes the next line, with its ending, and visits the rows that it completes.
func (t *Table) Read(number int64, line []byte, visit func(*Row) error) error {
	// Two lines that each have all their cells are two rows, so the first one's quote was plain text.
	if t.isFull && bytes.Count(line, []byte{'\t'})+1 == t.Width {
		if err := t.End(visit); err != nil {
			return err
		}
	}
	if t.open != nil {
		return t.continueRow(line, visit)
	}
	row := t.split(number, line)
	if number < t.top || bytes.IndexByte(line, '"') < 0 {
		return visit(row)
	}
	if row.Kind == Comment && !bytes.Contains(line, []byte{t.Delimiter, '"'}) {
		return visit(row)
	}
	last := line[bytes.LastIndexByte(line, '\t')+1:]
	t.isFull = t.isTSV() && len(row.Cells) == t.Width && bytes.HasPrefix(last, quote) && hasOddQuotes(last)
	if t.isFull || errors.Is(row.Err, csv.ErrQuote) && hasOddQuotes(line) {
		t.open = bytes.Clone(line)
		return nil
	}
	return visit(row)
}

// continueRow adds a line to a row whose quote is open, and visits the row if the line closes it.
func (t *Table) continueRow(line []byte, visit func(*Row) error) error {
	t.open = append(t.open, line...)
	t.isFull = false
	if len(t.open) > lines.MaxLine {
		return fmt.Errorf("a quote is not closed within 1 MiB in the row that begins %.80q", t.open)
	}
	if !hasOddQuotes(line) {
		return nil
	}
	row := t.split(t.row.Line, t.open)
	t.open = nil
	if row.Err != nil {
		row.Kind = Data // or rows would vanish as one comment
	}
	return visit(row)
}

// End visits the row that was held back, or reports a quote that was never closed.
func (t *Table) End(visit func(*Row) error) error {
	held, isFull := t.open, t.isFull
	t.open = nil
	t.isFull = false
	if isFull {
		return visit(t.split(t.row.Line, held))
	}
	if held != nil {
		return fmt.Errorf("a quote is never closed in the row that begins %.80q", held)
	}
	return nil
}

// isTSV reports whether a line with all its cells is a row, whatever its quotes.
// Most programs write tabs with no quoting, and only spreadsheets with it.
func (t *Table) isTSV() bool { return t.Delimiter == '\t' && t.Width > 1 }

// split cuts one whole row, and says what it is.
func (t *Table) split(number int64, raw []byte) *Row {
	text, row := lines.Content(raw), &t.row
	*row = Row{Line: number, Raw: raw, Cells: t.cut(row.Cells[:0], text), Picked: row.Picked[:0]}
	if t.Delimiter != ' ' && bytes.IndexByte(text, '"') >= 0 {
		isPlainTSV := t.isTSV() && len(row.Cells) == t.Width && bytes.IndexByte(text, '\n') < 0
		if !unquote(row.Cells) && !isPlainTSV {
			row.Cells, row.Err = t.cutQuoted(row.Cells[:0], text)
		}
	}
	if len(row.Cells) > maxCells {
		row.Err = errManyCells
	}
	switch {
	case number == t.HeaderLine, t.header != nil && bytes.Equal(text, t.header) && (t.Width > 1 || !t.isRow(row)):
		row.Kind = Header
	case t.HeaderLine > 0 && t.Width > 1 && t.hasTheNames(row):
		if slices.EqualFunc(row.Cells, t.Names, isName) {
			row.Kind = Header
		} else {
			row.Err = ErrReordered
		}
	case IsComment(text) && (text[0] != t.Delimiter || isRemark(text)):
		row.Kind = Comment
	case row.Err == nil && !slices.ContainsFunc(row.Cells, isFilled):
		row.Kind = Empty
	case number < t.top:
		row.Kind = Title
	case bytes.IndexByte(text, '\r') >= 0 && t.hasStrayReturn(text, row):
		row.Err = lines.ErrMixedEndings
	}
	return row
}

// hasStrayReturn reports whether a carriage return seems to join two rows, and not to lie in a quoted cell.
func (t *Table) hasStrayReturn(text []byte, row *Row) bool {
	isInside := bytes.IndexByte(bytes.TrimSpace(text), '\r') >= 0
	return isInside && (bytes.IndexByte(text, '"') < 0 || len(row.Cells) > t.Width)
}

// ErrReordered is a row's error where tables with different layouts were joined.
var ErrReordered = errors.New("this is a second header, with the columns in another order; " +
	"give each table as an input of its own")

// hasTheNames reports whether a row's cells are the header's, in any order.
func (t *Table) hasTheNames(row *Row) bool {
	isFirstCell := func(name string) bool { return isName(row.Cells[0], name) }
	if len(row.Cells) != len(t.Names) || !slices.ContainsFunc(t.Names, isFirstCell) {
		return false
	}
	cells := slices.SortedFunc(slices.Values(row.Cells), bytes.Compare)
	names := slices.Sorted(slices.Values(t.Names))
	return slices.EqualFunc(cells, names, isName)
}

func isName(cell []byte, name string) bool { return string(cell) == name }

func isFilled(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 }

// IsComment reports whether a line begins with #, ; or //, or is Markdown's fence.
func IsComment(line []byte) bool {
	if len(line) == 0 {
		return false
	}
	switch line[0] {
	case '#', ';':
		return true
	case '/':
		return len(line) > 1 && line[1] == '/'
	}
	return len(line) > 2 && string(line[:3]) == "```"
}

// isRemark tells a plain comment from a key such as "#tag" or "//cdn.example".
func isRemark(comment []byte) bool {
	rest := bytes.TrimLeft(comment, "#;/")
	return len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t' || bytes.HasPrefix(comment, []byte("##"))
}
