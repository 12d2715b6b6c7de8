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
	t := &tableInput{name: in.Name, column: column, joining: r.header != nil}
	newWorker := func() *rowWorker { return &rowWorker{keyed: keyed{run: r}, input: t} }
	if err := in.Process(func() input.Worker { return newWorker() }); err != nil {
		return err
	}
	last := newWorker()
	err = column.End(in.Name, last.take)
	return cmp.Or(last.print(), err)
}

// tableInput is what an input's workers share. All but settled is for Commit alone.
type tableInput struct {
	settled atomic.Pointer[table.Column] // a model for workers, once the layout is known
	name    string
	column  *table.Column
	joining bool // the output has a header, and this input has yet to reach its own
}

type row struct {
	raw    []byte
	kind   table.Kind
	hasKey bool
}

// rowWorker parses ahead, on the bet that its chunk begins and ends between rows.
type rowWorker struct {
	keyed
	input  *tableInput
	chunk  *input.Chunk
	rows   []row
	joiner joiner
	parsed bool
	text   []byte
}

func (w *rowWorker) take(r *table.Row) error {
	var key []byte
	if r.Kind == table.Data {
		key = w.joiner.keyOf(r.Picked)
	}
	w.rows = append(w.rows, row{r.Raw, r.Kind, key != nil})
	if key != nil {
		w.add(key)
	}
	return nil
}

func (w *rowWorker) parse(column *table.Column) error {
	w.rows, w.hashes, w.joiner = w.rows[:0], w.hashes[:0], w.joiner[:0]
	defer w.hashKeys()
	return column.Read(w.chunk, w.take)
}

func (w *rowWorker) Work(chunk *input.Chunk) error {
	w.chunk, w.parsed = chunk, false
	if model := w.input.settled.Load(); model != nil {
		column := model.Fork()
		w.parsed = w.parse(column) == nil && column.Settled()
	}
	return nil
}

func (w *rowWorker) Commit() (err error) {
	if column := w.input.column; !w.parsed || !column.Settled() {
		if err = w.parse(column); column.Settled() {
			w.input.settled.Store(column.Fork())
		}
	}
	return cmp.Or(w.print(), err)
}

// print prints the rows whose keys are new, and those that have none.
func (w *rowWorker) print() error {
	w.hashKeys()
	headerErr := w.dropHeaders()
	hashes := w.hashes
	for rows := range slices.Chunk(w.rows, piece) {
		keys := 0
		for _, r := range rows {
			if r.hasKey {
				keys++
			}
		}
		if err := w.run.print(hashes[:keys], func(isNew []bool) []byte { return w.newRows(isNew, rows) }); err != nil {
			return err
		}
		hashes = hashes[keys:]
	}
	return headerErr
}

// dropHeaders empties each header but the run's first, and the titles above it. It
// cuts the rows short at a header of other columns, which would not fit the output.
func (w *rowWorker) dropHeaders() error {
	for i, r := range w.rows {
		switch first := w.run.header; {
		case r.kind != table.Header && r.kind != table.Data:
			if w.input.joining {
				w.rows[i].raw = nil
			}
			continue
		case r.kind == table.Header && first == nil:
			w.run.header = bytes.Clone(lines.Trim(r.raw))
		case r.kind == table.Header && bytes.Equal(unquoted(lines.Trim(r.raw)), unquoted(first)):
			w.rows[i].raw = nil
		case r.kind == table.Header:
			w.rows = w.rows[:i]
			return fmt.Errorf("%s: its header is %.80q, and the output's is %.80q", w.input.name, lines.Trim(r.raw), first)
		}
		w.input.joining = false
	}
	return nil
}

func unquoted(header []byte) []byte { return bytes.ReplaceAll(header, []byte(`"`), nil) }

func (w *rowWorker) newRows(isNew []bool, rows []row) []byte {
	w.text = w.text[:0]
	for _, r := range rows {
		keep := true
		if r.hasKey {
			keep, isNew = isNew[0], isNew[1:]
		} else if r.kind == table.Data {
			w.run.keyless = true
		}
		if keep {
			w.text = append(w.text, r.raw...)
		}
	}
	return w.text
}
