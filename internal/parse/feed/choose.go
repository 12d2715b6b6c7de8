package feed

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// candidates returns the columns that could be the list. Other names count only where there
// are no surer entries, whose owners they may be, and no URLs or digests, whose files they may be.
func (rr *recordReader) candidates() []*column {
	hasCompany := slices.ContainsFunc(rr.columns, func(c *column) bool {
		return c.mayHoldEntries() && (c.addresses > 0 || c.role == holdsDomains && c.hasSureNames)
	})
	hasArtefacts := slices.ContainsFunc(rr.columns, (*column).holdsArtefacts)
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
	rr.isAsked = rr.asksFor(asked)
	rr.choose(c)
	c.isDeleted = c.isDeleted && !strings.EqualFold(asked, c.title)
}

// chooseRange tries an option such as "from-to" as two names around the dash at that offset.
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
			first.endRangesAt(end)
		}
	}
}

// chooseOne applies rule 5. Two candidates are one list only as a range's ends, or as its IPv4 and IPv6 halves.
func (rr *recordReader) chooseOne(remaining []*record, isLast bool) error {
	found := rr.candidates()
	if len(found) == 0 && isLast { // a column of URLs or digests, whose first row will say what is wrong
		found = rr.filter((*column).holdsArtefacts)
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
		a.endRangesAt(b)
		found = found[:1]
	case isPair && areRangeTitles(b.key, a.key):
		b.endRangesAt(a)
		found = found[1:]
	case slices.ContainsFunc(found[1:], func(c *column) bool { return !areTwins(a.title, c.title) }):
		return refuseColumns(found, remaining, isPair, !isLast)
	case a.addresses == 0 && slices.ContainsFunc(rr.columns[:min(a.place, 2)], isASNumber):
		reason := fmt.Errorf("this may be a list of AS numbers, with their owners under %s: %w", a.label(), ErrColumn)
		return &ChoiceError{Err: reason, Choices: []string{a.name()}}
	case hasHosts(a) && mayBeBlockSize(a.key, next.key) && !next.isLength():
		return fmt.Errorf(`column %s could be the size of each block or a note; `+
			`title it "prefix" if it holds prefix lengths, or "note"`, next.label())
	}
	for _, c := range found {
		rr.choose(c)
	}
	return nil
}

func (c *column) endRangesAt(end *column) {
	c.end = end
	end.isEnd = true
}

func isASNumber(c *column) bool { return strings.EqualFold(c.key, "asn") }

func refuseColumns(found []*column, sample []*record, mayBeRange, isPartial bool) error {
	entries := map[*column]int{}
	for _, r := range sample {
		for _, c := range r.cells {
			if kindOf(c.text) >= name {
				entries[c.column]++
			}
		}
	}
	var labels, counts, choices []string
	for _, c := range found[:min(len(found), maxListed)] {
		labels = append(labels, c.label())
		counts = append(counts, strconv.Itoa(entries[c]))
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
	isListed := r.hasChildren || slices.ContainsFunc(r.cells, func(c cell) bool { return c.isChosen && c.text != "" })
	for i := range r.cells {
		c := &r.cells[i]
		if c.isChosen || c.isEnd || c.role == holdsNothing {
			continue
		}
		isLoneMailbox := c.role == holdsMail && !isListed
		mayCompete := c.role == holdsDomains || c.inArray || r.typeCell != nil || isLoneMailbox || mayBeAddress(c.text)
		if c.role != sizes && (rr.isAsked || !mayCompete) {
			continue
		}
		r.survey(c)
		c.hasSureNames = c.hasSureNames || isLoneMailbox && kindOf(c.text) == name
		if rr.isAsked || !rr.isDecided || rr.refusal != nil || !c.competes() {
			continue
		}
		if rr.first == nil || areTwins(rr.first.title, c.title) {
			rr.choose(c.column)
			continue
		}
		reason := fmt.Errorf("line %d: %.60q is under %s and the list is under %s: %w",
			c.line, c.text, c.label(), rr.first.label(), ErrColumn)
		choices := []string{rr.first.name(), c.name()}
		rr.refuse(func() error { return &ChoiceError{Err: reason, Choices: choices} })
	}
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
