package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/bloomline/bloomline/internal/cli/dedupe"
	"github.com/bloomline/bloomline/internal/parse/table"
)

type dedupeCmd struct {
	State      string          `placeholder:"FILE" help:"Remember lines across runs in this file, which is made if missing."`
	Window     duration        `placeholder:"TIME" help:"Print a line again once this long has passed, such as 90s, 1h or 7d."`
	Time       string          `placeholder:"NAME|N" help:"Measure the window by each row's time, in this column: RFC 3339, or Unix seconds or milliseconds."`
	Column     []string        `sep:"none" placeholder:"NAME|N" help:"Compare only this column of a table, by its header or its number from 1, or this key of JSON Lines. If it is repeated, the cells together are the key."`
	Delimiter  table.Delimiter `placeholder:"CHAR" help:"What parts the table's cells: a character, tab or space."`
	IgnoreCase bool            `short:"i" help:"Ignore letter case."`
	Rate       rate            `short:"p" default:"1e-9" help:"Highest chance that a new line is dropped."`
	Capacity   *number         `short:"n" placeholder:"N" help:"Distinct lines, in all or in one window, to size the filter for at first (default: 250_000, or less for a short window with --time). More still fit; a good guess saves time and memory."`
	Inputs     []string        `arg:"" optional:"" name:"input" help:"Files of lines. Default: standard input."`
}

func (*dedupeCmd) Help() string {
	return `Lines come out in order and byte for byte; a line in CRLF repeats the same line in LF. Only a few bytes are kept of each, so a new line can be taken for an old one and dropped, with no warning. At the default rate that happens to at most one new line in a billion: a run over a million distinct lines loses one with a chance under 0.1%.

With --window, memory stays flat for ever. A line is dropped for 1 to 1.25 windows after it was printed.

With --state, a line is remembered only once it has been written. After a crash, a kill or a closed pipe, the latest lines may be printed again.

Examples:

    bloomline dedupe urls.txt.gz > unique.txt
    tail -F links.log | bloomline dedupe --state seen.blf >> queue.txt
    tail -F events.jsonl | bloomline dedupe --window 1h --column id
    bloomline dedupe --window 1h --time ts --column id yesterday.csv
    bloomline dedupe -i --column email people.csv`
}

func (c *dedupeCmd) Run(e *env) error {
	columns := chosenColumns(c.Column)
	switch {
	case c.Time != "" && c.Window == 0:
		return errors.New("--time needs --window")
	case c.Delimiter != 0 && len(columns) == 0 && c.Time == "":
		return errors.New("--delimiter needs --column or --time")
	}
	ctx := context.Background()
	if c.State != "" {
		var stop func()
		ctx, stop = untilSignal()
		defer stop()
	}
	say := func(layout string) { e.warnf("%s", layout) }
	options := dedupe.Options{
		State: c.State, Rate: float64(c.Rate), Window: time.Duration(c.Window),
		Time: c.Time, IgnoreCase: c.IgnoreCase,
		Table: table.Options{Columns: columns, Delimiter: c.Delimiter, Say: say},
	}
	options.Capacity = options.DefaultCapacity()
	if c.Capacity != nil {
		options.Capacity = uint64(*c.Capacity)
	}
	printed, err := dedupe.Run(ctx, e.inputsBesideOutput(), c.Inputs, e.stdout, options)
	if err == nil && !printed {
		return errNothingSelected
	}
	return withTableAdvice(err)
}

// untilSignal turns a request to stop into the end of a context, and a closed
// pipe into a write's error, so that the state file is dealt with first.
func untilSignal() (context.Context, func()) {
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	return ctx, func() {
		stop()
		signal.Stop(brokenPipe)
	}
}
