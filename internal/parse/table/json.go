package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// maxKeyless records without the key draw a warning, since a stream may never end.
const maxKeyless = 100

// isRecord reports whether a line was meant for a JSON object, valid or not, or is an array of values.
func isRecord(line []byte) bool {
	rest, opens := bytes.CutPrefix(lines.Trim(line), []byte("{"))
	isObject := opens && bytes.IndexAny(bytes.TrimSpace(rest), `"}`) == 0
	return isObject || bytes.HasPrefix(rest, []byte(`["`)) && json.Valid(rest)
}

func (c *Column) readJSON(chunk *lines.Chunk, isLast bool, visit func(*Row) error) error {
	if isLast && len(chunk.Data) == 0 && len(c.unseen) > 0 {
		return chunk.At(0, fmt.Errorf("no record has the key %q", c.unseen[0]))
	}
	if isLast && len(chunk.Data) == 0 {
		return chunk.At(0, c.filter.checkKeys())
	}
	row := new(Row)
	for number, line := range chunk.RawLines() {
		*row = Row{Line: number, Raw: line, Kind: Comment, Picked: row.Picked[:0]}
		if text := lines.Trim(line); len(text) > 0 && !IsComment(text) {
			if err := c.pickJSON(row, text); err != nil {
				return chunk.At(number, err)
			}
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) pickJSON(row *Row, text []byte) error {
	if text[0] != '{' || !json.Valid(text) {
		return fmt.Errorf("%.80q is not a JSON object", text)
	}
	row.Kind = Data
	record, wasSettled := gjson.ParseBytes(text), c.Settled()
	isPicked, err := c.filter.picksRecord(record)
	if err != nil {
		return err
	}
	for _, key := range c.Columns {
		value, err := member(record, key)
		if err != nil {
			return err
		}
		if value.Type == gjson.JSON && isPicked {
			return fmt.Errorf("the key %q holds %.40s, which is not one value", key, value.Raw)
		}
		if isPicked {
			row.Picked = append(row.Picked, cellOf(value, text))
		}
		if value.Exists() && slices.Contains(c.unseen, key) {
			c.unseen = slices.DeleteFunc(slices.Clone(c.unseen), func(other string) bool { return other == key })
		}
	}
	if !wasSettled {
		c.countRecord()
	}
	return nil
}

// cellOf returns the text of a value in a record. A missing value has none, like null.
func cellOf(value gjson.Result, record []byte) []byte {
	written := record[value.Index:][:len(value.Raw)]
	switch {
	case value.Type == gjson.Null:
		return nil
	case value.Type != gjson.String:
		return written
	// Half a surrogate pair decodes to U+FFFD, which would make one key of many.
	case len(value.Str) == len(value.Raw)-2, hasLoneSurrogate(value):
		return written[1 : len(written)-1]
	}
	return []byte(value.Str)
}

func hasLoneSurrogate(value gjson.Result) bool {
	written := strings.Count(value.Raw, "\ufffd") + strings.Count(strings.ToLower(value.Raw), `\ufffd`)
	return strings.Count(value.Str, "\ufffd") > written
}

// countRecord says when every key has been seen, or when one is long in coming.
func (c *Column) countRecord() {
	c.records++
	switch {
	case c.Say == nil:
	case len(c.unseen) == 0:
		c.Say("each line is a record of JSON")
	case c.records == maxKeyless:
		c.Say(fmt.Sprintf("none of the first %d records has the key %q", c.records, c.unseen[0]))
	}
}

// member returns what an object has under a key, or failing that under the key
// in any letter case, or under a path such as user.email.
func member(object gjson.Result, key string) (value gjson.Result, err error) {
	var exact gjson.Result
	for name, inner := range object.ForEach {
		switch n := len(name.Str); {
		case name.Str == key:
			exact = inner
		case strings.EqualFold(name.Str, key) && value.Exists():
			err = fmt.Errorf("several keys are named %q; give its exact spelling", key)
		case strings.EqualFold(name.Str, key):
			value = inner
		case n < len(key) && key[n] == '.' && strings.EqualFold(name.Str, key[:n]):
			if inner.IsObject() && !value.Exists() {
				value, err = member(inner, key[n+1:])
			}
		}
	}
	if exact.Exists() {
		return exact, nil
	}
	return value, err
}
