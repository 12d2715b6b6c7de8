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
	maxValues = 256 // how many distinct values of a column are counted separately
	maxListed = 12  // how many values or columns a message lists
)

// value is one distinct text in a column, such as "allow" or "md5". A column keeps its values
// so that each is examined only once, and so that a refusal can list them with their counts.
type value struct {
	text    string
	meaning meaning   // the text read as a verdict; silent if it is none
	typeOf  entryType // the text read as a type of entry, such as "domain"
	rows    uint64    // rows with this text that were kept
	leftOut uint64    // rows that were left out because this text is their type
}

// valueOf returns the column's value for a text, which it makes if the text is new.
// Past maxValues, all texts but verdicts share c.rest, unless the column names types.
// The map is made only once a second text comes.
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

// sortedValues returns the counted values that fits accepts, with the commonest first.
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

// refuseRows returns an error that lists the column's values, and suggests a condition that
// picks the suggested values or, if negated, all the others.
func (c *column) refuseRows(problem string, negated bool, suggested []*value) *ChoiceError {
	values := listValues(c.sortedValues(anyValue), c.rest.rows)
	return &ChoiceError{
		Err:     fmt.Errorf("column %s %s; its values are %s: %w", c.label(), problem, values, ErrRows),
		Choices: []string{c.condition(negated, suggested)},
	}
}

// condition returns the text of a condition on the column, such as `status!=ok,test`.
func (c *column) condition(negated bool, values []*value) string {
	var texts []string
	for _, v := range values[:min(len(values), maxListed)] {
		texts = append(texts, v.text)
	}
	return table.FormatCondition(c.name(), negated, texts)
}

// ChoiceError refuses a table that could be read in several ways, and suggests how to choose one.
type ChoiceError struct {
	Err     error    // wraps ErrColumn or ErrRows
	Choices []string // columns, or conditions
}

func (e *ChoiceError) Error() string { return e.Err.Error() }

func (e *ChoiceError) Unwrap() error { return e.Err }
