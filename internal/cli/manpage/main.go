// Manpage prints the man page bloomline(1), which it makes from the same definitions as --help.
// It writes Markdown first, and md2man turns that into roff.
package main

import (
	"bytes"
	"fmt"
	"go/doc/comment"
	"log"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/cpuguy83/go-md2man/v2/md2man"

	"github.com/bloomline/bloomline/internal/cli"
)

const opening = `# BLOOMLINE 1 "" Bloomline "User Commands"

# NAME

bloomline - Bloom filters and exact blocklists, as files

# SYNOPSIS

**bloomline** *command* [*flags*] [*arguments*]

# DESCRIPTION

`

const closing = `# SEE ALSO

The full manual is in the docs folder of the source. It is installed in share/doc/bloomline.
`

func main() {
	parser, err := cli.NewParser()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.Write(render(parser.Model)); err != nil {
		log.Fatal(err)
	}
}

// render returns the page as roff.
func render(app *kong.Application) []byte {
	var page bytes.Buffer
	page.WriteString(opening)
	page.WriteString(markdown(app.Help) + "\n\n")
	page.WriteString("# OPTIONS\n\n")
	writeFlags(&page, app.Flags)
	page.WriteString("# COMMANDS\n\n")
	for _, command := range app.Children {
		writeCommand(&page, command)
	}
	page.WriteString(closing)
	return md2man.Render(page.Bytes())
}

// writeCommand writes the section of a command, and then those of its subcommands.
func writeCommand(page *bytes.Buffer, command *kong.Node) {
	fmt.Fprintf(page, "### %s\n\n", command.FullPath())
	fmt.Fprintf(page, "**bloomline** %s\n\n", markdown(command.Summary()))
	fmt.Fprintf(page, "%s\n\n", markdown(command.Help+"\n\n"+command.Detail))
	for _, argument := range command.Positional {
		writeDefinition(page, argument.Summary(), argument.Help)
	}
	writeFlags(page, command.Flags)
	for _, subcommand := range command.Children {
		writeCommand(page, subcommand)
	}
}

func writeFlags(page *bytes.Buffer, flags []*kong.Flag) {
	for _, flag := range flags {
		term := flag.String()
		if flag.Tag.Negatable != "" {
			term += ", --no-" + flag.Name
		}
		writeDefinition(page, term, flag.Help)
	}
}

func writeDefinition(page *bytes.Buffer, term, help string) {
	fmt.Fprintf(page, "`%s`\n: %s\n\n", term, markdown(help))
}

// markdown converts a help text, which kong reads as a Go doc comment, and escapes its punctuation.
func markdown(help string) string {
	var parser comment.Parser
	var printer comment.Printer
	return strings.TrimSpace(string(printer.Markdown(parser.Parse(help))))
}
