// Package dedupe prints each line, or each row of a table, that a filter has not seen before.
//
// Workers on every core hash the keys of their chunks. Then, one at a time and in the input's
// order, they add the hashes to the filter and print the lines that were new. A false
// positive drops a new line, and a repeat is never printed.
//
// The filter can be kept in a state file, which is saved now and then while the input flows.
// A saved filter must never hold a line that was not printed, or no later run would print it.
// So adding and printing happen under one lock, and nothing is saved after a failed write.
package dedupe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Options say what a run remembers, and how well.
type Options struct {
	State      string        // the file that remembers across runs, if any
	Capacity   uint64        // the distinct lines that a new filter expects, in all or in a window
	Rate       float64       // the highest acceptable chance of dropping a new line
	Window     time.Duration // after which a line is new again; 0 for never
	Time       string        // the column that has each row's time; empty for the machine's clock
	IgnoreCase bool
	Table      table.Options // If it has Columns, rows are compared by those cells.
}

// linesPerWrite is the most lines in one write. A slow reader of the output
// can hold up a save for as long as it takes to read that many.
const linesPerWrite = 1024

// stopTimeout is how long a run that is told to stop waits for a write to finish.
const stopTimeout = time.Second

// run is the state of one call of Run.
type run struct {
	hasher core.Hasher[[]byte]
	out    io.Writer
	table  table.Options
	header []byte    // the header that was printed; only the worker in Commit uses it
	state  *state    // nil without a state file
	times  *timeline // nil unless the rows have times, which are then in the last of table.Columns

	// turn is a lock that a select can wait for: a send takes it. It guards the fields below.
	turn           chan struct{}
	filter         *filter
	isNew          [linesPerWrite]bool
	printed        uint64 // lines that the filter took
	printedKeyless bool   // a row with no key was printed too
	halted         error  // Once this is set, nothing more is printed or saved.
}

// Run prints the new lines of the named inputs to out, and returns whether there
// were any. When ctx ends it saves and returns, and abandons a waiting read.
func Run(ctx context.Context, inputs input.Source, names []string, out io.Writer, o Options) (printed bool, err error) {
	r := &run{out: out, table: o.Table, turn: make(chan struct{}, 1)}
	if o.State == "" {
		r.filter, err = newFilter(o)
	} else {
		r.state, r.filter, err = openState(o, out)
	}
	if err != nil {
		return false, err
	}
	if r.state != nil {
		defer r.state.release()
	}
	if r.hasher, err = core.NewHasher[[]byte](r.filter.hashing); err != nil {
		return false, err
	}
	if o.Time != "" {
		r.times = newTimeline(r.filter.rolling)
		r.table.Columns = append(slices.Clip(o.Table.Columns), o.Time)
		// If the columns are given by number, this is how a header is told from a row.
		r.table.IsKey = func(cell []byte) bool { return isDigits(cell[:1]) }
	}
	done := make(chan error, 1)
	go func() { done <- inputs.EachRaw(names, r.read) }()
	return r.supervise(ctx, done)
}

func (r *run) read(in *input.Reader) error {
	if err := in.RefuseEncoded(); err != nil {
		return err
	}
	if len(r.table.Columns) > 0 {
		return r.readTable(in)
	}
	return in.Process(func() input.Worker { return &lineWorker{keyed: keyed{run: r}} })
}

// supervise saves from time to time, until the reading is done or ctx ends.
func (r *run) supervise(ctx context.Context, done <-chan error) (printed bool, err error) {
	var due <-chan time.Time
	if r.state != nil {
		due = time.After(minInterval)
	}
	var turn chan<- struct{} // nil, which blocks its case, unless a save is due
	for {
		select {
		case <-due:
			turn = r.turn
		case turn <- struct{}{}:
			var err error
			if !r.times.isInDoubt() {
				err = r.save()
			}
			turn = nil
			due = time.After(saveInterval(r.filter))
			<-r.turn
			if err != nil {
				return r.finish(err)
			}
		case err := <-done:
			return r.finish(err)
		case <-ctx.Done():
			return r.finish(context.Cause(ctx))
		}
	}
}

// print adds up to linesPerWrite hashes to the filter, and writes the text that render
// returns for the answers. If the rows have times, times holds one for each hash.
func (r *run) print(hashes []uint64, times []int64, render func(isNew []bool) []byte) error {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if r.halted != nil {
		return r.halted
	}
	// If the filter cannot grow, the lines that it took are still printed.
	count, growErr := r.filter.add(hashes, times, r.isNew[:])
	if text := render(r.isNew[:len(hashes)]); len(text) > 0 {
		if text[len(text)-1] != '\n' {
			text = append(text, '\n') // Otherwise the next input, or the next run, would continue this line.
		}
		_, err := r.out.Write(text)
		r.haltOn(err)
	}
	r.printed += uint64(count)
	return cmp.Or(r.halted, growErr)
}

// finish ends the run, and saves what was printed even if the input had an error.
func (r *run) finish(cause error) (printed bool, err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-time.After(stopTimeout):
		return true, fmt.Errorf("%w while the output was blocked%s", cause, repeatsNote)
	}
	printed = r.printed > 0 || r.printedKeyless
	if r.halted != nil {
		return printed, r.halted
	}
	if r.times.isInDoubt() && errors.Is(cause, rolling.ErrLate) {
		r.haltOn(cause) // The newest time may be the wrong one, so it must not be saved.
		return true, r.halted
	}
	err = errors.Join(cause, r.save())
	r.halted = errors.New("the run is over")
	return printed, err
}

const repeatsNote = "; lines printed since the last save will be printed again"

// save writes the state file, if there is one. The caller holds the turn.
func (r *run) save() error {
	if r.state != nil && r.halted == nil {
		r.haltOn(r.state.save(r.filter, r.printed))
	}
	return r.halted
}

// haltOn stops all further printing and saving, unless err is nil.
func (r *run) haltOn(err error) {
	r.halted = err
	if err != nil && r.state != nil {
		r.halted = fmt.Errorf("%w%s", err, repeatsNote)
	}
}
