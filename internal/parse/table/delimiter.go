package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

const delimiters = "\t,;|"

// ErrDelimiter ends the errors that the caller can settle by giving a delimiter.
var ErrDelimiter = errors.New("choose the delimiter")

// Delimiter is the byte between cells, or 0 for one that the data is to show.
// A space stands for any run of white space.
type Delimiter byte

// UnmarshalText reads one character, or "tab", `\t` or "space".
func (d *Delimiter) UnmarshalText(text []byte) error {
	if len(text) == 1 && text[0] < utf8.RuneSelf && !bytes.ContainsAny(text, "\x00\"\r\n") {
		*d = Delimiter(text[0])
	} else if *d = map[string]Delimiter{"tab": '\t', `\t`: '\t', "space": ' '}[string(text)]; *d == 0 {
		return fmt.Errorf(`%q cannot separate cells; give one ASCII character, "tab" or "space"`, text)
	}
	return nil
}

func (d Delimiter) candidates() []byte {
	if d == 0 {
		return []byte(delimiters)
	}
	return []byte{byte(d)}
}

var quotedCell = regexp.MustCompile(`(?m)(^|[\t,;|]) *"([^"]|"")*"`)

// sniff returns a table with the delimiter that cuts the most of text's rows into
// equally many cells. Cells often hold the other delimiters and seldom a tab, so
// a tab wins a tie; any other tie is an error.
func (d Delimiter) sniff(text []byte) (*Table, error) {
	best, most, rival := &Table{Delimiter: cmp.Or(byte(d), ','), Width: 1}, 0, byte(0)
	plain := rowsOf(text)
	rows := rowsOf(quotedCell.ReplaceAll(bytes.Join(plain, nil), []byte("${1}cell")))
	for _, delimiter := range d.candidates() {
		t, votes, voters := &Table{Delimiter: delimiter}, map[int]int{}, rows
		if delimiter == '	' { // between tabs, quotes may as well be plain text
			voters = append(slices.DeleteFunc(slices.Clone(plain), hasOddQuotes), rows...)
		}
		for _, row := range voters {
			if n := len(t.cut(nil, row)); n > 1 {
				if votes[n]++; votes[n] >= votes[t.Width] {
					t.Width = n
				}
			}
		}
		parted := votes[t.Width]
		if delimiter == '	' {
			parted = len(slices.DeleteFunc(slices.Clone(rows), func(row []byte) bool { return bytes.IndexByte(row, '	') < 0 }))
		}
		if parted > most {
			best, most, rival = t, parted, 0
		} else if parted == most && most > 0 {
			rival = delimiter
		}
	}
	// One ragged row must not hand "ann;Main St, Springfield" to the commas.
	if rival = cmp.Or(rival, leading(rows, best.Delimiter)); d == 0 && best.Delimiter != '\t' && rival != 0 && rival != best.Delimiter {
		return nil, fmt.Errorf("both %q and %q could separate the cells: %w", best.Delimiter, rival, ErrDelimiter)
	}
	return best, nil
}

// leading returns the delimiter that comes first in every row that has this one, or 0.
func leading(rows [][]byte, delimiter byte) (first byte) {
	for _, row := range rows {
		if at := bytes.IndexAny(row, delimiters); at >= 0 && bytes.IndexByte(row, delimiter) >= 0 {
			if first = cmp.Or(first, row[at]); row[at] != first {
				return 0
			}
		}
	}
	return first
}

// SampleSize is how many lines, besides comments, show what an input is.
const SampleSize = 200

// rowsOf returns the first lines that are neither blank nor comments.
func rowsOf(text []byte) (rows [][]byte) {
	for line := range bytes.Lines(text) {
		if len(rows) < SampleSize && !isAside(line) {
			rows = append(rows, line)
		}
	}
	return rows
}

// isAside reports whether a line is blank or a comment, whatever the delimiter.
func isAside(line []byte) bool {
	line = lines.Trim(line)
	return len(bytes.Trim(line, delimiters)) == 0 || IsComment(line) && (line[0] != ';' || isRemark(line))
}
