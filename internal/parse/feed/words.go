package feed

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// This file cuts lines into words, entries and comments, for the readers of all formats.

// isAny reports whether word is one of words, which are separated by spaces.
func isAny(word, words string) bool {
	for each := range strings.SplitSeq(words, " ") {
		if each == word {
			return true
		}
	}
	return false
}

func endsWord(r rune) bool { return r == ',' || r == ';' || r == '|' || unicode.IsSpace(r) }

func endsCell(r rune) bool { return r != ' ' && endsWord(r) }

func firstWord(text string) string {
	end := strings.IndexFunc(text, endsWord)
	if end < 0 {
		end = len(text)
	}
	// 198.51.100.7#note has a comment, but bad.example##.banner is an Adblock rule.
	if hash := strings.IndexByte(text[:end], '#'); hash >= 0 && kindOf(text[:hash]) == address {
		end = hash
	}
	return text[:end]
}

// cutEntry returns the entry that a line begins with. It may be in quotes, or
// have spaces round its dash or slash.
func cutEntry(line string) (text, rest string) {
	if quote := line[:1]; quote == `"` || quote == "'" {
		if text, rest, ok := strings.Cut(line[1:], quote); ok && !strings.HasPrefix(rest, "@") {
			return strings.TrimSpace(text), rest
		}
	}
	text = firstWord(line)
	if len(text) == len(line) {
		return text, ""
	}
	const joints = "-–/"
	host := strings.TrimRight(text, joints)
	after := strings.TrimLeft(line[len(text):], " "+joints)
	joint := strings.TrimSpace(line[len(host) : len(line)-len(after)])
	if joint == "" || joint == "//" || !isNumeric(host) {
		return text, line[len(text):]
	}
	second := firstWord(after)
	tail := after[len(second):]
	// A number after a dash begins a note if words follow it, as in "198.51.100.7 - 3 attacks".
	if isNumeric(second) || isDigits(second) && (joint[0] == '/' || stripComment(tail) == "") {
		return line[:len(line)-len(tail)], tail
	}
	return text, line[len(text):]
}

// stripComment cuts text at a #, ; or // that follows a space.
func stripComment(text string) string {
	if strings.HasPrefix(text, "#") {
		return ""
	}
	for i := 1; i < len(text); i++ {
		if text[i-1] != ' ' && text[i-1] != '\t' {
			continue
		}
		if text[i] == '#' || text[i] == ';' || strings.HasPrefix(text[i:], "//") {
			return strings.TrimRight(text[:i], " \t")
		}
	}
	return text
}

// beforeHash cuts the comment of a program that takes any # for one.
func beforeHash(line string) string {
	line, _, _ = strings.Cut(line, "#")
	return strings.TrimSpace(line)
}

// isProse reports whether a line was never meant to be an entry or a rule.
func isProse(line string) bool {
	line = cmp.Or(strings.TrimRight(line, "\t,;|"), line) // as a spreadsheet pads it
	isEntry := func(cell string) bool { return kindOf(strings.Trim(cell, ` "`)) >= name }
	if slices.ContainsFunc(strings.FieldsFunc(line, endsCell), isEntry) {
		return false
	}
	// It begins with a word or a date and has no rule's punctuation, or it is Excel's "sep=;".
	const sentence = `^["'*(\[]*(\pL|\d+[ -]+\pL|\d{4}-\d\d)[^=|^$<>{}@\\]*$|^sep=.$`
	if !matches(sentence, line) || mentionsAddress(line) || claimant(line) != nil {
		return false
	}
	words := strings.Fields(line)
	return !strings.Contains(words[0], "://") && (!resemblesEntry(firstWord(line)) || len(words) > 3)
}

// isException reports whether a line takes an address out of a table, as pf's ! does.
func isException(line string) bool {
	if line[0] != '!' {
		return false
	}
	rest := line[1:]
	return kindOf(firstWord(rest)) == address || kindOf(strings.Trim(stripComment(rest), " \t,")) == address
}

// isComment reports whether a trimmed line is a comment.
func isComment(line string) bool {
	return line != "" && (table.IsComment(bytesOf(line)) || line[0] == '!' && !isException(line))
}

// isBlank reports whether a line is empty, an empty row, or a rule across the page.
func isBlank(line string) bool {
	return line == "" || !isWordByte(line[0]) && strings.TrimLeft(line, " \t,;|\"-=+") == ""
}

func isWordByte(c byte) bool { return c-'0' <= 9 || c|0x20-'a' < 26 }

// trim drops spaces, a joined file's byte-order mark, and DOS's end-of-file mark.
func trim(line string) string {
	line = strings.TrimSpace(line)
	if line == "" || lines.IsPlain(line[0]) && lines.IsPlain(line[len(line)-1]) {
		return line
	}
	return strings.TrimFunc(line, isInvisible)
}

func isInvisible(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0x1a
}
