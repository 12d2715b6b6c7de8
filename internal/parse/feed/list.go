package feed

import (
	"errors"
	"fmt"
	"strings"
)

// openList reads an entry first on each line, and then perhaps a note.
func openList(p *parser) func(string) error {
	return func(line string) error {
		e, v, note, err := parseListLine(line)
		if err != nil {
			return err
		}
		if note != "" && (e.first.IsUnspecified() || e.first.IsLoopback()) && kindOf(firstWord(note)) == name {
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
		return entry{text: line}, blocks, "", nil
	}
	if line[0] == '!' { // other lines that begin so are comments
		line = strings.TrimSpace(line[1:])
		v = allows
	}
	text, rest := cutEntry(line)
	e, err = parseEntry(text)
	if errors.Is(err, errNoEntry) && isDigits(line[:1]) && mentionsAddress(rest) {
		return e, v, "", fatalf("the entry is not first on its line: %w", ErrColumn)
	}
	if err != nil || rest == "" {
		return e, v, "", err
	}
	note = strings.TrimSpace(stripComment(rest))
	if note == "" || isDigits(note) {
		return e, v, note, nil
	}
	first := firstWord(note)
	if second := secondEntry(e.kind(), note, first); second != "" {
		return e, v, note, fmt.Errorf("it has a second entry, %.60q", second)
	}
	if hasAllowingCell(note) || note == "0;" { // as in nginx's geo
		v = allows
	}
	if e.kind() == name && first != "" && !isDigits(strings.Replace(first, ".", "", 1)) && !v.allows {
		err = errors.New("words follow the name: put # before a comment")
	}
	return e, v, note, err
}

// secondEntry returns the part of a note, whose first word is given, that rivals an entry of kind k, or "".
func secondEntry(k kind, note, first string) string {
	words := append(strings.FieldsFunc(note, endsCell), first)
	if first != "" && k == address { // these words can join the entry, as in "to 198.51.100.9"
		words = append(words, strings.Fields(words[0])...)
	}
	for _, word := range words {
		word = strings.Trim(word, ` "'`)
		if kindOf(word) >= k {
			return word
		}
	}
	return ""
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
