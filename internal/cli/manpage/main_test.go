package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/internal/cli"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The help texts are full of characters that mean something to Markdown or roff. All must come through as text.
func TestThePageShowsEveryHelpText(t *testing.T) {
	testenv.SkipIfShort(t)
	parser, err := cli.NewParser()
	testenv.Check(t, err)

	mandoc := exec.Command(testenv.Tool(t, "mandoc"), "-T", "ascii", "-O", "width=1000")
	mandoc.Stdin = bytes.NewReader(render(parser.Model))
	out, err := mandoc.Output()
	testenv.Check(t, err)
	page := plainText(string(out))

	var check func(node *kong.Node)
	check = func(node *kong.Node) {
		texts := []string{node.Help, node.Detail}
		for _, flag := range node.Flags {
			texts = append(texts, flag.String(), flag.Help)
		}
		for _, argument := range node.Positional {
			texts = append(texts, argument.Summary(), argument.Help)
		}
		for _, text := range texts {
			if !strings.Contains(page, plainText(text)) {
				t.Errorf("the page lacks this text of %s: %s", node.Name, text)
			}
		}
		for _, child := range node.Children {
			check(child)
		}
	}
	check(parser.Model.Node)
}

// plainText removes line breaks, indentation, and the backspaces by which a terminal shows bold text.
func plainText(text string) string {
	var shown []rune
	for _, r := range text {
		if r == '\b' {
			shown = shown[:len(shown)-1]
		} else {
			shown = append(shown, r)
		}
	}
	return strings.Join(strings.Fields(string(shown)), " ")
}
