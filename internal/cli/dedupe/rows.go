package dedupe

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

func (r *run) readTable(in *input.Reader) error {
	options := r.table
	options.Say = func(layout string) { r.table.Say(in.Name + ": " + layout) }
	column, err := table.NewColumn(options)
	if err != nil {
		return err
	}
	t := &tableInput{name: in.Name, column: column, awaitsHeader: r.header != nil}
	newWorker := func() *rowWorker { return &rowWorker{keyed: keyed{run: r}, input: t} }
	if err := in.Process(func() input.Worker { return newWorker() }); err != nil {
		return err
	}
	last := newWorker()
	err = column.End(in.Name, last.take)
	printErr := last.print()
	return cmp.Or(printErr, err)
}

// tableInput is what the workers of one input share. Only the worker in Commit uses column and awaitsHeader.
type tableInput struct {
	settled      atomic.Pointer[table.Column] // a parser for workers to copy, once the layout is known
	name         string
	column       *table.Column // the parser that has followed the input from its start
	awaitsHeader bool          // the output has a header already, and this input has yet to reach its own
}

type row struct {
	raw    []byte
	kind   table.Kind
	hasKey bool
}

// rowWorker handles a chunk of a table. Work parses it on the guess that it begins and ends
// between two rows. If a quoted cell crosses either end, Commit parses the chunk again.
type rowWorker struct {
	keyed
	input   *tableInput
	chunk   *input.Chunk
	rows    []row
	stamps  []stamp // of the rows with keys, if rows have times
	notData int     // how many of the rows are headers, titles and the like
	joiner  joiner
	parsed  bool // Work's guess held at the chunk's end
	text    []byte
	times   []int64
}

// take notes one parsed row and its key.
func (w *rowWorker) take(r *table.Row) (err error) {
	var key []byte
	switch {
	case r.Kind != table.Data:
		w.notData++
	case w.run.times != nil:
		if key, err = w.takeTimed(r); err != nil {
			return err
		}
	case len(r.Picked) == 1:
		key = valueOf(r.Picked[0])
	default:
		key = w.joiner.keyOf(r.Picked)
	}
	if key != nil {
		w.add(key)
	}
	w.rows = append(w.rows, row{raw: r.Raw, kind: r.Kind, hasKey: key != nil})
	return nil
}

// takeTimed notes a row's time and returns its key, which is the whole row if the time
// is its only column. A row with no key needs no time.
func (w *rowWorker) takeTimed(r *table.Row) (key []byte, err error) {
	last := len(r.Picked) - 1
	if last == 0 {
		key = lines.Content(r.Raw)
	} else {
		key = w.joiner.keyOf(r.Picked[:last])
		if key == nil {
			return nil, nil
		}
	}
	text := valueOf(r.Picked[last])
	if text == nil {
		return nil, fmt.Errorf("%s:%d: the row has no time in %q", w.input.name, r.Line, w.run.table.Columns[last])
	}
	at, err := parseTime(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %.80q %w", w.input.name, r.Line, text, err)
	}
	w.stamps = append(w.stamps, stamp{r.Line, at})
	return key, nil
}

func (w *rowWorker) parse(column *table.Column) error {
	w.rows = w.rows[:0]
	w.hashes = w.hashes[:0]
	w.joiner = w.joiner[:0]
	w.stamps = w.stamps[:0]
	w.notData = 0
	defer w.hashKeys()
	return column.Read(w.chunk, w.take)
}

func (w *rowWorker) Work(chunk *input.Chunk) error {
	w.chunk = chunk
	w.parsed = false
	if model := w.input.settled.Load(); model != nil {
		column := model.Fork()
		w.parsed = w.parse(column) == nil && column.Settled()
	}
	return nil
}

func (w *rowWorker) Commit() (err error) {
	if column := w.input.column; !w.parsed || !column.Settled() {
		err = w.parse(column)
		if column.Settled() {
			w.input.settled.Store(column.Fork())
		}
	}
	printErr := w.print() // The rows before a bad one are still printed.
	return cmp.Or(printErr, err)
}

// print prints the rows whose keys are new, and those that have none.
func (w *rowWorker) print() error {
	w.hashKeys()
	headerErr := w.dropHeaders()
	hashes := w.hashes
	w.times = w.times[:0]
	for rows := range slices.Chunk(w.rows, linesPerWrite) {
		timed := len(w.times)
		rows, lateErr := w.takeTimes(rows)
		keys := 0
		for _, r := range rows {
			if r.hasKey {
				keys++
			}
		}
		render := func(isNew []bool) []byte { return w.newRows(isNew, rows) }
		err := w.run.print(hashes[:keys], w.times[timed:], render)
		if err := cmp.Or(err, lateErr); err != nil {
			return err
		}
		hashes = hashes[keys:]
	}
	return headerErr
}

// takeTimes appends to w.times for the next rows with keys, if rows have times. It cuts the rows short at a late one.
func (w *rowWorker) takeTimes(rows []row) ([]row, error) {
	if w.run.times == nil {
		return rows, nil
	}
	for i, r := range rows {
		if !r.hasKey {
			continue
		}
		at, err := w.run.times.take(w.input.name, w.stamps[len(w.times)])
		if err != nil {
			return rows[:i], err
		}
		w.times = append(w.times, at)
	}
	return rows, nil
}

// dropHeaders blanks every header but the run's first, and the titles above those headers.
// It cuts the rows short at a header with other columns, whose rows would not fit the output.
func (w *rowWorker) dropHeaders() error {
	if w.notData == 0 && !w.input.awaitsHeader {
		return nil
	}
	for i, r := range w.rows {
		switch first := w.run.header; {
		case r.kind != table.Header && r.kind != table.Data:
			if w.input.awaitsHeader {
				w.rows[i].raw = nil
			}
			continue
		case r.kind == table.Header && first == nil:
			w.run.header = bytes.Clone(lines.Trim(r.raw))
		case r.kind == table.Header:
			if err := table.MatchHeader(w.input.name, r.raw, first); err != nil {
				w.rows = w.rows[:i]
				return err
			}
			w.rows[i].raw = nil
		}
		w.input.awaitsHeader = false
	}
	return nil
}

func (w *rowWorker) newRows(isNew []bool, rows []row) []byte {
	w.text = w.text[:0]
	for _, r := range rows {
		keep := true
		if r.hasKey {
			keep = isNew[0]
			isNew = isNew[1:]
		} else if r.kind == table.Data {
			w.run.printedKeyless = true
		}
		if keep {
			w.text = append(w.text, r.raw...)
		}
	}
	return w.text
}
