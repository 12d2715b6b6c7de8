package feed

import (
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// match is what a record has in a condition's column.
type match uint8

const (
	absent match = iota
	otherValue
	givenValue
)

// watch makes a column the one that a condition looks at.
func (rr *recordReader) watch(c *column, condition int) {
	c.conditions = append(c.conditions, condition)
	if !rr.found[condition] && rr.Entries+uint64(len(rr.rules)) > 0 && !rr.Where[condition].Picks("") {
		rr.refuse(func() error {
			return fmt.Errorf("the first records lack %s, and were read before a condition could pick by it", c.label())
		})
	}
	rr.found[condition] = true
	rr.Where[condition].MarkFound()
}

// match compares a record's cells with the conditions. Of an array, any element may match.
func (rr *recordReader) match(r *record) {
	if len(rr.Where) == 0 {
		return
	}
	r.matches = slices.Grow(r.matches[:0], len(rr.Where))[:len(rr.Where)]
	clear(r.matches)
	for i := range r.cells {
		for _, condition := range r.cells[i].conditions {
			if rr.Where[condition].Has(r.cells[i].text) {
				r.matches[condition] = givenValue
			} else {
				r.matches[condition] = max(r.matches[condition], otherValue)
			}
		}
	}
	for condition, m := range r.matches {
		if m == absent && r.parent != nil {
			r.matches[condition] = r.parent.matches[condition]
		}
	}
}

// picks reports whether a record meets every condition whose column the feed has.
// A missing cell counts as an empty one.
func (rr *recordReader) picks(r *record) bool {
	for i, m := range r.matches {
		condition := &rr.Where[i]
		if rr.found[i] && (m == givenValue || m == absent && condition.Has("")) == condition.Negated {
			return false
		}
	}
	return true
}

// rowFilter applies the conditions to a named format whose lines have fixed columns.
type rowFilter struct {
	*parser
	places []int // of each condition's column, or -1
}

func (p *parser) newRowFilter(names []string) rowFilter {
	f := rowFilter{parser: p}
	for i := range p.Where {
		place, _ := table.Index(names, p.Where[i].Column)
		if place >= len(names) {
			place = -1
		} else if place >= 0 {
			p.Where[i].MarkFound()
		}
		f.places = append(f.places, place)
	}
	return f
}

// picks tries every condition, so that each records the values that it sees.
func (f rowFilter) picks(cells []string) bool {
	isPicked := true
	for i, place := range f.places {
		if place >= 0 && !f.Where[i].Picks(at(cells, place)) {
			isPicked = false
		}
	}
	if !isPicked {
		f.Unpicked++
	}
	return isPicked
}
