package cli

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/parse/feed"
	"github.com/bloomline/bloomline/internal/parse/table"
)

type compileCmd struct {
	whereFlag
	Output      string          `short:"o" required:"" placeholder:"FILE" help:"${compile_output}"`
	Allow       []string        `sep:"none" placeholder:"LIST" help:"${compile_allow}"`
	Column      []string        `sep:"none" placeholder:"NAME|N" help:"${compile_column}"`
	Delimiter   table.Delimiter `placeholder:"CHAR" help:"The table's delimiter: a character, tab or space."`
	Format      []string        `sep:"none" placeholder:"[LIST=]NAME" help:"${compile_format}"`
	SkipInvalid bool            `help:"Skip invalid lines, unless they are most of a list."`
	Force       bool            `help:"${compile_force}"`
	Lists       []string        `arg:"" optional:"" name:"list" help:"${compile_lists}"`

	taken   []string // a line of the report for each list
	missing []string // the columns that no list has had so far
}

var compileFlagHelp = kong.Vars{
	"compile_output": "The blocklist to write, or - for standard output.",
	"compile_allow":  "A list of entries that must never match. Repeatable.",
	"compile_column": "The column, JSON key or firewall set that has the entries. Give its name, or its number from " +
		"1. START-END reads two columns as an address range. Repeatable.",
	"compile_format": "Read every list, or only the named one, in this format. Repeatable.",
	"compile_force": "Write the blocklist even if it covers all of IPv4 or IPv6, or a list has lost over half of its " +
		"entries.",
	"compile_lists": "Feeds of addresses, networks, ranges, domains or e-mail addresses.",
}

func (*compileCmd) Help() string {
	return "The format of each feed is detected. It may be: " + strings.Join(feed.Formats(), ", ") + `.

If a feed is empty, is an error page or has a line that cannot be read, the old blocklist is kept.

Examples:

    bloomline compile -o bad.blf drop.txt ipsum.txt.gz --allow ours.txt
    bloomline compile -o bad.blf --column dst flows.csv
    bloomline compile -o geo.blf --where country=AQ,BV delegated-*`
}

func (c *compileCmd) Run(e *env) error {
	if len(c.Lists) == 0 {
		c.Lists = []string{"-"}
	}
	all := slices.Concat(c.Allow, c.Lists)
	if first := slices.Index(all, "-"); first >= 0 && slices.Contains(all[first+1:], "-") {
		return errors.New("standard input can be only one of the lists")
	}
	if err := c.checkFormats(all); err != nil {
		return err
	}
	result, err := e.beginOutput(c.Output, all)
	if err != nil {
		return err
	}
	defer result.Abort()
	builder := blocklist.NewBuilder()
	if err := c.readAll(e, builder); err != nil {
		return err
	}
	set, err := builder.Build()
	if err != nil {
		return err
	}
	defer set.Close()
	info := set.Info()
	if err := c.vet(info); err != nil {
		return err
	}
	if err := result.Commit(set); err != nil {
		return err
	}
	out := e.stdout
	if c.Output == "-" {
		out = e.stderr
	}
	report := slices.Concat(c.taken, privateNotes(builder, info))
	if _, err := io.WriteString(out, strings.Join(report, "")); err != nil {
		return err
	}
	return writeCoverage(out, info)
}

// readAll gives the builder every feed, and then checks that the options named what some feed had.
func (c *compileCmd) readAll(e *env, builder *blocklist.Builder) error {
	c.missing = slices.Clone(c.Column)
	for _, path := range c.Allow {
		if err := c.read(e, path, builder.Allowlist(), true); err != nil {
			return err
		}
	}
	for i, name := range listNames(c.Lists) {
		if err := c.read(e, c.Lists[i], builder.List(name), false); err != nil {
			return err
		}
	}
	if err := table.CheckConditions(c.Where); err != nil {
		return withTableAdvice(err)
	}
	for _, column := range c.missing {
		e.warnf("no list has the column %.60q", column)
	}
	return nil
}

// listNames names each list after its file, with the folder only where two files
// would share a name.
func listNames(paths []string) []string {
	uses := map[string]int{}
	for _, path := range paths {
		uses[filepath.Base(path)]++
	}
	names := slices.Clone(paths)
	for i, path := range paths {
		if base := filepath.Base(path); path == "-" {
			names[i] = "stdin"
		} else if uses[base] == 1 {
			names[i] = base
		}
	}
	return names
}
