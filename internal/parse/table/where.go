package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// Condition picks the rows whose cell in one column is one of some values, or is
// none of them. It also records what the inputs had, for [CheckConditions].
// Copies share that record, and any goroutine may use them.
type Condition struct {
	Column  string // a name, a number from 1, or a path in JSON
	Negated bool

	values    []string                // as they were given
	seen      map[string]*atomic.Bool // by folded value
	hasColumn *atomic.Bool
}

// UnmarshalText reads COLUMN=A,B or COLUMN!=A,B. The values are a row of CSV,
// so one that holds a comma goes in double quotes.
func (c *Condition) UnmarshalText(text []byte) error {
	column, list, found := strings.Cut(string(text), "=")
	column, negated := strings.CutSuffix(column, "!")
	column = strings.TrimSpace(column)
	if !found || column == "" {
		return fmt.Errorf("%w: %.80q is not COLUMN=A,B or COLUMN!=A,B", ErrCondition, text)
	}
	if _, err := Index(nil, column); err != nil {
		return fmt.Errorf("%w: %w", ErrCondition, err)
	}
	values := []string{""}
	if strings.TrimSpace(list) != "" {
		reader := csv.NewReader(strings.NewReader(strings.TrimSpace(list)))
		reader.TrimLeadingSpace = true
		rows, err := reader.ReadAll()
		if err != nil {
			return fmt.Errorf("%w: the values in %.80q are not a row of CSV: %w", ErrCondition, text, err)
		}
		values = slices.Concat(rows...)
	}
	*c = Condition{Column: column, Negated: negated, values: values}
	c.seen, c.hasColumn = map[string]*atomic.Bool{}, new(atomic.Bool)
	for _, value := range values {
		c.seen[string(appendFolded(nil, value))] = new(atomic.Bool)
	}
	return nil
}

// FormatCondition is the reverse of UnmarshalText.
func FormatCondition(column string, negated bool, values []string) string {
	var text strings.Builder
	text.WriteString(column)
	if negated {
		text.WriteByte('!')
	}
	text.WriteByte('=')
	_ = csv.NewWriter(&text).WriteAll([][]string{values}) // a Builder cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

// MarkFound records that an input has the column.
func (c *Condition) MarkFound() { mark(c.hasColumn) }

// Has reports whether a cell is one of the values, whatever its letter case and the space around it.
func (c *Condition) Has(cell string) bool {
	var buffer [64]byte
	seen := c.seen[string(appendFolded(buffer[:0], cell))]
	if seen != nil {
		mark(seen)
	}
	return seen != nil
}

// Picks reports whether a row with this cell meets the condition.
func (c *Condition) Picks(cell string) bool { return c.Has(cell) != c.Negated }

// mark writes only once, so that cores do not fight over the flag.
func mark(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

func appendFolded(folded []byte, text string) []byte {
	text = strings.TrimSpace(text)
	for i := range len(text) {
		c := text[i]
		if c >= utf8.RuneSelf {
			return append(folded, strings.ToLower(text[i:])...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		folded = append(folded, c)
	}
	return folded
}

// ErrCondition is the error for a condition that is malformed, or seems to be mistyped.
var ErrCondition = errors.New("bad condition")

// CheckConditions reports a column that no input had, or a value that no row had.
// Call it after the last input. Conditions on the same column are judged together.
func CheckConditions(conditions []Condition) error {
	type value struct{ column, folded string }
	hasColumn, hasValue := map[string]bool{}, map[value]bool{}
	for _, c := range conditions {
		column := strings.ToLower(c.Column)
		hasColumn[column] = hasColumn[column] || c.hasColumn.Load()
		for folded, seen := range c.seen {
			hasValue[value{column, folded}] = hasValue[value{column, folded}] || seen.Load()
		}
	}
	for _, c := range conditions {
		column := strings.ToLower(c.Column)
		if !hasColumn[column] {
			return fmt.Errorf("%w: no input has the column %.60q", ErrCondition, c.Column)
		}
		for _, text := range c.values {
			if !hasValue[value{column, string(appendFolded(nil, text))}] {
				return fmt.Errorf("%w: no row has %.60q in the column %.60q", ErrCondition, text, c.Column)
			}
		}
	}
	return nil
}
