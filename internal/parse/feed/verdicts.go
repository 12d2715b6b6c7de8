package feed

import (
	"slices"
	"strings"
)

// meaning is what a cell says of an entry.
type meaning uint8

const (
	silent meaning = iota
	forbids
	permits
	withdraws
)

// meaningOf reads a whole cell as a verdict, in any letter case.
func meaningOf(text string) meaning {
	var lower [len("whitelisted")]byte
	if len(text) > len(lower) || text == "" || text[0] < 'A' {
		return silent
	}
	for i := range len(text) {
		lower[i] = text[i] | 0x20
	}
	switch string(lower[:len(text)]) {
	case "allow", "allowed", "permit", "permitted", "accept", "accepted", "pass", "passed",
		"whitelist", "whitelisted", "allowlist", "allowlisted", "benign", "legitimate",
		"noop": // in Mastodon's exports
		return permits
	case "block", "blocked", "deny", "denied", "drop", "dropped", "reject", "rejected",
		"blacklist", "blacklisted", "blocklist", "blocklisted":
		return forbids
	}
	return silent
}

func isAllowWord(text string) bool { return meaningOf(text) == permits }

func isYes(text string) bool { return isAny(strings.ToLower(text), "true t yes y 1") }

func isNo(text string) bool { return isAny(strings.ToLower(text), "false f no n 0") }

// findVerdict works out what a record says of its entries, and counts its values.
func (rr *recordReader) findVerdict(r *record) {
	r.said, r.doubt = silent, nil
	for i := range r.cells {
		c := &r.cells[i]
		if c.isChosen || c.text == "" || len(c.conditions) > 0 {
			continue
		}
		v := c.valueOf(c.text)
		v.rows++
		switch {
		case c.role == decides:
			r.said = max(r.said, v.meaning)
		case c.role == flagsAllowed && !c.isInAllowlist && isYes(c.text):
			r.said = max(r.said, permits)
		case c.role == flagsBlocked && isNo(c.text), c.role == flagsDeleted && isYes(c.text):
			r.said = withdraws
		case v.meaning == permits:
			r.doubt = c.column
		}
	}
	if parent := r.parent; parent != nil {
		if r.said == silent && r.doubt == nil {
			r.doubt = parent.doubt
		}
		if r.said == silent || parent.said == withdraws {
			r.said = parent.said
		}
	}
}

// isException reports whether a cell is an entry under a title such as "whitelist".
func (c *cell) isException() bool { return c.role == flagsAllowed && kindOf(c.text) >= name }

func (rr *recordReader) hasExceptionColumn() bool {
	return slices.ContainsFunc(rr.columns, func(c *column) bool {
		return len(c.conditions) == 0 && (c.role == decides || c.role == flagsAllowed)
	})
}

// checkVerdicts refuses a column that tells rows apart in words which are no verdicts.
// In an allowlist, it also refuses a column that allows only some of the rows.
func (rr *recordReader) checkVerdicts() error {
	for _, c := range rr.columns {
		values := c.sortedValues(func(v *value) bool { return v.rows > 0 })
		has := func(m meaning) bool {
			return slices.ContainsFunc(values, func(v *value) bool { return v.meaning == m })
		}
		differs := func(v *value) bool { return !strings.EqualFold(v.text, values[0].text) }
		switch {
		case c.role == decides && has(silent) && slices.ContainsFunc(values, differs):
			suggested := c.sortedValues(func(v *value) bool { return v.meaning == rr.wanted() })
			if len(suggested) == 0 {
				suggested = c.sortedValues(func(v *value) bool { return v.meaning == silent })[:1]
			}
			return c.refuseRows("has words that may block or not", false, suggested)
		case c.role != decides && rr.Allow && has(permits) && (has(silent) || has(forbids)):
			allowing := c.sortedValues(func(v *value) bool { return v.meaning == permits })
			return c.refuseRows("allows some rows and not others", false, allowing)
		}
	}
	return nil
}

// wanted is the verdict of the rows that the sink is for.
func (p *parser) wanted() meaning {
	if p.Allow {
		return permits
	}
	return forbids
}

func (c *column) refuseAllowingWords() error {
	allowing := c.sortedValues(func(v *value) bool { return v.meaning == permits })
	return c.refuseRows("says that some rows are not to be blocked", true, allowing)
}

// hasAllowingCell reports whether one of a text's delimited cells is an allowing word.
func hasAllowingCell(text string) bool {
	for cell := range strings.FieldsFuncSeq(text, endsCell) {
		if isAllowWord(strings.Trim(cell, ` "'()[]:`)) {
			return true
		}
	}
	return false
}

// mayAllow reports whether a line that cannot be read could be an exception, or head
// some: its first word, its whole note or one of its cells is an allowing word.
func mayAllow(line string) bool {
	line = stripComment(line)
	first := firstWord(line)
	return hasAllowingCell(first) || hasAllowingCell(line[len(first):])
}
