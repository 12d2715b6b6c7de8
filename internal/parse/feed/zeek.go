package feed

import (
	"slices"
	"strings"
)

// openZeek reads the files of Zeek's intelligence framework. Zeek reads both T and 1 as true.
func openZeek(p *parser) func(string) error {
	fields := []string{"indicator", "indicator_type"}
	filter := p.newRowFilter(nil)
	return func(line string) error {
		cells := strings.Split(line, "\t")
		field := func(name string) string { return strings.TrimSpace(at(cells, slices.Index(fields, name))) }
		kind, isTyped := strings.CutPrefix(field("indicator_type"), "Intel::")
		switch {
		case cells[0] == "#fields":
			fields = cells[1:]
			filter = p.newRowFilter(fields)
			return nil
		case !isTyped:
			return errSyntax
		case !filter.picks(cells):
			return nil
		case !isAny(kind, "ADDR SUBNET DOMAIN EMAIL") || isYes(field("meta.remove")):
			return p.other()
		case isYes(field("meta.whitelist")):
			return p.add(overrules, field("indicator"))
		}
		return p.add(blocks, field("indicator"))
	}
}
