package table

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/gjson"
)

// rowFilter applies a Column's conditions to one input.
type rowFilter struct {
	conditions []Condition
	places     []int         // of each condition's column in a table, or -1 if it has none
	hasKey     []atomic.Bool // whether any record of JSON had each condition's key
}

func newRowFilter(conditions []Condition) rowFilter {
	return rowFilter{conditions: conditions, hasKey: make([]atomic.Bool, len(conditions))}
}

// names returns the columns that only a header can locate.
func (f *rowFilter) names() (names []string) {
	for _, condition := range f.conditions {
		if place, _ := Index(nil, condition.Column); place < 0 {
			names = append(names, condition.Column)
		}
	}
	return names
}

// locate finds the conditions' columns in a table.
func (f *rowFilter) locate(t *Table) error {
	f.places = nil
	for i := range f.conditions {
		place, err := Index(t.Names, f.conditions[i].Column)
		if err != nil {
			return err
		}
		if place >= max(t.Width, len(t.Names)) {
			place = -1
		}
		if place >= 0 {
			f.conditions[i].MarkFound()
		}
		f.places = append(f.places, place)
	}
	return nil
}

// picksRow tries every condition, so that each records the values that it sees.
// A missing cell counts as an empty one.
func (f *rowFilter) picksRow(cells [][]byte) bool {
	isPicked := true
	for i, place := range f.places {
		var cell []byte
		if place >= 0 && place < len(cells) {
			cell = cells[place]
		}
		if place >= 0 && !f.conditions[i].Picks(unsafe.String(unsafe.SliceData(cell), len(cell))) {
			isPicked = false
		}
	}
	return isPicked
}

// picksRecord is picksRow for JSON.
func (f *rowFilter) picksRecord(record gjson.Result) (bool, error) {
	isPicked := true
	for i := range f.conditions {
		picks, hasKey, err := f.conditions[i].PicksObject(record)
		if err != nil {
			return false, err
		}
		if hasKey {
			mark(&f.hasKey[i])
		}
		isPicked = isPicked && picks
	}
	return isPicked, nil
}

// PicksObject reports whether a JSON object meets the condition, and whether it has the key.
// Of an array, any element may match. A missing key or an empty array counts as an empty cell.
func (c *Condition) PicksObject(object gjson.Result) (picks, hasKey bool, err error) {
	value, err := member(object, c.Column)
	if err != nil {
		return false, false, err
	}
	if value.Exists() {
		c.MarkFound()
	}
	if !value.IsArray() {
		return c.Picks(value.String()), value.Exists(), nil
	}
	elements := value.Array()
	hasValue := len(elements) == 0 && c.Has("")
	for _, element := range elements {
		hasValue = c.Has(element.String()) || hasValue
	}
	return hasValue != c.Negated, true, nil
}

// checkKeys refuses JSON Lines whose records were all left out for lack of a key.
// A table would have ignored the condition, but a stream shows the lack too late.
func (f *rowFilter) checkKeys() error {
	for i := range f.conditions {
		if !f.hasKey[i].Load() && !f.conditions[i].Picks("") {
			return fmt.Errorf("no record has the key %q", f.conditions[i].Column)
		}
	}
	return nil
}
