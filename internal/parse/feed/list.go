package feed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// openList reads an entry first on each line, and then perhaps a note.
func openList(p *parser) func(string) error {
	return func(line string) error {
		e, v, note, err := parseListLine(line)
		if err != nil {
			return err
		} else if note != "" && (e.first.IsUnspecified() || e.first.IsLoopback()) && kindOf(firstWord(note)) == name {
			return errSyntax // a line of a hosts file, whose entry is the name
		}
		if len(e.text) < len(line) && !p.Allow && isAllowWord(lastComment(line)) {
			v = allows
		}
		return p.addEntry(v, e)
	}
}

func lastComment(line string) string {
	return strings.TrimSpace(line[strings.LastIndexAny(line, "#;/")+1:])
}

// parseListLine refuses a note that would change the line's meaning if it were read.
func parseListLine(line string) (e entry, v verdict, note string, err error) {
	if isPlainName(line) {
		return entry{text: line}, v, "", nil
	} else if line[0] == '!' { // other lines that begin so are comments
		line, v = strings.TrimSpace(line[1:]), allows
	}
	text, rest := cutEntry(line)
	if e, err = parseEntry(text); errors.Is(err, errNoEntry) && line[0] >= '0' && line[0] <= '9' && mentionsAddress(rest) {
		return e, v, "", fatalf("the entry is not first on its line: %w", ErrColumn)
	} else if err != nil || rest == "" {
		return e, v, "", err
	}
	if note = strings.TrimSpace(stripComment(rest)); note == "" || isDigits(note) {
		return e, v, note, nil
	}
	first := firstWord(note)
	words := append(strings.FieldsFunc(note, endsCell), first)
	if first != "" && e.kind() == address { // these words can join the entry, as in "to 198.51.100.9"
		words = append(words, strings.Fields(words[0])...)
	}
	for _, word := range words {
		if word = strings.Trim(word, ` "'`); kindOf(word) >= e.kind() {
			return e, v, note, fmt.Errorf("it has a second entry, %.60q", word)
		}
	}
	if hasAllowingCell(note) || note == "0;" { // as in nginx's geo
		v = allows
	}
	if e.kind() == name && first != "" && !isDigits(strings.Replace(first, ".", "", 1)) && !v.allows {
		err = errors.New("words follow the name: put # before a comment")
	}
	return e, v, note, err
}

// BeginsWithNetwork reports whether a line of a list would begin with a network or a range.
func BeginsWithNetwork(line string) bool {
	text, _ := cutEntry(line)
	e, err := parseEntry(text)
	return err == nil && e.kind() == address && strings.ContainsAny(text, "/-–") || errors.Is(err, errLength)
}

// Spell returns the line of a plain list that reads back as just this name, if
// there is one. Bare, com is no entry and #a@b.example is a comment.
func Spell(name string) (line string, ok bool) {
	for _, around := range [][2]string{{}, {"."}, {"<", ">"}, {`"<`, `>"`}, {"'<", ">'"}} {
		line = around[0] + name + around[1]
		if e, _, _, err := parseListLine(line); err == nil && e == (entry{text: name}) && !isComment(line) {
			return line, true
		}
	}
	return name, false
}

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
	if text = firstWord(line); len(text) == len(line) {
		return text, ""
	}
	const joints = "-–/"
	host, after := strings.TrimRight(text, joints), strings.TrimLeft(line[len(text):], " "+joints)
	if joint := strings.TrimSpace(line[len(host) : len(line)-len(after)]); joint != "" && joint != "//" && isNumeric(host) {
		second := firstWord(after)
		if tail := after[len(second):]; isNumeric(second) || isDigits(second) && (joint[0] == '/' || stripComment(tail) == "") {
			return line[:len(line)-len(tail)], tail
		}
	}
	return text, line[len(text):]
}

// stripComment cuts text at a #, ; or // that follows a space.
func stripComment(text string) string {
	for i := range len(text) {
		if c := text[i]; c == '#' && i == 0 || i > 0 && (text[i-1] == ' ' || text[i-1] == '\t') && (c == '#' || c == ';' || strings.HasPrefix(text[i:], "//")) {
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
	words := strings.Fields(line)
	if slices.ContainsFunc(strings.FieldsFunc(line, endsCell), func(cell string) bool { return kindOf(strings.Trim(cell, ` "`)) >= name }) {
		return false
	}
	return matches(`^["'*(\[]*(\pL|\d+[ -]+\pL|\d{4}-\d\d)[^=|^$<>{}@\\]*$|^sep=.$`, line) && !mentionsAddress(line) &&
		!strings.Contains(words[0], "://") && claimant(line) == nil && (!resemblesEntry(firstWord(line)) || len(words) > 3)
}

// isException reports whether a line takes an address out of a table, as pf's ! does.
func isException(line string) bool {
	return line[0] == '!' && (kindOf(firstWord(line[1:])) == address || kindOf(strings.Trim(stripComment(line[1:]), " \t,")) == address)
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
	if line = strings.TrimSpace(line); line == "" || lines.IsPlain(line[0]) && lines.IsPlain(line[len(line)-1]) {
		return line
	}
	return strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0x1a })
}
