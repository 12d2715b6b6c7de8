package cli

import (
	"errors"
	"runtime/debug"
	"slices"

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
	Column      []string        `sep:"none" placeholder:"NAME|N" help:"Take the keys from this column of a table, by its header or its number from 1, or from this key of JSON Lines. If it is repeated, each column's cell is a key."`
	Delimiter   table.Delimiter `placeholder:"CHAR" help:"The character between the table's cells, or tab or space."`
	SkipInvalid bool            `help:"Skip lines that are not the filter's kind of key (int, ip or hex; for a blocklist, one address or name), and say how many. No filter is changed if they are most of the input."`
	Inputs      []string        `arg:"" optional:"" name:"input" help:"Files with one key a line. Default: standard input."`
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
	Where []table.Condition `sep:"none" placeholder:"C=A,B" help:"Read only the rows that have one of these values in a column, or with C!=A,B none of them. May be repeated."`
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
	Literal bool `help:"Take lines as text keys even if they look like a feed of addresses, digests with notes, CSV or JSON."`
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
