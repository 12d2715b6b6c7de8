// Package cli is the bloomline command: its flags, help and output.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
	"github.com/spf13/cobra"

	"github.com/bloomline/bloomline/internal/cli/input"
)

// Exit codes, as grep has them.
const (
	exitOK      = 0
	exitNothing = 1
	exitError   = 2
)

// errNothingSelected ends a command with exitNothing and no message.
var errNothingSelected = errors.New("nothing was selected")

// errReported ends a command with exitError, once it has said why.
var errReported = errors.New("the errors are above")

const description = `Bloom filters and exact blocklists, as files.

Examples:

    bloomline build -o seen.blf emails.txt
    bloomline check seen.blf new.txt
    bloomline compile -o bad.blf firehol_level1.netset drop.txt
    bloomline scan bad.blf access.log

An input is a file, or standard input if you give "-" or no name. It may be compressed with gzip, zstd, xz,
bzip2 or zip.

The exit code is 0 on success, 1 if no line was selected, and 2 on an error.`

// commands is the command line, in the order of the help. Each command is a
// struct of kong's flags and arguments with two methods: Run(*env) error, and
// Help() string, whose indented lines are kept as they are.
type commands struct {
	Version versionFlag `help:"Print the version."`

	Build  buildCmd  `cmd:"" group:"Filters:" help:"Build a filter from keys, one per line."`
	Add    addCmd    `cmd:"" group:"Filters:" help:"Add keys to a filter."`
	Remove removeCmd `cmd:"" group:"Filters:" help:"Remove keys from a counting filter."`
	Check  checkCmd  `cmd:"" group:"Filters:" help:"Print the lines that match a filter or a blocklist."`
	Merge  mergeCmd  `cmd:"" group:"Filters:" help:"Merge filters into one that has all their keys."`
	Info   infoCmd   `cmd:"" group:"Filters:" help:"Verify a filter or a blocklist, and describe it."`
	Plan   planCmd   `cmd:"" group:"Filters:" help:"Show how large a filter would be."`
	Dedupe dedupeCmd `cmd:"" group:"Filters:" help:"Print each line the first time it is seen."`

	Compile compileCmd `cmd:"" group:"Blocklists:" help:"Compile feeds into an exact blocklist."`
	Export  exportCmd  `cmd:"" group:"Blocklists:" help:"Print a blocklist as text, or for nft or ipset."`
	Scan    scanCmd    `cmd:"" group:"Blocklists:" help:"Find listed addresses and names in logs or captures."`

	Firewall firewallCmd `cmd:"" group:"Blocklists:" help:"Drop listed addresses' packets in the kernel."`

	Serve serveCmd `cmd:"" group:"Redis:" help:"Serve RedisBloom's BF.* commands to Redis clients."`
	Push  pushCmd  `cmd:"" group:"Redis:" help:"Copy a filter to Redis."`
	Pull  pullCmd  `cmd:"" group:"Redis:" help:"Copy a filter from Redis."`

	Completion completionCmd `cmd:"" group:"Shell:" help:"Print a shell's completion script."`
}

// env is what a command has of the outside world.
type env struct {
	stdout, stderr io.Writer
	inputs         input.Source
}

// warnf prints a message that does not end the command.
func (e *env) warnf(format string, args ...any) {
	input.WipeProgress(e.inputs.Progress)
	fmt.Fprintf(e.stderr, "bloomline: "+format+"\n", args...)
}

// inputsBesideOutput is for a command that prints as it reads. Unless its output
// goes to a file, that may reach the terminal, where a bar would garble it.
func (e *env) inputsBesideOutput() input.Source {
	if f, ok := e.stdout.(*os.File); ok {
		if stat, err := f.Stat(); err == nil && stat.Mode().IsRegular() {
			return input.Source{Stdin: e.inputs.Stdin, Progress: e.inputs.Progress, Output: stat}
		}
	}
	return input.Source{Stdin: e.inputs.Stdin}
}

// Main runs the command line and returns the exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	e := &env{stdout: stdout, stderr: stderr, inputs: input.Source{Stdin: stdin}}
	if input.IsTerminal(stderr) {
		e.inputs.Progress = stderr
	}
	switch err := run(e, args); {
	case err == nil:
		return exitOK
	case errors.Is(err, errNothingSelected):
		return exitNothing
	case errors.Is(err, errReported):
		return exitError
	default:
		e.warnf("%s", hidePasswords(err.Error(), args))
		return exitError
	}
}

// NewParser returns the parser of the command line. Its model is also the source of the man page.
func NewParser(options ...kong.Option) (*kong.Kong, error) {
	common := []kong.Option{
		kong.Name("bloomline"),
		kong.Description(description),
		kong.PostBuild(fillInFlagHelp),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
	}
	return kong.New(&commands{}, append(common, options...)...)
}

func run(e *env, args []string) error {
	answered := false // by --help or --version
	parser, err := NewParser(kong.Writers(e.stdout, e.stderr), kong.Exit(func(int) { answered = true }))
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return errors.New("name a command; see bloomline --help")
	}
	if args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd {
		return complete(e, parser.Model, args)
	}
	if args[0] == "help" {
		args = append(args[1:len(args):len(args)], "--help")
	}
	ctx, err := parser.Parse(args)
	if answered {
		return nil
	}
	if usage, ok := errors.AsType[*kong.ParseError](err); ok && usage.Context.Selected() != nil {
		return fmt.Errorf("%w; see bloomline %s --help", err, usage.Context.Selected().Path())
	} else if err != nil {
		return fmt.Errorf("%w; see bloomline --help", err)
	}
	return ctx.Run(e)
}

// versionFlag is kong.VersionFlag, except that a failed write is an error.
type versionFlag bool

func (versionFlag) BeforeReset(app *kong.Kong) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	_, err := fmt.Fprintln(app.Stdout, "bloomline", version(), runtime.Version(), platform)
	if err == nil {
		app.Exit(exitOK)
	}
	return err
}

// packageVersion is set by `make package`, through the linker.
var packageVersion string

// version returns the version of the package, or else the one that Go took from the module or from git.
func version() string {
	if packageVersion != "" {
		return packageVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
