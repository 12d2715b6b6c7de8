package feed

import (
	"strings"
	"unicode"
)

// entryType is what a cell such as "domain" says of its row.
type entryType uint8

const (
	noType       entryType = iota
	artefactType           // a file, a URL or a digest
	addressType
	domainType
	mailboxType
)

// A type is one of these words, perhaps with qualifiers: "ip-dst|port", "Domain Name", "Intel::ADDR".
// Letter case and punctuation make no difference.
const (
	typePrefix = `^(?:intel|src|dst|source|destination|sender)?`
	typeSuffix = `(?:s|es|v[46]|ip|addr|address|name|src|dst|source|destination|sender|port|range|cidr|net|network)*$`
	typeWords  = typePrefix + `(?:(ip[46]?|cidr|subnet|network|netblock|range|addr|address)|` +
		`(domain|subdomain|host|fqdn)|(e?mail))` + typeSuffix
	artefactWords = `^(file|filename|filepath|url|md5|sha\d+|hash)+s?$`
)

func typeOf(text string) entryType {
	if len(text) > 32 || text == "" || text[0] <= '9' || strings.ContainsAny(text, ".@") {
		return noType
	}
	word := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
	switch groups := pattern(typeWords).FindStringSubmatch(word); {
	case groups == nil && matches(artefactWords, word):
		return artefactType
	case groups == nil:
		return noType
	case groups[1] != "":
		return addressType
	case groups[2] != "":
		return domainType
	}
	return mailboxType
}

// showsType reports whether a cell makes its column a type column. The record must
// bear it out, since "email" beside an address is more likely what was attacked.
func (r *record) showsType(c *cell) bool {
	if c.inArray || c.role == holdsNothing || len(c.conditions) > 0 {
		return false
	}
	claimed := c.valueOf(c.text).typeOf
	if claimed <= artefactType {
		return claimed == artefactType && c.role == namesTypes
	}
	if r.hasChildren {
		return true
	}
	holds := r.holds()
	return claimed == addressType && holds.hasAddress ||
		claimed == domainType && holds.hasDomain ||
		claimed == mailboxType && holds.hasMailbox
}

func findTypeColumns(records []*record) {
	for _, r := range records {
		for i := range r.cells {
			if c := &r.cells[i]; c.typeWords < convincing && r.showsType(c) {
				c.typeWords++
			}
		}
	}
}

// findType takes the record's cell in the type column. Of several such columns,
// the one with the most type words counts.
func (r *record) findType() {
	r.typeCell = nil
	for i := range r.cells {
		if c := &r.cells[i]; c.typeWords > 0 && (r.typeCell == nil || c.typeWords > r.typeCell.typeWords) {
			r.typeCell = c
		}
	}
	if r.typeCell == nil && r.parent != nil {
		r.typeCell = r.parent.typeCell
	}
}

func (r *record) isOtherType() bool {
	return r.typeCell != nil && !r.typeCell.valueOf(r.typeCell.text).isEntryType()
}

// leaveOut counts a record of another type. It refuses to lose what looks like an
// entry under an unusual type, such as an address under "C2" or a name under "C2 domain".
func (rr *recordReader) leaveOut(r *record) {
	types := r.typeCell.column
	v := types.valueOf(r.typeCell.text)
	v.leftOut++
	if v.typeOf == artefactType || rr.refusal != nil {
		return
	}
	for i := range r.cells {
		c := &r.cells[i]
		if !c.isChosen && (rr.isDecided || c.role == holdsNothing) {
			continue
		}
		const namesDomains = `(?i)domain|host|fqdn`
		k := kindOf(c.text)
		isDomain := k == name && (v.text == "" || matches(namesDomains, v.text) || matches(namesDomains, c.key))
		if k == address || isDomain {
			rr.refuse(func() error { return types.refuseType(v) })
		}
	}
}

func (c *column) refuseType(unknown *value) error {
	known := c.sortedValues((*value).isEntryType)
	refusal := c.refuseRows("has entries under a type that is not known", false, append([]*value{unknown}, known...))
	if len(known) > 0 {
		refusal.Choices = append(refusal.Choices, c.condition(false, known))
	}
	return refusal
}

func (v *value) isEntryType() bool { return v.typeOf > artefactType }

// watchTypes refuses a type column that the sample did not show, if rows of other types have been read.
func (rr *recordReader) watchTypes(r *record) {
	if r.typeCell != nil {
		return
	}
	for i := range r.cells {
		c := &r.cells[i]
		if c.isChosen || c.last == nil || c.last.typeOf == noType || !r.showsType(c) {
			continue
		}
		c.typeWords++
		types := c.column
		if len(types.sortedValues(func(v *value) bool { return !v.isEntryType() })) > 0 {
			rr.refuse(func() error {
				suggested := types.sortedValues((*value).isEntryType)
				return types.refuseRows("turns out to hold types, after rows were read without them", false, suggested)
			})
		}
	}
}

// describeOtherTypes lists the types that were left out, with their counts.
func (rr *recordReader) describeOtherTypes() string {
	var values []*value
	for _, c := range rr.columns {
		values = append(values, c.sortedValues(func(v *value) bool { return v.leftOut > 0 })...)
	}
	return listValues(values, 0)
}
