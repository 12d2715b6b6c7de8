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
		rr.refuse(func() error { return errLateKey(c.title) })
	}
	rr.found[condition] = true
	rr.Where[condition].MarkFound()
}

func errLateKey(key string) error {
	return fmt.Errorf("the first records lack %.60q, and were read before a condition could pick by it", key)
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
			rr.checkDepth(r, condition, r.cells[i].column)
		}
	}
	for condition, m := range r.matches {
		if m == absent && r.parent != nil {
			r.matches[condition] = r.parent.matches[condition]
		}
	}
}

// checkDepth refuses a condition on objects that only describe an entry further out, as in
// {"ip": …, "reports": [{"category": …}]}. It would pick among the reports and list the entry anyway.
func (rr *recordReader) checkDepth(r *record, condition int, c *column) {
	for outer := r.parent; outer != nil && outer.matches[condition] == absent; outer = outer.parent {
		if rr.mayList(outer) && !r.hasChildren && !rr.mayList(r) {
			const problem = "line %d: %s is in an array of objects below the entry, so it cannot pick entries"
			rr.refuse(func() error { return fmt.Errorf(problem, r.line, c.label()) })
		}
	}
}

// mayList reports whether a record seems to have an entry of its own.
func (rr *recordReader) mayList(r *record) bool {
	if len(rr.Options.Columns) > 0 || rr.isDecided {
		return slices.ContainsFunc(r.cells, func(c cell) bool { return c.isChosen })
	}
	found := r.holds()
	return found.hasAddress || found.hasDomain && found.hasTitledCell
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

// objectFilter applies the conditions to a named format whose entries are JSON objects.
type objectFilter struct {
	*parser
	hasKey     []bool // for each condition, whether any object so far had its key
	wasIgnored []bool // and whether an object was picked only because none had
}

func (p *parser) newObjectFilter() *objectFilter {
	return &objectFilter{parser: p, hasKey: make([]bool, len(p.Where)), wasIgnored: make([]bool, len(p.Where))}
}

// findKeys lets a format that holds its objects show their keys before it picks any.
func (f *objectFilter) findKeys(o *object) {
	for i := range f.Where {
		_, hasKey, _ := f.Where[i].PicksObject(o.Result) // picks will report the error
		f.hasKey[i] = f.hasKey[i] || hasKey
	}
}

// picks reports whether an object meets every condition whose key the feed has.
func (f *objectFilter) picks(o *object) (bool, error) {
	isPicked := true
	for i := range f.Where {
		picks, hasKey, err := f.Where[i].PicksObject(o.Result)
		if err != nil {
			return false, fmt.Errorf("line %d: %w", o.line, err)
		}
		if hasKey && f.wasIgnored[i] {
			return false, errLateKey(f.Where[i].Column)
		}
		f.hasKey[i] = f.hasKey[i] || hasKey
		switch {
		case picks:
		case f.hasKey[i]:
			isPicked = false
		default:
			f.wasIgnored[i] = true
		}
	}
	if !isPicked {
		f.Unpicked++
	}
	return isPicked, nil
}
