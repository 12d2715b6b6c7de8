package keys

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"
)

// These bound the work for one line.
const (
	maxCells = 1000
	maxDepth = 16 // of nested JSON objects
)

// Cells returns the keys that --column could take from a line, and each one's column.
// A line that is not JSON is split at each of the delimiters in turn.
func Cells(line []byte) (keys [][]byte, columns []string) {
	list := cellList{line: line}
	if line[0] == '{' && json.Valid(line) {
		list.addValues(gjson.ParseBytes(line), "", maxDepth)
		return list.keys, list.columns
	}
	for _, delimiter := range delimiters {
		if bytes.ContainsRune(line, delimiter) {
			list.addCells(delimiter)
		}
	}
	return list.keys, list.columns
}

// cellList collects the cells of one line.
type cellList struct {
	line    []byte
	keys    [][]byte
	columns []string
}

func (l *cellList) isFull() bool { return len(l.keys) >= maxCells }

// add takes a cell, unless it is empty or the whole line.
func (l *cellList) add(cell, column string) {
	key := bytes.TrimSpace([]byte(cell))
	if len(key) > 0 && len(key) < len(l.line) {
		l.keys = append(l.keys, key)
		l.columns = append(l.columns, column)
	}
}

// addCells splits the line at a delimiter, and adds each cell with its number.
func (l *cellList) addCells(delimiter rune) {
	r := csv.NewReader(bytes.NewReader(l.line))
	r.Comma = delimiter
	r.LazyQuotes = true
	r.TrimLeadingSpace = delimiter != '\t'
	cells, _ := r.Read() // With lazy quotes, every line is a row.
	for i, cell := range cells {
		if l.isFull() {
			return
		}
		l.add(cell, strconv.Itoa(i+1))
	}
}

// addValues adds each value in a JSON object, with its path.
func (l *cellList) addValues(object gjson.Result, prefix string, depth int) {
	for name, value := range object.ForEach {
		switch {
		case l.isFull():
			return
		case value.IsObject() && depth > 0:
			l.addValues(value, prefix+name.Str+".", depth-1)
		case value.Type != gjson.JSON:
			l.add(value.String(), prefix+name.Str)
		}
	}
}
