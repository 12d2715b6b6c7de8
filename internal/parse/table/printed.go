package table

import (
	"bytes"
	"fmt"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// MatchHeader fails unless an input's header has the columns of the one that was printed. Quotes do not count.
func MatchHeader(name string, header, printed []byte) error {
	header, printed = lines.Trim(header), lines.Trim(printed)
	if !bytes.Equal(bytes.ReplaceAll(header, quote, nil), bytes.ReplaceAll(printed, quote, nil)) {
		return fmt.Errorf("%s: its header is %.80q, and the output's is %.80q", name, header, printed)
	}
	return nil
}

// IsTitle reports whether a row of a table with several columns has only one cell that is not empty.
func (c *Column) IsTitle(row *Row) bool { return filled(row.Cells) < min(2, c.table.Width) }
