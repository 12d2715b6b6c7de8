package feed

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonReader reads any JSON as records, with paths such as new.value for columns.
//
// A record is an object with the values of the objects inside it. But each object
// in an array is a record of its own, which inherits from the one around it. So is
// an object under an id, or one that holds a column which was asked for.
type jsonReader struct {
	*recordReader
	walker *walker
	root   *column
}

// member is an object or an array that holds more records.
type member struct {
	gjson.Result
	column *column
	depth  int
}

func openRecords(w *walker) func(gjson.Result) error {
	j := &jsonReader{recordReader: newRecordReader(w.parser), walker: w}
	j.isJSON = true
	j.hasHeader = true
	j.root = j.addColumn("", "")
	w.atEnd = j.finish
	w.damaged = func(line string, reason error) error { // it waits its turn behind the sample
		return j.take(&record{line: w.line, text: line, instead: j.failure(reason)})
	}
	return func(root gjson.Result) error { return j.readRecord(member{Result: root, column: j.root}, nil) }
}

func (j *jsonReader) readRecord(m member, parent *record) error {
	r := &record{line: j.walker.lineAt(m.Index), parent: parent, cells: make([]cell, 0, 4)}
	nested, err := j.gather(r, m, nil)
	if err != nil {
		return err
	}
	r.hasChildren = len(nested) > 0
	if err := j.take(r); err != nil {
		return err
	}
	for _, inner := range nested {
		if err := j.readNested(inner, r); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonReader) readNested(m member, parent *record) error {
	if m.IsObject() {
		return j.readRecord(m, parent)
	}
	for _, element := range m.ForEach {
		if element.IsObject() {
			if err := j.readRecord(member{element, m.column, m.depth + 1}, parent); err != nil {
				return err
			}
		}
	}
	return nil
}

// gather gives r the values in an object or array, and appends what holds other records to nested.
func (j *jsonReader) gather(r *record, m member, nested []member) (_ []member, err error) {
	switch {
	case m.depth >= maxDepth:
		return nil, j.walker.tooDeep(m.Index)
	case m.IsArray():
		return j.gatherArray(r, m, nested, m.column.key == "range")
	}
	for key, value := range m.ForEach {
		if len(j.Options.Columns) == 0 && mayBeAddress(key.Str) && kindOf(key.Str) == address {
			const problem = "line %d: %.60q is a key, and only values can be listed"
			return nil, fmt.Errorf(problem, j.walker.lineAt(key.Index), key.Str)
		}
		inner := member{Result: value, column: m.column, depth: m.depth + 1}
		if value.Type != gjson.JSON {
			inner.column = j.child(m.column, key.Str)
			j.addValue(r, inner, false)
			continue
		}
		if nested, err = j.gatherUnder(r, key.Str, inner, nested); err != nil {
			return nil, err
		}
	}
	return nested, nil
}

// gatherUnder is gather for an object or array under a key, which is not yet part of m's column.
func (j *jsonReader) gatherUnder(r *record, key string, m member, nested []member) ([]member, error) {
	hasID := isID(key)
	if !hasID {
		m.column = j.child(m.column, key)
	}
	if !m.IsObject() {
		return j.gather(r, m, nested)
	}
	if !hasID && m.column.role == decides { // an action that is an object is a word that nobody knows
		j.addValue(r, m, false)
	}
	if hasID || j.holdsAsked(m) {
		return append(nested, m), nil
	}
	return j.gather(r, m, nested)
}

// gatherArray refuses a pair of addresses if the array may be a range.
func (j *jsonReader) gatherArray(r *record, m member, nested []member, mayBeRange bool) (_ []member, err error) {
	if m.depth >= maxDepth {
		return nil, j.walker.tooDeep(m.Index)
	}
	before, hasObjects := len(r.cells), false
	for _, element := range m.ForEach {
		switch inner := (member{element, m.column, m.depth + 1}); {
		case element.IsObject():
			hasObjects = true
		case element.IsArray():
			if nested, err = j.gatherArray(r, inner, nested, true); err != nil {
				return nil, err
			}
		case element.Type == gjson.String, len(m.column.conditions) > 0:
			j.addValue(r, inner, true)
		}
	}
	if pair := r.cells[before:]; mayBeRange && len(pair) == 2 && isAddr(pair[0].text) && isAddr(pair[1].text) {
		return nil, fmt.Errorf(`line %d: a pair of addresses could be a range or two hosts: `+
			`write "FIRST-LAST", or one flat array`, pair[0].line)
	}
	if hasObjects {
		nested = append(nested, m)
	}
	return nested, nil
}

func (j *jsonReader) addValue(r *record, m member, inArray bool) {
	text := strings.TrimSpace(m.String())
	r.cells = append(r.cells, cell{column: m.column, text: text, line: j.walker.lineAt(m.Index), inArray: inArray})
}

// isID reports whether a key is a number, a UUID or a digest, which is no part of a path.
func isID(key string) bool {
	return isDigits(key) || len(key) >= 24 && strings.Trim(key, hexDigits+"-") == ""
}

// holdsAsked reports whether Options.Columns names a key somewhere in an object.
func (j *jsonReader) holdsAsked(m member) bool {
	if len(j.Options.Columns) == 0 || m.depth >= maxDepth {
		return false
	}
	for key, value := range m.ForEach {
		c := m.column
		if value.Type != gjson.JSON || !isID(key.Str) {
			c = j.child(c, key.Str)
		}
		if c.isChosen || value.IsObject() && j.holdsAsked(member{value, c, m.depth + 1}) {
			return true
		}
	}
	return false
}

// fewChildren is how many keys of an object are searched one by one, which spares each small object a map.
const fewChildren = 8

// child returns the column of a key, in any letter case, within another.
func (j *jsonReader) child(parent *column, key string) *column {
	if parent.childByKey != nil {
		return j.childOfMany(parent, key)
	}
	for _, c := range parent.children {
		if len(c.key) == len(key) && (c.key == key || strings.EqualFold(c.key, key)) {
			return c
		}
	}
	if len(parent.children) < fewChildren {
		c := j.addChild(parent, strings.Clone(key))
		parent.children = append(parent.children, c)
		return c
	}
	parent.childByKey = map[string]*column{}
	for _, c := range parent.children {
		parent.childByKey[strings.ToLower(c.key)] = c
	}
	return j.childOfMany(parent, key)
}

func (j *jsonReader) childOfMany(parent *column, key string) *column {
	if c := parent.childByKey[key]; c != nil {
		return c
	}
	key = strings.Clone(key)
	lower := strings.ToLower(key)
	c := parent.childByKey[lower]
	if c == nil {
		c = j.addChild(parent, key)
	}
	parent.childByKey[key] = c
	parent.childByKey[lower] = c
	return c
}

func (j *jsonReader) addChild(parent *column, key string) *column {
	c := j.addColumn(strings.TrimPrefix(fmt.Sprintf("%.200s.%s", parent.title, key), "."), key)
	c.parent = parent
	c.isDeleted = parent.isDeleted || c.role == flagsDeleted
	keepsRole := c.role == flagsAllowed || c.role == flagsDeleted || c.role == holdsNothing
	if parent.role == flagsAllowed && !keepsRole {
		c.role = flagsAllowed
		c.isInAllowlist = true
	} else if parent.role == sizes && isAny(strings.ToLower(key), "len length bits") { // nftables' prefix.len
		c.role = sizes
	}
	for _, asked := range j.Options.Columns {
		if endsPath(c.title, asked) {
			j.chooseFor(asked, c)
		}
	}
	for i := range j.Where {
		if endsPath(c.title, j.Where[i].Column) {
			j.watch(c, i)
		}
	}
	return c
}

// endsPath reports whether a name is a path or its last keys, as ip is of src.ip.
func endsPath(path, name string) bool {
	start := len(path) - len(name)
	return name != "" && start >= 0 && strings.EqualFold(path[start:], name) && (start == 0 || path[start-1] == '.')
}
