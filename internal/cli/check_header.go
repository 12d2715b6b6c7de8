package cli

import (
	"bytes"
	"fmt"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// headerPrinter returns a function for keys.Inputs.Header. It prints the first input's header,
// and fails if a later one differs.
func (c *checkCmd) headerPrinter(p *printer) func(name string, header []byte) error {
	var printed []byte
	return func(name string, header []byte) error {
		if printed != nil {
			return table.MatchHeader(name, header, printed)
		}
		printed = bytes.Clone(header)
		if !c.printsLines() {
			return nil
		}
		var lists string
		if c.Lists {
			lists = "lists\t"
		}
		_, err := fmt.Fprintf(p.out, "%s%s\n", lists, header)
		return err
	}
}
