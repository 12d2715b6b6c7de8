// Package dedupe prints each line, or row, that a filter has not met before.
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
	Table      table.Options // with Columns, rows are compared by those
}

// piece is the most lines in one write. A slow reader of the output holds up a
// save for that long.
const piece = 1024

// grace is how long a run that is told to stop waits for a write to finish.
const grace = time.Second

// run adds lines to the filter just before it writes them. So the filter may be
// saved only between writes, and never after one has failed.
type run struct {
	hasher core.Hasher[[]byte]
	out    io.Writer
	table  table.Options
	header []byte    // the one that was printed; for commits alone
	state  *state    // nil if there is none
	times  *timeline // nil unless the rows have times, which are then the last of the table's Columns

	// turn is a lock that can be waited for with a limit. It guards what follows.
	turn    chan struct{}
	filter  *filter
	isNew   [piece]bool
	printed uint64 // lines that the filter took
	keyless bool   // a row with no key was printed too
	halted  error  // once set, nothing more is printed or saved
}

// Run prints the new lines of the named inputs to out, and returns whether there
// were any. When ctx ends it saves and returns, and abandons a waiting read.
func Run(ctx context.Context, inputs input.Source, names []string, out io.Writer, o Options) (printed bool, err error) {
	r := &run{out: out, table: o.Table, turn: make(chan struct{}, 1)}
	if o.State == "" {
		r.filter, err = newFilter(o)
	} else if r.state, r.filter, err = openState(o, out); err == nil {
		defer r.state.release()
	}
	if err != nil {
		return false, err
	}
	if r.hasher, err = core.NewHasher[[]byte](r.filter.hashing); err != nil {
		return false, err
	}
	if o.Time != "" {
		r.times = newTimeline(r.filter.rolling)
		r.table.Columns = append(slices.Clip(o.Table.Columns), o.Time)
		r.table.IsKey = func(cell []byte) bool { return isDigits(cell[:1]) } // which finds a numbered column's header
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
	var turn chan<- struct{} // set while a save waits for its turn
	for {
		select {
		case <-due:
			turn = r.turn
		case turn <- struct{}{}:
			var err error
			if !r.times.isInDoubt() {
				err = r.save()
			}
			turn, due = nil, time.After(interval(r.filter))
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

// print adds at most a piece of hashes, and writes what render makes of the answers.
// With a timeline, each hash has its time.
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
			text = append(text, '\n') // or the next input, or run, would continue this line
		}
		_, err := r.out.Write(text)
		r.haltOn(err)
	}
	r.printed += uint64(count)
	return cmp.Or(r.halted, growErr)
}

// finish saves what was written, which an error in the input does not undo.
func (r *run) finish(cause error) (printed bool, err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-time.After(grace):
		return true, fmt.Errorf("%w while the output was blocked%s", cause, repeatsNote)
	}
	if r.halted != nil {
		return r.printed > 0 || r.keyless, r.halted
	}
	if r.times.isInDoubt() && errors.Is(cause, rolling.ErrLate) {
		r.haltOn(cause)
		return true, r.halted
	}
	err = errors.Join(cause, r.save())
	r.halted = errors.New("the run is over")
	return r.printed > 0 || r.keyless, err
}

const repeatsNote = "; lines printed since the last save will be printed again"

// save is called with the turn held.
func (r *run) save() error {
	if r.state != nil && r.halted == nil {
		r.haltOn(r.state.save(r.filter, r.printed))
	}
	return r.halted
}

func (r *run) haltOn(err error) {
	if r.halted = err; err != nil && r.state != nil {
		r.halted = fmt.Errorf("%w%s", err, repeatsNote)
	}
}
