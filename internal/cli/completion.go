package cli

import (
	"net"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bloomline/bloomline/internal/parse/feed"
)

// Kong parses the command line, but has no shell completion. Cobra has, so this file copies kong's
// commands and flags into a tree of cobra commands that are never run. The script that cobra writes
// holds no flags: at each Tab it runs `bloomline __complete WORDS...`, which answers from that tree.

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"The shell: bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `The packages and make install set this up for you. Otherwise, add one of these lines to your shell's
startup file. Bash needs the bash-completion package, and zsh must have run compinit.

Examples:

    source <(bloomline completion bash)
    source <(bloomline completion zsh)
    bloomline completion fish | source`
}

func (c *completionCmd) Run(e *env) error {
	const withDescriptions = true
	root := &cobra.Command{Use: "bloomline"}
	switch c.Shell {
	case "bash":
		return root.GenBashCompletionV2(e.stdout, withDescriptions)
	case "zsh":
		return root.GenZshCompletion(e.stdout)
	default:
		return root.GenFishCompletion(e.stdout, withDescriptions)
	}
}

// complete answers a completion script. The first argument is cobra's hidden command.
func complete(e *env, app *kong.Application, args []string) error {
	root, err := cobraCommand(app.Node)
	if err != nil {
		return err
	}
	root.SetArgs(args)
	root.SetOut(e.stdout)
	root.SetErr(e.stderr)
	root.SilenceErrors = true // Main prints them.
	root.SilenceUsage = true
	return root.Execute()
}

// cobraCommand copies a command, with its flags and subcommands.
func cobraCommand(node *kong.Node) (*cobra.Command, error) {
	command := &cobra.Command{
		Use:               node.Name,
		Short:             firstSentence(node.Help),
		ValidArgsFunction: completeArguments(node.Positional),
		Run:               func(*cobra.Command, []string) {}, // Cobra only offers commands that can run.
	}
	for _, flag := range node.Flags {
		defineFlag(command.PersistentFlags(), flag)
		if flag.IsBool() {
			continue
		}
		if err := command.RegisterFlagCompletionFunc(flag.Name, completeFlagValue(flag)); err != nil {
			return nil, err
		}
	}
	for _, child := range node.Children {
		subcommand, err := cobraCommand(child)
		if err != nil {
			return nil, err
		}
		command.AddCommand(subcommand)
	}
	return command, nil
}

// defineFlag tells cobra whether a flag takes a value, and whether it may be repeated.
func defineFlag(flags *pflag.FlagSet, flag *kong.Flag) {
	short := ""
	if flag.Short != 0 {
		short = string(flag.Short)
	}
	help := firstSentence(flag.Help)
	switch {
	case flag.IsBool():
		flags.BoolP(flag.Name, short, false, help)
	case flag.IsSlice():
		flags.StringArrayP(flag.Name, short, nil, help)
	default:
		flags.StringP(flag.Name, short, "", help)
	}
	if flag.Tag.Negatable != "" {
		flags.Bool("no-"+flag.Name, false, "Turn off --"+flag.Name)
	}
}

// The shell offers file names for flags with these placeholders, and for arguments with these names.
var (
	filePlaceholders = []string{"FILE", "LIST", "CAPTURE", "NAME=FILE"}
	fileArguments    = []string{"file", "filter", "input", "list"}
)

func completeFlagValue(flag *kong.Flag) cobra.CompletionFunc {
	switch {
	case flag.Enum != "":
		return cobra.FixedCompletions(flag.EnumSlice(), cobra.ShellCompDirectiveNoFileComp)
	case flag.Name == "format":
		return cobra.FixedCompletions(feed.Formats(), cobra.ShellCompDirectiveNoFileComp)
	case flag.Name == "interface":
		return completeInterfaces
	case flag.PlaceHolder == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case slices.Contains(filePlaceholders, flag.PlaceHolder):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	default:
		return cobra.NoFileCompletions
	}
}

func completeArguments(arguments []*kong.Positional) cobra.CompletionFunc {
	return func(_ *cobra.Command, typed []string, _ string) ([]string, cobra.ShellCompDirective) {
		for position, argument := range arguments {
			if position < len(typed) && !argument.IsCumulative() {
				continue
			}
			if slices.Contains(fileArguments, argument.Name) {
				return nil, cobra.ShellCompDirectiveDefault
			}
			if argument.Enum != "" {
				return argument.EnumSlice(), cobra.ShellCompDirectiveNoFileComp
			}
			break
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeInterfaces(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var names []string
	for _, each := range interfaces {
		names = append(names, each.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// firstSentence shortens a help text to fit a shell's menu.
func firstSentence(help string) string {
	sentence, _, _ := strings.Cut(help, ". ")
	return strings.TrimSuffix(sentence, ".")
}
