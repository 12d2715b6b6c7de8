package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/internal/parse/table"
)

const (
	maxValues = 256 // that a column counts one by one
	maxListed = 12  // values or columns in a message
)

// value is one text that a column holds, with what it means and how often it came.
type value struct {
	text    string
	meaning meaning
	typeOf  entryType
	rows    uint64 // that remained
	leftOut uint64 // rows that it left out as their type
}

// valueOf looks a text up, so that each is examined once. A column of very many
// values is no type column, and only its verdicts are still told apart.
func (c *column) valueOf(text string) *value {
	if c.last != nil && c.last.text == text {
		return c.last
	}
	if len(c.values) >= maxValues && c.typeWords == 0 && meaningOf(text) == silent {
		return &c.rest
	}
	if c.last == nil {
		c.last = newValue(text)
		return c.last
	}
	if c.values == nil {
		c.values = map[string]*value{c.last.text: c.last}
	}
	c.last = c.values[text]
	if c.last == nil {
		c.last = newValue(text)
		c.values[c.last.text] = c.last
	}
	return c.last
}

func newValue(text string) *value {
	return &value{text: strings.Clone(text), meaning: meaningOf(text), typeOf: typeOf(text)}
}

func (v *value) count() uint64 { return v.rows + v.leftOut }

// sortedValues returns the values that fit, with the commonest first.
func (c *column) sortedValues(fits func(*value) bool) []*value {
	var values []*value
	if c.values != nil {
		values = slices.Collect(maps.Values(c.values))
	} else if c.last != nil {
		values = []*value{c.last}
	}
	values = slices.DeleteFunc(values, func(v *value) bool { return v.count() == 0 || !fits(v) })
	slices.SortFunc(values, func(a, b *value) int {
		return cmp.Or(cmp.Compare(b.count(), a.count()), strings.Compare(a.text, b.text))
	})
	return values
}

func anyValue(*value) bool { return true }

// listValues writes `"a" (2), "b" (1)`. Others is a count of rows with yet other values.
func listValues(values []*value, others uint64) string {
	var parts []string
	for _, v := range values {
		if len(parts) < maxListed {
			parts = append(parts, fmt.Sprintf("%.40q (%d)", v.text, v.count()))
		} else {
			others += v.count()
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("others (%d)", others))
	}
	return strings.Join(parts, ", ")
}

// refuseRows lists a column's values, and suggests a condition on some of them.
func (c *column) refuseRows(problem string, negated bool, suggested []*value) *ChoiceError {
	values := listValues(c.sortedValues(anyValue), c.rest.rows)
	return &ChoiceError{
		Err:     fmt.Errorf("column %s %s; its values are %s: %w", c.label(), problem, values, ErrRows),
		Choices: []string{c.condition(negated, suggested)},
	}
}

func (c *column) condition(negated bool, values []*value) string {
	var texts []string
	for _, v := range values[:min(len(values), maxListed)] {
		texts = append(texts, v.text)
	}
	return table.FormatCondition(c.name(), negated, texts)
}

// ChoiceError is a refusal that knows some options which would settle it.
type ChoiceError struct {
	Err     error    // wraps ErrColumn or ErrRows
	Choices []string // columns, or conditions
}

func (e *ChoiceError) Error() string { return e.Err.Error() }

func (e *ChoiceError) Unwrap() error { return e.Err }
