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

// picksRecord is picksRow for JSON. Of an array, any element may match.
func (f *rowFilter) picksRecord(record gjson.Result) (bool, error) {
	isPicked := true
	for i := range f.conditions {
		condition := &f.conditions[i]
		value, err := member(record, condition.Column)
		if err != nil {
			return false, err
		}
		if value.Exists() {
			mark(&f.hasKey[i])
			condition.MarkFound()
		}
		hasValue := false
		if value.IsArray() {
			for _, element := range value.ForEach {
				hasValue = condition.Has(element.String()) || hasValue
			}
		} else {
			hasValue = condition.Has(value.String())
		}
		isPicked = isPicked && hasValue != condition.Negated
	}
	return isPicked, nil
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
