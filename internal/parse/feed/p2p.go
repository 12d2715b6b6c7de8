package feed

import (
	"strconv"
	"strings"
)

// openPeerGuardian reads "LABEL:FIRST-LAST". The label may hold anything.
func openPeerGuardian(p *parser) func(string) error {
	return func(line string) error {
		text := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:])
		if first, _, ok := cutDash(text); !ok || !isNumeric(first) {
			return errSyntax
		}
		return p.add(blocks, text)
	}
}

// openEMule reads ipfilter.dat: "FIRST - LAST , LEVEL , LABEL". A level above 127 allows.
func openEMule(p *parser) func(string) error {
	return func(line string) error {
		cells := strings.SplitN(line, ",", 4)
		if len(cells) > 2 && isAddr(strings.TrimSpace(cells[0])) {
			cells = []string{cells[0] + "-" + cells[1], cells[2]}
		}
		if len(cells) == 1 {
			cells = append(cells, "0") // a range without a level blocks
		}
		level, err := strconv.ParseUint(strings.TrimSpace(cells[1]), 10, 16)
		if err != nil {
			return errSyntax
		}
		if level > 127 {
			return p.add(overrules, strings.TrimSpace(cells[0]))
		}
		return p.add(blocks, strings.TrimSpace(cells[0]))
	}
}
