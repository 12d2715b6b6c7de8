package cli

import (
	"strings"

	"github.com/alecthomas/kong"
)

// flagHelp has the help texts that are too long for a struct tag. Such a tag reads help:"${name}",
// and the text is in a table beside the command.
var flagHelp = []kong.Vars{
	buildFlagHelp,
	checkFlagHelp,
	compileFlagHelp,
	dedupeFlagHelp,
	exportFlagHelp,
	firewallFlagHelp,
	firewallLoadFlagHelp,
	firewallBanFlagHelp,
	firewallUnbanFlagHelp,
	keyFlagHelp,
	whereFlagHelp,
	newKeyFlagHelp,
	scanFlagHelp,
	serveFlagHelp,
}

// fillInFlagHelp replaces each such name with its text. A name that is in no table is left for kong to reject.
//
// The tables are not passed to kong.New, because kong would parse every text again for every flag,
// which slows the start of each run.
func fillInFlagHelp(app *kong.Kong) error {
	return kong.Visit(app.Model, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok {
			value.Help = lookUpHelp(value.Help)
		}
		return next(nil)
	})
}

func lookUpHelp(tag string) string {
	name := strings.TrimSuffix(strings.TrimPrefix(tag, "${"), "}")
	for _, table := range flagHelp {
		if text, ok := table[name]; ok {
			return text
		}
	}
	return tag
}
