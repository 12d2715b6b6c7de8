package keys

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"
)

// Bounds on the work for one line.
const (
	maxCells = 1000
	maxDepth = 16
)

// Cells returns the keys that --column could take from a line, and each one's column.
// A line that is not JSON is cut at each of the delimiters in turn.
func Cells(line []byte) (keys [][]byte, columns []string) {
	add := func(cell, column string) bool {
		if key := bytes.TrimSpace([]byte(cell)); len(key) > 0 && len(key) < len(line) && len(keys) < maxCells {
			keys, columns = append(keys, key), append(columns, column)
		}
		return len(keys) < maxCells
	}
	if line[0] == '{' && json.Valid(line) {
		addValues(gjson.ParseBytes(line), "", maxDepth, add)
		return keys, columns
	}
	for _, delimiter := range columnSeparators {
		if !bytes.ContainsRune(line, delimiter) {
			continue
		}
		r := csv.NewReader(bytes.NewReader(line))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = delimiter, true, delimiter != '\t'
		cells, _ := r.Read() // With lazy quotes, every line is a row.
		for i, cell := range cells {
			if !add(cell, strconv.Itoa(i+1)) {
				break
			}
		}
	}
	return keys, columns
}

// addValues gives add each value in an object, with its path.
func addValues(object gjson.Result, prefix string, depth int, add func(cell, column string) bool) {
	for name, value := range object.ForEach {
		if value.IsObject() && depth > 0 {
			addValues(value, prefix+name.Str+".", depth-1, add)
		} else if value.Type != gjson.JSON && !add(value.String(), prefix+name.Str) {
			return
		}
	}
}
