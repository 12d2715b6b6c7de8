package cli

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// keyKinds maps the values of --keys to what a file records.
var keyKinds = map[string]file.KeyKind{"text": file.Text, "int": file.Int, "ip": file.IP, "hex": file.Hex}

// keyFlags is for each command that reads keys.
type keyFlags struct {
	Column      []string        `sep:"none" placeholder:"NAME|N" help:"${key_column}"`
	Delimiter   table.Delimiter `placeholder:"CHAR" help:"The table's delimiter: a character, tab or space."`
	SkipInvalid bool            `help:"${key_skip_invalid}"`
	Inputs      []string        `arg:"" optional:"" name:"input" help:"${key_inputs}"`
}

var keyFlagHelp = kong.Vars{
	"key_column": "Take the keys from this column of a table, or this key of JSON Lines. Give its name, or its " +
		"number from 1. If you repeat the flag, each column supplies a key.",
	"key_skip_invalid": "Skip and count the lines that are not valid keys, such as a word in a list of IP addresses. " +
		"If most lines are invalid, no filter is changed.",
	"key_inputs": "Files with one key per line. Default: standard input.",
}

// read hands the inputs to work, and afterwards reports what was skipped.
func (k keyFlags) read(e *env, source input.Source, work func(keys.Inputs, *keys.Invalid) error) error {
	columns := chosenColumns(k.Column)
	if k.Delimiter != 0 && len(columns) == 0 {
		return errors.New("--delimiter needs --column")
	}
	invalid := &keys.Invalid{Skip: k.SkipInvalid}
	in := keys.Inputs{Source: source, Names: k.Inputs, Columns: columns, Delimiter: k.Delimiter, Warn: e.warnf}
	if err := work(in, invalid); err != nil {
		return withTableAdvice(err)
	}
	if heading := invalid.Heading.Load(); heading != nil {
		e.warnf("%s is taken for a header", *heading)
	}
	if n := invalid.Skipped.Load(); n > 0 {
		e.warnf("invalid lines skipped: %s", grouped(n))
	}
	return nil
}

// whereFlag is for each command that can pick a table's rows.
type whereFlag struct {
	Where []table.Condition `sep:"none" placeholder:"COLUMN=A,B" help:"${where}"`
}

var whereFlagHelp = kong.Vars{
	"where": "Read only the rows in which the column has one of these values. " +
		"COLUMN!=A,B reads the other rows. Repeatable.",
}

// changeFlags is for each command that puts keys into a filter or takes them out.
type changeFlags struct {
	keyFlags
	whereFlag
}

// read is that of keyFlags, for the rows that --where picks.
func (k changeFlags) read(e *env, source input.Source, work func(keys.Inputs, *keys.Invalid) error) error {
	if len(k.Where) > 0 && len(chosenColumns(k.Column)) == 0 {
		return errors.New("--where needs --column")
	}
	return k.keyFlags.read(e, source, func(in keys.Inputs, invalid *keys.Invalid) error {
		in.Where = k.Where
		return work(in, invalid)
	})
}

// chosenColumns returns the values of --column. An empty one, as from an unset variable, chooses nothing.
func chosenColumns(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
}

// newKeyFlags is for each command that puts keys into a filter.
type newKeyFlags struct {
	changeFlags
	Literal bool `help:"${new_key_literal}"`
}

var newKeyFlagHelp = kong.Vars{
	"new_key_literal": "Treat whole lines as text keys, even if they look like an address feed, a list of digests, " +
		"CSV or JSON.",
}

// hashes gives sink the hashes of all keys, and returns the lengths of any digests.
func (k newKeyFlags) hashes(e *env, hashing file.Hashing, sink keys.Sink) (lengths file.Lengths, err error) {
	if e.inputs.Memory != 0 {
		defer debug.FreeOSMemory() // the next step needs what unpacking took
	}
	err = k.read(e, e.inputs, func(in keys.Inputs, invalid *keys.Invalid) (err error) {
		lengths, err = in.Hashes(hashing, k.Literal, invalid, sink)
		return err
	})
	return lengths, err
}

// addTo adds all keys to f, and returns the lengths of any digests.
func (k newKeyFlags) addTo(e *env, f *kinds.Filter) (lengths file.Lengths, err error) {
	// A small filter gains nothing from parallel adds. Its file also counts its keys, and that count
	// would vary with their order.
	if f.Kind != file.Filter || f.Table().Blocks*core.BlockSize <= countedBytes {
		return k.hashes(e, f.Hashing, keys.Sink{Add: f.Add})
	}
	err = f.FillInParallel(func(add func([]uint64) error) (err error) {
		lengths, err = k.hashes(e, f.Hashing, keys.Sink{Add: add, Concurrent: true})
		return err
	})
	return lengths, err
}
