package feed

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// tableReader reads the rows of CSV and its relatives as records.
type tableReader struct {
	*recordReader
	*table.Table
	record record // reused for each row
}

func (p *parser) openTable(layout *table.Table) error {
	p.format, p.Report.Format = named("table"), "table"
	t := &tableReader{recordReader: newRecordReader(p), Table: layout}
	t.hasHeader = t.HeaderLine > 0
	t.widen(max(t.Width, len(t.Names)))
	for i := range p.Where {
		columns, err := t.named(p.Where[i].Column)
		if err != nil {
			return err
		}
		for _, c := range columns {
			t.watch(c, i)
		}
	}
	if err := t.chooseAsked(); err != nil {
		return err
	}
	if len(p.Options.Columns) > 0 && !t.isAsked && t.hasHeader {
		asked := quoteAll(p.Options.Columns, " or ")
		return fmt.Errorf("no column is named %s: the header has %.200q", asked, strings.Join(t.Names, ", "))
	}
	if p.Delimiter == 0 || t.HeaderLine > 1 {
		p.Notes = append(p.Notes, t.String())
	}
	p.read = func(raw string) error { return t.Read(p.line, bytesOf(raw), t.takeRow) }
	p.atEnd = func() error {
		if err := t.End(t.takeRow); err != nil {
			return err
		}
		return t.finish()
	}
	return nil
}

func (t *tableReader) widen(width int) {
	for i := len(t.columns); i < width; i++ {
		t.addColumn(at(t.Names, i), strings.TrimLeft(at(t.Names, i), "# "))
	}
}

func (t *tableReader) takeRow(row *table.Row) error {
	r := &t.record
	r.line = row.Line
	r.text = trim(textOf(row.Raw))
	r.instead = nil
	t.fill(r, row)
	switch reason := row.Err; {
	case row.Kind == table.Comment && len(row.Cells) == t.Width:
		r.instead = t.readComment
	case row.Kind != table.Data && row.Kind != table.Title, isBlank(r.text), isComment(r.text) && r.text[0] != ';':
		return nil
	case row.Kind == table.Title && t.hasHeader:
		r.instead = t.readTitle
	case slices.Contains(t.titles, r.text): // again, where files were joined
		return nil
	case errors.Is(reason, table.ErrReordered):
		r.instead = t.failure(fatal{reason})
	case reason != nil:
		r.instead = t.failure(reason)
	case t.hasSlipped(r):
		r.instead = t.failure(fatalf("it has more cells than the header, so its values may have slipped"))
	}
	return t.take(r)
}

// fill gives a record a row's cells, less a comment after its last.
func (t *tableReader) fill(r *record, row *table.Row) {
	t.widen(len(row.Cells))
	r.cells = r.cells[:0]
	for i, c := range t.columns[:len(row.Cells)] {
		text := strings.TrimSpace(textOf(row.Cells[i]))
		if i == len(row.Cells)-1 {
			text = t.withoutComment(r, c, text)
		}
		r.cells = append(r.cells, cell{column: c, text: text, line: row.Line})
	}
}

// withoutComment cuts a comment off a row's last cell. What looks like one is part of the
// cell if a condition names the whole, or if it is in quotes and follows no entry.
func (t *tableReader) withoutComment(r *record, c *column, text string) string {
	bare := stripComment(text)
	if bare == "" || len(bare) == len(text) {
		return text
	}
	isQuoted := strings.HasSuffix(r.text, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`)
	isNamed := slices.ContainsFunc(c.conditions, func(i int) bool { return t.Where[i].Has(text) })
	if isNamed || isQuoted && kindOf(bare) == nothing {
		return text
	}
	return bare
}

// hasSlipped reports whether a row runs past the header, in a table whose other cells decide what is listed.
func (t *tableReader) hasSlipped(r *record) bool {
	if t.Names == nil || len(r.cells) <= len(t.Names) {
		return false
	}
	decides := func(c *column) bool { return len(c.conditions) > 0 || c.role.isVerdict() }
	isFilled := func(c cell) bool { return c.text != "" }
	return slices.ContainsFunc(r.cells[len(t.Names):], isFilled) &&
		slices.ContainsFunc(t.columns[:len(t.Names)], decides)
}

func (r *record) hasChosenEntry() bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool { return c.isChosen && kindOf(c.text) >= name })
}

// readComment counts a row that is commented out, or whose first cell is such as #4512.
func (t *tableReader) readComment(r *record) error {
	if t.good > 0 && r.hasChosenEntry() {
		return t.other()
	}
	return nil
}

// readTitle passes over a line above the header, unless it could be a row or head exceptions.
func (t *tableReader) readTitle(r *record) error {
	switch {
	case r.hasChosenEntry():
		return t.judge(r.line, r.text, fatalf("it stands above the header, and could be a row"))
	case mentionsAddress(r.text) || t.headsExceptions(r.text):
		return t.judge(r.line, r.text, errors.New("it stands above the header, and is no plain title"))
	}
	t.titles = append(t.titles, r.text)
	return nil
}

// at returns an element, or "" if there is none.
func at(list []string, i int) string {
	if i >= 0 && i < len(list) {
		return list[i]
	}
	return ""
}
