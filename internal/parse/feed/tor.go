package feed

import "strings"

// openTor reads the Tor Project's exit-addresses.
func openTor(p *parser) func(string) error {
	return func(line string) error {
		words := strings.Fields(line)
		if words[0] == "ExitAddress" && len(words) == 4 {
			return p.add(blocks, words[1])
		}
		if isAny(words[0], "ExitNode Published LastStatus Downloaded @type") {
			return nil
		}
		return errSyntax
	}
}
