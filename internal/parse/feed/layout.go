package feed

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// listShape counts what a sample's lines would be in a plain list.
type listShape struct {
	rows        int // that are no title
	listed      int // an entry, perhaps with a note
	bare        int // an entry alone
	pairs       int // two addresses, separated by spaces
	hasAllowing bool
}

func shapeOf(sample []string) (shape listShape) {
	for i, line := range sample {
		_, v, note, err := parseListLine(line)
		if err != nil && i < table.MaxProse && isProse(line) {
			continue
		}
		shape.rows++
		if err == nil {
			shape.listed++
			shape.hasAllowing = shape.hasAllowing || v.allows && hasAllowingCell(note)
		}
		if err == nil && note == "" && !strings.Contains(beforeHash(line), ";") {
			shape.bare++
		}
		if err != nil && countAddresses(line) > 1 {
			shape.pairs++
		}
	}
	return shape
}

func countAddresses(line string) (n int) {
	for word := range strings.FieldsSeq(line) {
		if isAddr(word) {
			n++
		}
	}
	return n
}

func (s listShape) isMost(lines int) bool { return 2*lines > s.rows }

// findTable returns the sample's layout, or nil if it is better read as a list or
// as the format that has signed it.
func (p *parser) findTable(s *sample) (*table.Table, error) {
	shape := shapeOf(s.lines)
	if p.format == nil && shape.isMost(shape.bare) {
		return nil, nil
	}
	// An allowing word is refused as a table's cell, since that names the rows to leave out.
	isList := shape.isMost(shape.listed)
	needsCells := shape.hasAllowing && !p.Allow
	t, rows, err := p.layOut(s, p.Delimiter)
	switch {
	case p.format != nil && t == nil && err == nil:
		return nil, errors.New("no column of the table holds entries")
	case p.format != nil || p.Delimiter != 0:
		return t, err
	case t == nil && err == nil && s.signed == nil:
		// Spaces also stand in notes and sentences, so they separate cells only for a reason.
		t, _, _ = p.layOut(s, ' ')
		if t != nil && (needsCells || shape.isMost(shape.pairs) || p.namesLaterColumn(t)) {
			return t, nil
		}
		return nil, nil
	case t == nil && (s.signed != nil || isList && errors.Is(err, table.ErrDelimiter)):
		return nil, nil
	case s.signed != nil && (t.HeaderLine == 0 || strings.Contains(s.lines[0], ", ")):
		return nil, nil
	case err != nil || t.HeaderLine > 0 || needsCells || p.namesLaterColumn(t):
		return t, err
	case isList && !hasMeaningfulCells(t, rows) && !bytes.Contains(s.Data, []byte{t.Delimiter, '"'}):
		return nil, nil // a list lets each line have its own separator
	case len(p.Options.Columns) == 0 && t.Names == nil && len(rows) == 1 && kindOf(rows[0][0]) < name:
		return nil, fmt.Errorf("line %d could be a table's only row or a server's message: %w", s.top, ErrColumn)
	}
	return t, nil
}

// optionNames returns the columns that the options name.
func (p *parser) optionNames() []string {
	names := slices.Clone(p.Options.Columns)
	for _, condition := range p.Where {
		names = append(names, condition.Column)
	}
	return names
}

// namesLaterColumn reports whether an option names a column of t past the first, perhaps as a range's end.
func (p *parser) namesLaterColumn(t *table.Table) bool {
	return slices.ContainsFunc(p.optionNames(), func(name string) bool {
		place, _ := table.Index(t.Names, name)
		if dash := strings.LastIndexByte(name, '-'); place < 0 && dash >= 0 {
			place, _ = table.Index(t.Names, name[dash+1:])
		}
		return place > 0 && place < t.Width
	})
}

// hasMeaningfulCells reports whether what a list would take for notes changes the
// result in a table: by a type, or by a title in a comment.
func hasMeaningfulCells(t *table.Table, rows [][]string) bool {
	isMeaningful := func(title string) bool {
		r := roleOf(title)
		return r.isVerdict() || r == sizes || r == holdsDomains && title != t.Names[0]
	}
	isType := func(text string) bool { return typeOf(text) == addressType }
	hasTypes := len(rows) > 0 && slices.ContainsFunc(rows[0], isType)
	return hasTypes || slices.ContainsFunc(t.Names, isMeaningful)
}

// layOut finds the delimiter and the header, and returns the sample's rows too.
// It returns no table if none of the cells is an entry, a URL or a digest.
func (p *parser) layOut(s *sample, delimiter table.Delimiter) (t *table.Table, rows [][]string, err error) {
	query := table.Query{Delimiter: delimiter, IsRow: isDataRow}
	t = query.Named(&s.Chunk, p.optionNames()...)
	if t == nil || t.Width == 1 {
		t, err = query.Unnamed(&s.Chunk)
		if err != nil || t.Width == 1 && p.format == nil {
			return nil, nil, err
		}
	}
	// Under a type column, a row of any type may come first.
	hasTypes := slices.ContainsFunc(t.Names, func(title string) bool { return roleOf(title) == namesTypes })
	if t.Rival > 0 && t.HasRows && !hasTypes {
		const problem = "lines %d and %d could each be the header; delete one, or by a name that only it has, %w"
		return nil, nil, fmt.Errorf(problem, t.HeaderLine, t.Rival, ErrColumn)
	}
	hasEntries := hasTypes && t.HeaderLine > 0
	reader := *t
	for number, line := range s.RawLines() {
		_ = reader.Read(number, line, func(row *table.Row) error { // reading the line will report it
			if row.Kind != table.Data || len(row.Cells) == 0 {
				return nil
			}
			cells := make([]string, len(row.Cells))
			for i, text := range row.Cells {
				cells[i] = stripComment(strings.TrimSpace(string(text)))
				hasEntries = hasEntries || kindOf(cells[i]) != nothing
			}
			rows = append(rows, cells)
			return nil
		})
	}
	if !hasEntries {
		return nil, nil, nil
	}
	return t, rows, nil
}

// isDataRow tells a row from a header, by something like an entry or a digest in it.
func isDataRow(row *table.Row) bool {
	return row.Kind == table.Data && slices.ContainsFunc(row.Cells, func(text []byte) bool {
		return resemblesEntry(strings.TrimSpace(string(text)))
	})
}
