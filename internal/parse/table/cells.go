package table

import (
	"bytes"
	"encoding/csv"
	"errors"
)

// Cells are slices of the input. encoding/csv would copy each row three times,
// and cannot stop at a number of cells.

// maxCells is four times Excel's limit. It bounds a row's memory, since a cell
// may take one byte of input and 24 here.
const maxCells = 1 << 16

var (
	errManyCells = errors.New("the row has more than 65,536 cells")
	errOpenTabs  = errors.New("a quote takes in tabs and line breaks, so this could be one row or several")

	doubledQuote = []byte(`""`)
)

// cut splits text at each delimiter, whatever its quotes. It stops one cell past maxCells.
func (t *Table) cut(cells [][]byte, text []byte) [][]byte {
	if t.Delimiter == ' ' {
		for cell := range bytes.FieldsSeq(text) {
			cells = append(cells, cell)
			if len(cells) > maxCells {
				break
			}
		}
		return cells
	}
	for len(cells) < maxCells {
		end := bytes.IndexByte(text, t.Delimiter)
		if end < 0 {
			break
		}
		cells = append(cells, text[:end])
		text = text[end+1:]
	}
	return append(cells, text)
}

// unquote strips the cells that are quoted whole, and reports whether no other
// begins with a quote. One further in is plain text, as in `5" disk`.
func unquote(cells [][]byte) (all bool) {
	all = true
	for i, cell := range cells {
		cell = bytes.TrimSpace(cell)
		if !bytes.HasPrefix(cell, quote) {
			continue
		}
		if inner, rest, isClosed := cutQuotes(cell); isClosed && len(rest) == 0 {
			cells[i] = inner
		} else {
			all = false
		}
	}
	return all
}

// cutQuoted splits a row whose quoted cells may hold delimiters. A row with a bad quote has no cells.
func (t *Table) cutQuoted(cells [][]byte, text []byte) ([][]byte, error) {
	for hasMore := true; hasMore && len(cells) <= maxCells; {
		var cell []byte
		if start := bytes.TrimLeft(text, " "); !bytes.HasPrefix(start, quote) {
			cell, text, hasMore = bytes.Cut(text, []byte{t.Delimiter})
			cells = append(cells, cell)
			continue
		}
		cell, rest, isClosed := cutQuotes(bytes.TrimLeft(text, " "))
		rest, text, hasMore = bytes.Cut(rest, []byte{t.Delimiter})
		switch {
		case !isClosed || isFilled(rest):
			return nil, csv.ErrQuote
		case t.isTSV() && bytes.IndexByte(cell, '\t') >= 0 && bytes.IndexByte(cell, '\n') >= 0:
			return nil, errOpenTabs
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// cutQuotes reads the quoted cell that text begins with, and returns what follows it.
func cutQuotes(text []byte) (cell, rest []byte, isClosed bool) {
	end, hasDoubled := 1, false
	for {
		next := bytes.IndexByte(text[end:], '"')
		if next < 0 {
			return nil, nil, false
		}
		end += next
		if !bytes.HasPrefix(text[end:], doubledQuote) {
			break
		}
		end += len(`""`)
		hasDoubled = true
	}
	cell = text[1:end]
	if hasDoubled {
		cell = bytes.ReplaceAll(cell, doubledQuote, quote)
	}
	if bytes.IndexByte(cell, '\r') >= 0 {
		cell = bytes.ReplaceAll(cell, []byte("\r\n"), []byte("\n"))
	}
	return cell, text[end+1:], true
}
