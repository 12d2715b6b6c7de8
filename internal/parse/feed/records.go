package feed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A table's rows and the objects of JSON are both read as records, by five rules:
//
//  1. Notes mean nothing: only whole cells count.
//  2. Options.Where picks records, before any other rule (where.go).
//  3. A type column leaves out the records of other types (types.go).
//  4. Verdicts and true-or-false columns decide (verdicts.go).
//  5. One column holds the entries (choose.go).
//
// The first records wait as a sample, which shows the type column and the column
// of entries. Later ones are read as they come. One that would have changed those
// choices is refused, so no result is wrong for the order of the rows.

// The sample ends at either limit.
const (
	sampleRecords = 1000
	sampleCells   = 100_000
)

// record is a table's row, or an object of JSON.
type record struct {
	line  int64
	text  string // a row's, for messages
	cells []cell

	parent      *record // the object that holds it in an array
	hasChildren bool
	instead     func(*record) error // reads a line that is no ordinary row

	contents contents // worked out on first use

	// A record inherits these from its parent, unless its own cells say otherwise.
	matches  []match // one for each condition
	typeCell *cell
	said     meaning
	doubt    *column // has an allowing word, and is no column of verdicts
}

type cell struct {
	*column
	text    string // trimmed
	line    int64
	inArray bool
}

// under returns the record's first cell in a column, or "".
func (r *record) under(c *column) string {
	for i := range r.cells {
		if r.cells[i].column == c {
			return r.cells[i].text
		}
	}
	return ""
}

// contents says what stands anywhere in a record.
type contents struct {
	isKnown                           bool
	hasAddress, hasDomain, hasMailbox bool
	hasTitledCell                     bool // under a title such as "domain" or "indicator"
}

func (r *record) holds() contents {
	if r.contents.isKnown {
		return r.contents
	}
	found := contents{isKnown: true}
	for _, c := range r.cells {
		k, isMail := kindOf(c.text), strings.Contains(c.text, "@")
		found.hasAddress = found.hasAddress || k == address
		found.hasDomain = found.hasDomain || k == name && !isMail
		found.hasMailbox = found.hasMailbox || k == name && isMail
		found.hasTitledCell = found.hasTitledCell || c.role == holdsDomains && c.text != ""
	}
	r.contents = found
	return found
}

// recordReader applies the rules to one feed.
type recordReader struct {
	*parser
	columns   []*column
	roles     map[string]role // by key, since many paths in JSON may end in the same one
	isJSON    bool
	hasHeader bool   // or keys
	found     []bool // for each condition, whether the feed has its column

	sample    []*record
	cells     int     // in the sample
	isDecided bool    // the entries' column is known, and the sample has been read
	first     *column // the first that was chosen
	isAsked   bool    // Options.Columns chose it
	hasRows   bool    // some record was left after rules 2 and 3

	// refusal is set when a record breaks a rule. The rest of the feed is then
	// only counted, so that the message has the totals.
	refusal func() error
}

func newRecordReader(p *parser) *recordReader {
	return &recordReader{parser: p, roles: map[string]role{}, found: make([]bool, len(p.Where))}
}

// take reads a record, or keeps a copy of it in the sample.
func (rr *recordReader) take(r *record) error {
	r.contents = contents{}
	if r.instead == nil {
		rr.match(r)
		if !r.hasChildren && !rr.picks(r) {
			rr.Unpicked++
			return nil
		}
	}
	if rr.isDecided {
		return rr.read(r)
	}
	if !rr.isJSON { // a table reuses its record
		r = new(*r)
		r.cells, r.matches = slices.Clone(r.cells), slices.Clone(r.matches)
	}
	rr.sample = append(rr.sample, r)
	rr.cells += len(r.cells)
	if len(rr.sample) < sampleRecords && rr.cells < sampleCells {
		return nil
	}
	return rr.readSample(false)
}

// readSample makes the choices. If the sample has no entries, the next one will.
func (rr *recordReader) readSample(isLast bool) error {
	sample := rr.sample
	rr.sample, rr.cells = nil, 0
	picked := slices.DeleteFunc(slices.Clone(sample), func(r *record) bool { return r.instead != nil || !rr.picks(r) })
	findTypeColumns(picked)
	for _, r := range sample {
		r.findType()
	}
	remaining := slices.DeleteFunc(picked, (*record).isOtherType)
	rr.hasRows = rr.hasRows || len(remaining) > 0
	if err := rr.chooseColumns(remaining, isLast); err != nil {
		return err
	}
	rr.holds = rr.holds || rr.hasExceptionColumn()
	for _, r := range sample {
		if err := rr.read(r); err != nil {
			return err
		}
	}
	return nil
}

// finish reads what is left, and refuses a feed that the rules leave in doubt.
func (rr *recordReader) finish() error {
	if !rr.isDecided {
		if err := rr.readSample(true); err != nil {
			return err
		}
	}
	if rr.refusal != nil {
		return rr.refusal()
	}
	rr.Report.Columns = rr.describeChoice()
	rr.OtherTypes = rr.describeOtherTypes()
	if !rr.isDecided && rr.hasRows && !rr.isJSON {
		return fmt.Errorf("no column holds entries: %w", ErrColumn)
	}
	return rr.checkVerdicts()
}

// failure makes a record's instead for a line that cannot be read.
func (rr *recordReader) failure(reason error) func(*record) error {
	return func(r *record) error { return rr.judge(r.line, r.text, reason) }
}

func (rr *recordReader) refuse(refusal func() error) {
	if rr.refusal == nil {
		rr.refusal = refusal
	}
}

func (rr *recordReader) read(r *record) error {
	if r.instead != nil {
		return r.instead(r)
	}
	r.findType()
	isPicked := rr.picks(r)
	if isPicked && r.isOtherType() {
		rr.leaveOut(r)
		return nil
	}
	rr.findVerdict(r) // also for its children, which may be picked
	if !isPicked {
		return nil
	}
	rr.watchTypes(r)
	rr.watchColumns(r)
	if rr.refusal != nil {
		return nil
	}
	return rr.addEntries(r)
}

// addEntries adds what stands in the chosen columns. An object with none of them is metadata.
func (rr *recordReader) addEntries(r *record) error {
	hasEntry, hasColumn := false, false
	var previous *column
	var suffix string // that joins each cell of that column
	for i := range r.cells {
		c := &r.cells[i]
		hasColumn = hasColumn || c.isChosen
		if c.text == "" || !c.isChosen && !c.isException() {
			continue
		}
		if c.column != previous {
			previous, suffix = c.column, r.suffixOf(c.column)
		}
		hasEntry = true
		if err := rr.judge(c.line, cmp.Or(r.text, c.text), rr.addCell(r, c, suffix)); err != nil {
			return err
		}
	}
	switch {
	case !hasEntry && (hasColumn || !rr.isJSON && rr.first != nil):
		reason := fmt.Errorf("column %s is empty", rr.first.label())
		return rr.judge(r.line, cmp.Or(r.text, "{…}"), reason)
	case !hasEntry && !rr.isJSON:
		return rr.other()
	}
	return nil
}

// suffixOf returns what a second column adds to an entry: the end of a range, or a prefix length.
func (r *record) suffixOf(c *column) string {
	if c.end != nil {
		return "-" + r.under(c.end)
	}
	for i := range r.cells {
		if other := &r.cells[i]; other.isLength() && other.parent == c.parent && other.text != "" {
			return "/" + strings.TrimPrefix(other.text, "/")
		}
	}
	return ""
}

func (rr *recordReader) addCell(r *record, c *cell, suffix string) error {
	if r.said == withdraws || c.isDeleted {
		return rr.other()
	}
	if doubt := r.doubt; doubt != nil && !rr.Allow {
		rr.refuse(doubt.refuseAllowingWords)
		return nil
	}
	v := verdict{allows: r.said == permits || c.role == flagsAllowed}
	var err error
	switch {
	case c.end != nil, suffix != "" && isAddr(c.text):
		err = rr.add(v, c.text+suffix)
	case r.typeCell != nil && strings.Contains(r.typeCell.text, "|"): // MISP's ip-dst|port and domain|ip
		err = rr.add(v, slices.DeleteFunc(strings.Split(c.text, "|"), isDigits)...)
	default:
		err = rr.add(v, c.text)
	}
	if err != nil && c.title != "" {
		return fmt.Errorf("column %s: %w", c.label(), err)
	}
	return err
}
