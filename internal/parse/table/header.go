package table

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

const (
	maxTitles   = 30             // lines above the first row, besides comments
	uncommented = 1 << 20        // outweighs all the names that a comment could have
	keyMarks    = "0123456789.@" // most keys have one, and few names
	// MaxProse is a title of a line or two and a header: all that may stand above
	// the first row, unless it is narrower than the table.
	MaxProse = 3
)

// Table is how one table is laid out, and reads its lines.
type Table struct {
	Delimiter  byte
	Width      int      // cells in the usual row
	Names      []string // in the header
	HeaderLine int64    // 0 if there is none, or it is a comment that only seems to be one
	Rival      int64    // a later line that could as well be the header, if any
	HasRows    bool     // the first row was seen, so no later line can be the header

	header []byte // its text
	weight int    // how much it is like a header
	top    int64  // the first line that is no title
	isRow  func(*Row) bool
	cutter
}

// Query finds a table's header in the head of an input. That is the line with
// the most names above the first row, or failing one, such a comment.
type Query struct {
	Delimiter Delimiter
	IsRow     func(*Row) bool // tells a row from a header, as by a key that it holds
}

// Named looks only at lines that have one of names, under any delimiter. It
// returns nil if there is none.
func (q Query) Named(head *lines.Chunk, names ...string) (best *Table) {
	for number, text := range tops(head) {
		for _, delimiter := range q.Delimiter.candidates() {
			t := &Table{Delimiter: delimiter, isRow: q.IsRow}
			t.takeHeader(t.first(number, text))
			best = t.challenge(best, number, names)
		}
		if best == nil {
			continue
		}
		line, _, _ := bytes.Cut(text, []byte("\n"))
		mayBeTitle := best.top == number && filled(best.Names) <= 1 // the header may yet follow a line of one name
		if !isAside(line) && !mayBeTitle {
			best.HasRows = true
			break
		}
	}
	return best
}

// challenge returns t, whose header is line number, if that has one of names and beats the best so far.
func (t *Table) challenge(best *Table, number int64, names []string) *Table {
	at := slices.IndexFunc(names, t.has)
	if at < 0 || best != nil && t.weight <= best.weight {
		return best
	}
	if best == nil || best.Width == 1 || len(t.Names) != best.Width || t.agrees(best, names[at]) {
		t.Width = len(t.Names)
		t.HeaderLine = number
		t.top = number
		return t
	}
	// The two have the name in different columns. Under "# type,ip", though, "ip,192.0.2.1" is a row.
	isRow := bytes.ContainsAny(t.header, keyMarks) && !bytes.ContainsAny(best.header, keyMarks)
	if !isRow {
		best.Rival = number
	}
	return best
}

// agrees reports whether two headers have a name in the same column.
func (t *Table) agrees(other *Table, name string) bool {
	a, _ := Index(t.Names, name)
	b, _ := Index(other.Names, name)
	return a == b
}

// Unnamed has the rows show the delimiter, and looks at the lines that are as wide.
func (q Query) Unnamed(head *lines.Chunk) (*Table, error) {
	plain, err := q.Delimiter.sniff(head.Data)
	if err != nil {
		return nil, err
	}
	plain.isRow = q.IsRow
	top, end, width := q.firstRow(*plain, head)
	best := plain
	for number, text := range tops(head) {
		if number == end {
			break
		}
		t, row := *plain, plain.first(number, text)
		t.takeHeader(row)
		isWide := len(t.Names) == t.Width || row.Kind == Data && len(t.Names) >= width
		fits := isWide && filled(t.Names) >= min(2, t.Width)
		if !fits || q.IsRow(&row) || t.weight < max(best.weight, 1) {
			continue
		}
		// Of two that weigh the same, the first is a title if it alone is written as a sentence is.
		bestIsTitle := t.Width <= 1 || isSpaced(best.header) && !isSpaced(t.header)
		if t.weight == best.weight && row.Kind == Data && (end == 0 || !bestIsTitle) {
			best.Rival = number
			continue
		}
		if row.Kind == Data {
			t.HeaderLine = number
		} else {
			t.header = nil // a comment gives its names, and stays a comment
		}
		best = &t
	}
	best.top = cmp.Or(best.HeaderLine, top)
	best.HasRows = end > 0
	return best, nil
}

// isSpaced reports whether a line has a space after a comma, as a sentence does.
func isSpaced(line []byte) bool { return bytes.Contains(line, []byte(", ")) }

// firstRow returns the line of the first row, that of the first whole one, and the
// latter's width less any delimiters at its end, which a header may lack.
func (q Query) firstRow(t Table, head *lines.Chunk) (first, whole int64, width int) {
	prose := 0
	for number, text := range tops(head) {
		row := t.first(number, text)
		isRow := prose == MaxProse || q.IsRow(&row)
		if isRow || row.Kind == Data && row.Cells == nil { // a bad quote must not make a row a title
			first = cmp.Or(first, number)
		}
		if isRow && len(row.Cells) >= t.Width {
			for width = t.Width; width > 1 && !isFilled(row.Cells[width-1]); {
				width--
			}
			return first, number, width
		}
		if !isRow && row.Kind == Data && filled(row.Cells) >= t.Width {
			prose++
		}
	}
	return first, 0, t.Width
}

// tops yields each line that could be the header or the first row, with all that follows it.
func tops(head *lines.Chunk) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		rest, titles := head.Data, 0
		for number, line := range head.RawLines() {
			if titles > maxTitles || isFilled(line) && !yield(number, rest) {
				return
			}
			rest = rest[len(line):]
			if !isAside(line) {
				titles++
			}
		}
	}
}

// first returns the row that text begins with, which has no cells if its quote stays open.
func (t Table) first(number int64, text []byte) (row Row) {
	keep := func(r *Row) error {
		row = *r
		return io.EOF
	}
	for line := range bytes.Lines(text) {
		if t.Read(number, line, keep) != nil {
			return row
		}
	}
	_ = t.End(keep)
	return row
}

// takeHeader reads a row's names, which may stand behind a comment's mark or Zeek's "#fields".
func (t *Table) takeHeader(row Row) {
	text := lines.Content(row.Raw)
	if row.Kind == Comment && (len(text) < 2 || text[1] != t.Delimiter) {
		row.Cells = t.split(-1, bytes.TrimLeft(bytes.TrimPrefix(text, []byte("#fields\t")), "#;/ ")).Cells
	}
	for _, cell := range row.Cells {
		name := string(bytes.TrimSpace(cell))
		t.Names = append(t.Names, name)
		beginsWithLetter := strings.IndexFunc(strings.TrimLeft(name, "#@_"), unicode.IsLetter) == 0
		isSentence := row.Kind != Data && strings.Count(name, " ") >= 2
		if beginsWithLetter && !isSentence {
			t.weight++
		}
	}
	t.header = text
	if row.Kind == Data && t.weight > 0 {
		t.weight += uncommented
	}
}

func (t *Table) has(name string) bool {
	at, _ := Index(t.Names, name)
	return at >= 0 && strings.Trim(name, "0123456789") != ""
}

// Index returns the place of a column given by name or by number from 1, or -1
// if there is no such name.
func Index(names []string, column string) (int, error) {
	if number, err := strconv.Atoi(column); err == nil {
		if number < 1 {
			return -1, fmt.Errorf("there is no column %d: the first is 1", number)
		}
		return number - 1, nil
	}
	isIt := func(name string) bool {
		return name != "" && strings.EqualFold(strings.TrimLeft(name, "# "), strings.Trim(column, "# "))
	}
	at := slices.IndexFunc(names, isIt)
	if at >= 0 && slices.ContainsFunc(names[at+1:], isIt) {
		return at, fmt.Errorf("several columns are named %q; give the column's number", column)
	}
	return at, nil
}

// filled counts the cells that hold more than white space.
func filled[Cell string | []byte](cells []Cell) (n int) {
	for _, cell := range cells {
		n += min(len(bytes.TrimSpace([]byte(cell))), 1)
	}
	return n
}

// String says how t is laid out.
func (t *Table) String() string {
	text := "there is one column"
	if t.Width > 1 {
		names := map[byte]string{'\t': "tabs", ',': "commas", ';': "semicolons", '|': "bars", ' ': "spaces"}
		text = "cells are separated by " + cmp.Or(names[t.Delimiter], fmt.Sprintf("%q", t.Delimiter))
	}
	if t.HeaderLine > 0 {
		return fmt.Sprintf("%s, and line %d is the header", text, t.HeaderLine)
	}
	if t.top > 1 {
		return fmt.Sprintf("%s, and the rows begin at line %d", text, t.top)
	}
	return text
}
