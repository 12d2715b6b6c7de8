package feed

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// column is a table's column, or a path in JSON.
type column struct {
	title      string // "" if it has none
	key        string // the last part of a path, or the title
	place      int
	role       role
	conditions []int // those of Options.Where that name it

	// These are for JSON.
	parent        *column
	children      []*column          // while they are few
	childByKey    map[string]*column // once they are many, by each spelling and in lower case
	isDeleted     bool               // it stands under a key named "deleted"
	isInAllowlist bool               // it has its role from a key further out, so it is no true-or-false column

	values    map[string]*value // nil while last is the only one
	last      *value            // the latest that was looked up
	rest      value             // stands for those past maxValues
	typeWords int               // cells that show it to be a type column

	// What the rows that remain have in it.
	addresses, masks, names, artefacts int
	hasLengths                         bool
	hasSureNames                       bool // they stand in an array, or in rows whose type is a domain

	isChosen bool
	isEnd    bool
	end      *column // has the ends of the ranges that this one starts
}

func (rr *recordReader) addColumn(title, key string) *column {
	keyRole, isKnown := rr.roles[key]
	if !isKnown {
		keyRole = roleOf(key)
		rr.roles[key] = keyRole
	}
	c := &column{title: title, key: key, place: len(rr.columns), role: keyRole}
	rr.columns = append(rr.columns, c)
	return c
}

// name is how an option names the column.
func (c *column) name() string {
	if c.title == "" {
		return strconv.Itoa(c.place + 1)
	}
	return c.title
}

// label is the name for a message.
func (c *column) label() string {
	if c.title == "" {
		return c.name()
	}
	return fmt.Sprintf("%.60q", c.title)
}

func (rr *recordReader) filter(keeps func(*column) bool) (kept []*column) {
	for _, c := range rr.columns {
		if keeps(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (rr *recordReader) choose(c *column) {
	c.isChosen = true
	rr.first = cmp.Or(rr.first, c)
}

// named returns the columns that an option's name stands for.
func (rr *recordReader) named(name string) ([]*column, error) {
	if rr.isJSON {
		return rr.filter(func(c *column) bool { return endsPath(c.title, name) }), nil
	}
	var titles []string
	for _, c := range rr.columns {
		titles = append(titles, c.title)
	}
	place, err := table.Index(titles, name)
	if place < 0 || place >= len(titles) {
		return nil, err
	}
	return rr.columns[place : place+1], err
}

// So many cells of one sort settle what a column is, and the others need not be parsed.
const convincing = 200

// survey notes what a record has in one column.
func (r *record) survey(c *cell) {
	if c.masks == 0 && c.addresses >= convincing {
		return
	}
	length, isMask := maskLength(c.text)
	c.hasLengths = c.hasLengths || isMask || isDigits(strings.TrimPrefix(c.text, "/"))
	switch k := kindOf(c.text); {
	case isMask && length == 32: // it could as well end a range
	case isMask && length >= 8:
		c.masks++
	case k == address:
		c.addresses++
	case k == name:
		c.names++
		c.hasSureNames = c.hasSureNames || c.inArray || r.isTypedName(c)
	case k == indicator:
		c.artefacts++
	}
}

// isTypedName reports whether a name is the one that the record's type speaks of.
func (r *record) isTypedName(c *cell) bool {
	if r.typeCell == nil || r.typeCell.valueOf(r.typeCell.text).typeOf == addressType {
		return false
	}
	return c.role == holdsDomains || !r.holds().hasTitledCell
}

// isLength reports whether a column holds prefix lengths or netmasks. Not every row need fit: a
// bad length is an error in its own row, and must not turn the other networks into hosts.
func (c *column) isLength() bool {
	return (c.masks > c.addresses || c.role == sizes && c.hasLengths && c.addresses == 0) && !c.isChosen && !c.isEnd
}

func (c *column) mayHoldEntries() bool {
	return c.role != holdsNothing && c.role != flagsAllowed && !c.isLength() && !c.isEnd
}

func (c *column) holdsArtefacts() bool { return c.artefacts > 0 && c.mayHoldEntries() }

// competes reports whether a column could be the list, whatever stands beside it.
func (c *column) competes() bool {
	leadsUntitled := c.place == 0 && c.title == ""
	hasDomains := c.names > 0 && (c.role == holdsDomains || c.hasSureNames || leadsUntitled)
	return c.mayHoldEntries() && (c.addresses > 0 || hasDomains)
}

// describeChoice returns a label for each chosen column, with the one that joins it.
func (rr *recordReader) describeChoice() (labels []string) {
	lengths := map[*column]*column{} // by parent
	for _, c := range rr.filter((*column).isLength) {
		lengths[c.parent] = c
	}
	for _, c := range rr.filter(func(c *column) bool { return c.isChosen }) {
		switch length := lengths[c.parent]; {
		case rr.isJSON && c.title == "", c.isDeleted, len(labels) == maxListed:
		case c.end != nil:
			labels = append(labels, c.label()+"-"+c.end.label())
		case length != nil:
			labels = append(labels, c.label()+"/"+length.label())
		default:
			labels = append(labels, c.label())
		}
	}
	return labels
}

// asksFor reports whether Options.Columns has a name, which the feed then does not lack.
func (p *parser) asksFor(name string) bool {
	isIt := func(asked string) bool { return strings.EqualFold(asked, name) }
	p.Missing = slices.DeleteFunc(p.Missing, isIt)
	return slices.ContainsFunc(p.Options.Columns, isIt)
}
