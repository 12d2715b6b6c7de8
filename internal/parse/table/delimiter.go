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
	switch name := string(text); {
	case name == "tab" || name == `\t`:
		*d = '\t'
	case name == "space":
		*d = ' '
	case len(text) == 1 && text[0] < utf8.RuneSelf && !bytes.ContainsAny(text, "\x00\"\r\n"):
		*d = Delimiter(text[0])
	default:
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
	written := rowsOf(text)
	masked := rowsOf(quotedCell.ReplaceAll(bytes.Join(written, nil), []byte("${1}cell")))
	best := &Table{Delimiter: cmp.Or(byte(d), ','), Width: 1}
	bestScore := 0
	var rival byte
	for _, delimiter := range d.candidates() {
		t := &Table{Delimiter: delimiter}
		score := t.measure(written, masked)
		if score > bestScore {
			best, bestScore = t, score
			rival = 0
		} else if score == bestScore && score > 0 {
			rival = delimiter
		}
	}
	// One ragged row must not hand "ann;Main St, Springfield" to the commas.
	rival = cmp.Or(rival, leading(masked, best.Delimiter))
	if d == 0 && best.Delimiter != '\t' && rival != 0 && rival != best.Delimiter {
		return nil, fmt.Errorf("both %q and %q could separate the cells: %w", best.Delimiter, rival, ErrDelimiter)
	}
	return best, nil
}

// measure sets t's Width, and returns how many rows speak for its delimiter. It takes
// the rows as they are written, and the same with a plain word for each quoted cell.
func (t *Table) measure(written, masked [][]byte) (score int) {
	if t.Delimiter != '\t' {
		return t.voteOnWidth(masked)
	}
	// Between tabs, quotes may as well be plain text. Any row with a tab counts.
	closed := slices.DeleteFunc(slices.Clone(written), hasOddQuotes)
	t.voteOnWidth(append(closed, masked...))
	for _, row := range masked {
		if bytes.IndexByte(row, '\t') >= 0 {
			score++
		}
	}
	return score
}

// voteOnWidth sets t's Width to the commonest above one, and returns how many rows have it.
func (t *Table) voteOnWidth(rows [][]byte) int {
	votes := map[int]int{}
	for _, row := range rows {
		width := len(t.cut(nil, row))
		if width <= 1 {
			continue
		}
		votes[width]++
		if votes[width] >= votes[t.Width] {
			t.Width = width
		}
	}
	return votes[t.Width]
}

// leading returns the delimiter that comes first in every row that has this one, or 0.
func leading(rows [][]byte, delimiter byte) (first byte) {
	for _, row := range rows {
		if at := bytes.IndexAny(row, delimiters); at >= 0 && bytes.IndexByte(row, delimiter) >= 0 {
			first = cmp.Or(first, row[at])
			if row[at] != first {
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
