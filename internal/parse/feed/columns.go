package feed

import (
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

	parent    *column // in JSON
	children  map[string]*column
	isDeleted bool // it stands under a key named "deleted"

	values    map[string]*value
	last      *value // the latest that was looked up
	rest      value  // stands for those past maxValues
	typeWords int    // cells that show it to be a type column

	// What the rows that remain have in it.
	addresses, masks, names, artefacts int
	hasLengths                         bool
	hasSureNames                       bool // they stand in an array, or in rows whose type is a domain

	isChosen bool
	isEnd    bool
	end      *column // has the ends of the ranges that this one starts
}

func (rr *recordReader) addColumn(title, key string) *column {
	c := &column{title: title, key: key, place: len(rr.columns), role: roleOf(key), values: map[string]*value{}}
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

func (rr *recordReader) chosen() []*column {
	return rr.filter(func(c *column) bool { return c.isChosen })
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

// survey notes what a record has in one column.
func (r *record) survey(c *cell) {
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
	isTitled := func(other cell) bool { return other.role == holdsDomains && other.text != "" }
	return c.role == holdsDomains || !slices.ContainsFunc(r.cells, isTitled)
}

// isLength reports whether a column holds prefix lengths or netmasks. Not every row need fit: a
// bad length is an error in its own row, and must not turn the other networks into hosts.
func (c *column) isLength() bool {
	return (c.masks > c.addresses || c.role == sizes && c.hasLengths && c.addresses == 0) && !c.isChosen && !c.isEnd
}

func (c *column) mayHoldEntries() bool {
	return c.role != holdsNothing && c.role != flagsAllowed && !c.isLength() && !c.isEnd
}

// competes reports whether a column could be the list, whatever stands beside it.
func (c *column) competes() bool {
	leadsUntitled := c.place == 0 && c.title == ""
	hasDomains := c.names > 0 && (c.role == holdsDomains || c.hasSureNames || leadsUntitled)
	return c.mayHoldEntries() && (c.addresses > 0 || hasDomains)
}

// candidates returns the columns that could be the list. Other names count only where there
// are no surer entries, whose owners they may be, and no URLs or digests, whose files they may be.
func (rr *recordReader) candidates() []*column {
	hasCompany := slices.ContainsFunc(rr.columns, func(c *column) bool {
		return c.mayHoldEntries() && (c.addresses > 0 || c.role == holdsDomains && c.hasSureNames)
	})
	hasArtefacts := slices.ContainsFunc(rr.columns, func(c *column) bool { return c.artefacts > 0 })
	return rr.filter(func(c *column) bool {
		hasNames := c.names > 0 && c.mayHoldEntries() && !hasCompany && (!hasArtefacts || c.role == holdsMail)
		return hasNames || c.competes()
	})
}

// chooseColumns takes the columns that were asked for, or else the one that holds entries.
func (rr *recordReader) chooseColumns(remaining []*record, isLast bool) error {
	for _, r := range remaining {
		for i := range r.cells {
			r.survey(&r.cells[i])
		}
	}
	if err := rr.chooseAsked(); err != nil {
		return err
	}
	hasBareEntries := len(rr.columns) > 0 && rr.columns[0].title == "" && rr.columns[0].competes()
	if !rr.isAsked && (len(rr.Options.Columns) == 0 || !rr.isJSON || hasBareEntries) {
		if err := rr.chooseOne(remaining, isLast); err != nil {
			return err
		}
	}
	rr.isDecided = slices.ContainsFunc(rr.columns, func(c *column) bool {
		return c.isChosen || c.role == flagsAllowed && c.addresses+c.names > 0
	})
	return nil
}

func (rr *recordReader) chooseAsked() error {
	for _, asked := range rr.Options.Columns {
		firsts, err := rr.named(asked)
		if err != nil {
			return err
		}
		for _, c := range firsts {
			rr.chooseFor(asked, c)
		}
		for i := range asked { // a name may have a dash of its own
			if len(firsts) == 0 && asked[i] == '-' {
				rr.chooseRange(asked, i)
			}
		}
	}
	return nil
}

// chooseFor takes a column that an option names. Only its full path reaches one under "deleted".
func (rr *recordReader) chooseFor(asked string, c *column) {
	c.isChosen, rr.isAsked = rr.asksFor(asked), true
	c.isDeleted = c.isDeleted && !strings.EqualFold(asked, c.title)
}

func (rr *recordReader) chooseRange(asked string, dash int) {
	firsts, _ := rr.named(asked[:dash])
	ends, _ := rr.named(asked[dash+1:])
	endUnder := map[*column]*column{}
	for _, end := range ends {
		endUnder[end.parent] = end
	}
	for _, first := range firsts {
		if end := endUnder[first.parent]; end != nil || len(ends) == 1 {
			if end == nil {
				end = ends[0]
			}
			rr.chooseFor(asked, first)
			first.end, end.isEnd = end, true
		}
	}
}

func (rr *recordReader) chooseOne(remaining []*record, isLast bool) error {
	found := rr.candidates()
	if len(found) == 0 && isLast { // a column of URLs or digests, whose first row will say what is wrong
		found = rr.filter(func(c *column) bool { return c.artefacts > 0 && c.mayHoldEntries() })
		found = found[:min(len(found), 1)]
	}
	if len(found) == 0 {
		return nil
	}
	a, b := found[0], found[len(found)-1]
	next := rr.columns[min(a.place+1, len(rr.columns)-1)]
	hasHosts := func(c *column) bool {
		first := slices.IndexFunc(remaining, func(r *record) bool { return r.under(c) != "" })
		return first >= 0 && isAddr(remaining[first].under(c))
	}
	isPair := len(found) == 2 && hasHosts(a) && hasHosts(b)
	switch {
	case isPair && (areRangeTitles(a.key, b.key) || !rr.hasHeader && areBlocks(remaining, a, b)):
		a.end, b.isEnd, found = b, true, found[:1]
	case isPair && areRangeTitles(b.key, a.key):
		b.end, a.isEnd, found = a, true, found[1:]
	case slices.ContainsFunc(found[1:], func(c *column) bool { return !areTwins(a.title, c.title) }):
		return refuseColumns(found, isPair, !isLast)
	case a.addresses == 0 && slices.ContainsFunc(rr.columns[:min(a.place, 2)], isASNumber):
		reason := fmt.Errorf("this may be a list of AS numbers, with their owners under %s: %w", a.label(), ErrColumn)
		return &ChoiceError{Err: reason, Choices: []string{a.name()}}
	case hasHosts(a) && mayBeBlockSize(a.key, next.key) && !next.isLength():
		return fmt.Errorf(`column %s could be the size of each block or a note; `+
			`title it "prefix" if it holds prefix lengths, or "note"`, next.label())
	}
	for _, c := range found {
		c.isChosen = true
	}
	return nil
}

func isASNumber(c *column) bool { return strings.EqualFold(c.key, "asn") }

func refuseColumns(found []*column, mayBeRange, isPartial bool) error {
	var labels, counts, choices []string
	for _, c := range found[:min(len(found), maxListed)] {
		labels = append(labels, c.label())
		counts = append(counts, strconv.Itoa(c.addresses+c.names))
		choices = append(choices, c.name())
	}
	problem := fmt.Sprintf("columns %s could each be the list, with %s entries",
		strings.Join(labels, " and "), strings.Join(counts, " and "))
	if isPartial {
		problem += " in the first rows"
	}
	key := found[0].key
	if key != "" && !slices.ContainsFunc(found, func(c *column) bool { return c.key != key || c.isDeleted }) {
		choices = append(choices, key) // it takes the key under every parent
	} else if mayBeRange && !found[0].isDeleted && !found[1].isDeleted {
		problem += ", or be the ends of ranges"
		choices = append(choices, choices[0]+"-"+choices[1])
	}
	return &ChoiceError{Err: fmt.Errorf("%s: %w", problem, ErrColumn), Choices: choices}
}

// watchColumns refuses a record that has an entry in a second column, which would be lost.
func (rr *recordReader) watchColumns(r *record) {
	for i := range r.cells {
		c := &r.cells[i]
		if c.isChosen || c.isEnd || c.role == holdsNothing {
			continue
		}
		isLoneMailbox := c.role == holdsMail && !r.hasChildren && !r.hasChosenEntry()
		mayCompete := c.role == holdsDomains || c.inArray || r.typeCell != nil || isLoneMailbox || mayBeAddress(c.text)
		if c.role != sizes && (rr.isAsked || !mayCompete) {
			continue
		}
		r.survey(c)
		c.hasSureNames = c.hasSureNames || isLoneMailbox && kindOf(c.text) == name
		if rr.isAsked || !rr.isDecided || rr.refusal != nil || !c.competes() {
			continue
		}
		chosen := rr.chosen()
		if len(chosen) == 0 || areTwins(chosen[0].title, c.title) {
			c.isChosen = true
			continue
		}
		reason := fmt.Errorf("line %d: %.60q is under %s and the list is under %s: %w",
			c.line, c.text, c.label(), chosen[0].label(), ErrColumn)
		choices := []string{chosen[0].name(), c.name()}
		rr.refuse(func() error { return &ChoiceError{Err: reason, Choices: choices} })
	}
}

// mayBeAddress is a quick test that spares most cells the parser.
func mayBeAddress(text string) bool {
	dots, colons := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '.':
			dots++
		case ':':
			colons++
		}
	}
	return dots >= 3 || colons >= 7 || colons >= 2 && strings.Contains(text, "::")
}

// areBlocks reports whether two columns are plainly the ends of ranges: most rows
// run from a round address up to just below another, as allocations do. The ends
// of connections would do so in one row of 128.
func areBlocks(records []*record, a, b *column) bool {
	blocks := 0
	for _, r := range records {
		e, err := parseRange(r.under(a), r.under(b))
		if err == nil && e.first.As16()[15]&7 == 0 && e.last.As16()[15]&7 == 7 {
			blocks++
		}
	}
	return 2*blocks > len(records)
}

// areTwins reports whether two names are for the IPv4 and the IPv6 half of one list.
func areTwins(a, b string) bool {
	family := func(name string) string {
		return pattern(`ip|inet|v?[46]|[^\pL\d]`).ReplaceAllString(strings.ToLower(name), "")
	}
	return strings.ContainsAny(a+b, "46") && family(a) == family(b)
}

// describeChoice returns a label for each chosen column, with the one that joins it.
func (rr *recordReader) describeChoice() (labels []string) {
	lengths := map[*column]*column{} // by parent
	for _, c := range rr.filter((*column).isLength) {
		lengths[c.parent] = c
	}
	for _, c := range rr.chosen() {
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
