package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/internal/cli/dedupe"
	"github.com/bloomline/bloomline/internal/parse/table"
)

type dedupeCmd struct {
	State      string          `placeholder:"FILE" help:"${dedupe_state}"`
	Window     duration        `placeholder:"TIME" help:"Forget a line after this long, such as 90s, 1h or 7d."`
	Time       string          `placeholder:"NAME|N" help:"${dedupe_time}"`
	Column     []string        `sep:"none" placeholder:"NAME|N" help:"${dedupe_column}"`
	Delimiter  table.Delimiter `placeholder:"CHAR" help:"The table's delimiter: a character, tab or space."`
	IgnoreCase bool            `short:"i" help:"Ignore letter case."`
	Rate       rate            `short:"p" default:"1e-9" help:"${dedupe_rate}"`
	Capacity   *number         `short:"n" placeholder:"N" help:"${dedupe_capacity}"`
	Inputs     []string        `arg:"" optional:"" name:"input" help:"The files to read. Default: standard input."`
}

var dedupeFlagHelp = kong.Vars{
	"dedupe_state": "Remember lines across runs in this file. It is created if it is missing.",
	"dedupe_time": "Measure the window by the timestamps in this column, not by the clock. They may be RFC 3339, " +
		"or Unix seconds or milliseconds.",
	"dedupe_column": "Compare only this column of a table, or this key of JSON Lines. Give its name, or its number " +
		"from 1. If you repeat the flag, the columns are compared together.",
	"dedupe_rate": "The highest chance that a new line is dropped. Default: ${default}.",
	"dedupe_capacity": "How many distinct lines to expect, in all or in one window. The filter grows if more come, " +
		"but a good guess saves time and memory. Default: 250_000, or less for a short window with --time.",
}

func (*dedupeCmd) Help() string {
	return `Lines are printed unchanged and in order. CRLF and LF line endings count as the same. Only a few bytes are
stored for each line, so a new line can be mistaken for a duplicate and dropped, with no warning. At the default rate
that happens to at most one new line in a billion. A run over a million distinct lines therefore has less than a 0.1%
chance of losing one.

With --window, memory does not grow over time. Repeats of a line are dropped for 1 to 1.25 windows after it was
printed.

With --state, a line is remembered only after it has been written. After a crash, a kill or a closed pipe, the latest
lines may be printed again.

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
