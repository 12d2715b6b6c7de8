package keys

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// readColumns hands the chosen cells of one table to a consumer. Every core parses rows, but
// the consumer takes them only during a Commit.
func (in Inputs) readColumns(r *input.Reader, consumer Consumer, encoding *encodingWatch) error {
	var isKey func([]byte) bool
	if in.Parses != nil { // a mistyped key is no header either
		isKey = func(cell []byte) bool { return in.Parses(cell) || !isWords(cell) }
	}
	say := func(layout string) { in.Warn("%s: %s", r.Name, layout) }
	column, err := table.NewColumn(table.Options{
		Columns: in.Columns, Where: in.Where, Delimiter: in.Delimiter, IsKey: isKey, Say: say,
	})
	if err != nil {
		return err
	}
	t := &tableReader{inputs: in, column: column, consumer: consumer, encoding: encoding, batch: Batch{Name: r.Name}}
	if err := r.Process(func() input.Worker { return &tableWorker{tableReader: t} }); err != nil {
		return err
	}
	readErr := column.End(r.Name, t.take)
	takeErr := t.flush()
	commitErr := consumer.Commit()
	return cmp.Or(commitErr, takeErr, readErr) // Each is about an earlier row than the next.
}

// tableReader is what an input's workers share. Only Commit changes any field but settled,
// and one Commit runs at a time.
type tableReader struct {
	settled  atomic.Pointer[table.Column] // a model for workers, once the layout is known
	inputs   Inputs
	column   *table.Column
	consumer Consumer
	encoding *encodingWatch
	batch    Batch

	isBelowHeader bool
}

// tableWorker parses ahead, on the bet that its chunk begins and ends between
// rows. If a quoted line break lies across an edge, Commit parses it again.
type tableWorker struct {
	*tableReader
	chunk  *input.Chunk
	ahead  []Batch
	parsed bool // ahead holds all of the chunk's rows
}

// maxAhead bounds the batches that a worker holds, and so its memory.
const maxAhead = 128

var errTooMany = errors.New("too many rows to hold")

func (w *tableWorker) Work(c *input.Chunk) error {
	w.chunk, w.parsed, w.ahead = c, false, w.ahead[:0]
	if model := w.settled.Load(); model != nil {
		column := model.Fork()
		w.parsed = column.Read(c, w.hold) == nil && column.Settled()
	}
	return nil
}

// hold keeps a row until Commit.
func (w *tableWorker) hold(row *table.Row) error {
	n := len(w.ahead)
	if n == 0 || w.ahead[n-1].isFull() {
		if n == maxAhead {
			return errTooMany
		}
		n++
		w.ahead = slices.Grow(w.ahead, 1)[:n] // which keeps the memory of an earlier chunk's batch
		w.ahead[n-1].reset(w.chunk.Name)
	}
	w.add(&w.ahead[n-1], row)
	return nil
}

func (w *tableWorker) Commit() error {
	err := w.encoding.look(w.chunk)
	if err != nil {
		return err
	}
	if w.parsed && w.column.Settled() {
		err = w.takeParsed()
	} else {
		err = w.read(w.chunk)
	}
	commitErr := w.consumer.Commit()
	return cmp.Or(commitErr, err) // The consumer's error is about an earlier row.
}

func (w *tableWorker) takeParsed() error {
	for i := range w.ahead {
		if err := w.handOver(&w.ahead[i]); err != nil {
			return err
		}
	}
	return nil
}

// read parses a chunk in its turn, and lets the workers parse ahead once the layout is known.
func (t *tableReader) read(c *input.Chunk) error {
	readErr := t.column.Read(c, t.take)
	takeErr := t.flush()
	if t.column.Settled() {
		t.settled.Store(t.column.Fork())
	}
	return cmp.Or(takeErr, readErr)
}

// takeTop hands the header to Inputs.Header, and reports whether the row is dealt with.
// If any text is a key, nothing tells a numbered column's header from a row, so the
// first row that fills the table's width is taken for it.
func (t *tableReader) takeTop(row *table.Row) (done bool, err error) {
	isJSON := row.Cells == nil
	switch {
	case row.Kind != table.Header && row.Kind != table.Data:
		return false, nil
	case row.Kind == table.Data && (isJSON || t.inputs.Parses != nil):
		t.isBelowHeader = true
		return false, nil
	case row.Kind == table.Data && t.column.IsTitle(row):
		return true, nil
	}
	t.isBelowHeader = true
	return true, t.inputs.Header(t.batch.Name, rowText(row.Raw))
}

// take adds a row to the batch, and hands that over first if it is full.
func (t *tableReader) take(row *table.Row) error {
	if t.inputs.Header != nil && !t.isBelowHeader {
		if done, err := t.takeTop(row); done {
			return err
		}
	}
	if t.batch.isFull() {
		if err := t.flush(); err != nil {
			return err
		}
	}
	t.add(&t.batch, row)
	return nil
}

func (t *tableReader) flush() error {
	defer t.batch.reset(t.batch.Name)
	return t.handOver(&t.batch)
}

func (t *tableReader) handOver(b *Batch) error {
	b.isTop = len(b.rows) > 0 && b.rows[0].line <= topLines
	return t.consumer.Take(b)
}

// add puts the keys of a row into b. A comment or a title that could be a row gives those that parse.
func (t *tableReader) add(b *Batch, r *table.Row) {
	in := &t.inputs
	isRow := r.Kind == table.Data
	if len(r.Picked) == 0 || !isRow && in.OnlyRows {
		return
	}
	b.unterminated = r.Raw[len(r.Raw)-1] != '\n'
	before := len(b.Keys)
	for _, cell := range r.Picked {
		key := cell
		if mayNeedTrimming(cell) {
			key = bytes.TrimSpace(cell)
		}
		if len(key) == 0 || !isRow && !in.isKey(key) {
			continue
		}
		b.Keys = append(b.Keys, key)
		b.rows = append(b.rows, row{line: r.Line, raw: r.Raw, cell: cell})
		b.Trimmed = b.Trimmed || len(cell) > len(key)
	}
	switch keys := len(b.Keys) - before; {
	case keys > 1:
		b.sharesLines = true
	case keys == 0 && isRow:
		b.keyless = append(b.keyless, row{line: r.Line, raw: r.Raw})
	}
}

func (in Inputs) isKey(text []byte) bool { return in.Parses == nil || in.Parses(text) }
