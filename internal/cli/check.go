package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/mmap"
)

type checkCmd struct {
	File string `arg:"" help:"A filter or a blocklist."`
	selection
	Header  bool    `help:"Print the table's header above the selected rows. Needs --column."`
	Lists   bool    `help:"Start each line with the names of the lists that match it, and a tab."`
	Follow  bool    `help:"Switch to the new filter or blocklist whenever the file is replaced."`
	Guava   *string `enum:"int,long,utf8,utf16" placeholder:"FUNNEL" help:"${check_guava}"`
	Literal bool    `help:"Look up whole lines, even if they look like table rows or JSON records."`
	keyFlags
}

var checkFlagHelp = kong.Vars{
	"check_guava": "Read the file as a Guava BloomFilter with this funnel: int, long, utf8 or utf16.",
}

func (*checkCmd) Help() string {
	return `Lines are printed unchanged and in order, and a pipe gets them without delay. A filter always selects a
key that was added, and selects other keys at its false-positive rate. So what -v prints was certainly never added.
With a blocklist, each line is one IP address, domain or e-mail address, and the answer is exact.

The exit code is 0 if a line was selected, 1 if none was, and 2 on an error.

Examples:

    bloomline check users.blf signups.txt
    bloomline check -v --header --column email users.blf signups.csv >new.csv
    echo 203.0.113.9 | bloomline check -q bad.blf && echo listed
    bloomline check --lists bad.blf clients.txt
    tail -f clients.log | bloomline check --follow bad.blf
    bloomline check --guava long ids.bin ids.txt`
}

func (c *checkCmd) Run(e *env) error {
	if c.Lists && c.Invert {
		return errors.New("--lists has nothing to name with --invert-match")
	}
	if c.Header && len(chosenColumns(c.Column)) == 0 {
		return errors.New("--header needs --column")
	}
	open := openMatcher
	if c.Guava != nil {
		open = func(path string, _ ...mmap.Option) (matcher, error) { return openGuava(path, *c.Guava) }
	}
	current, closeFile, err := openCurrent(e, c.File, c.Follow, open)
	if err != nil {
		return err
	}
	defer closeFile()
	if _, hasLists := current().(blocklistMatcher); c.Lists && !hasLists {
		return errListsNeedBlocklist
	}
	p := c.printer(e)
	err = c.read(e, p.inputs, func(in keys.Inputs, invalid *keys.Invalid) error {
		var top cellSample
		in.Parses = current().parses()
		in.End = func() error {
			top = cellSample{}
			return nil
		}
		if c.Header {
			in.Header = c.headerPrinter(p)
		}
		samples := !c.Literal && len(in.Columns) == 0 && takesAnyText(current())
		return in.Read(func() keys.Consumer {
			return &checker{
				checkCmd: c, current: current, printer: p, picks: p.newPicks(),
				scratch: scratch{invalid: invalid}, samples: samples, top: &top,
			}
		})
	})
	return p.finish(err)
}

// checker is one core's share of a check.
type checker struct {
	*checkCmd
	current func() matcher
	printer *printer
	picks   *picks
	scratch scratch
	written asWritten

	samples bool        // whether the top of an input is tested for being a table
	sample  cellSample  // since the last Commit
	top     *cellSample // of the whole input; shared, but only Commit uses it
}

func (c *checker) Take(b *keys.Batch) error {
	m := c.current()
	found, err := c.match(m, b)
	// A large file that is written over has no answers until the follower has the new one.
	for c.Follow && errors.Is(err, mmap.ErrOverwritten) {
		time.Sleep(50 * time.Millisecond)
		m = c.current()
		found, err = c.match(m, b)
	}
	if c.Lists && c.printsLines() {
		listsErr := c.offerWithLists(m, b, found)
		return cmp.Or(listsErr, err)
	}
	if found != nil || err == nil {
		c.picks.offerBatch(b, found)
	}
	return err
}

// match answers for a batch. It also tries the lines untrimmed, and samples the top of the input.
func (c *checker) match(m matcher, b *keys.Batch) ([]bool, error) {
	found, err := m.match(b, &c.scratch)
	if b.Trimmed {
		if err := c.written.ask(m, b, found); err != nil {
			return nil, err
		}
	}
	if err == nil && c.samples && b.IsTop() {
		if err := c.sample.take(m, b, found); err != nil {
			return nil, err
		}
	}
	return found, err
}

func (c *checker) Commit() error {
	sample := c.sample
	c.sample = cellSample{}
	if err := c.top.extend(sample); err != nil {
		return err
	}
	return c.printer.print(c.picks)
}
