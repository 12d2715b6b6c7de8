package feed

import (
	"slices"
	"strings"
)

// ipset reads what "ipset save" and "ipset list" write, and "ipset restore" takes.
type ipset struct {
	*parser
	netmasks map[string]string // by set
	filled   map[string]bool   // the sets that have had a member
	listed   string            // the set that a listing is printing
}

func openIpset(p *parser) func(string) error {
	s := &ipset{parser: p, netmasks: map[string]string{}, filled: map[string]bool{}}
	return s.readLine
}

// readLine reads a line of a listing as the command that would make it.
func (s *ipset) readLine(line string) error {
	label, value, _ := strings.Cut(line, ":")
	switch {
	case label == "Name":
		s.listed = strings.TrimSpace(value)
		return nil
	case s.listed == "":
		return s.readCommand(line)
	case label == "Header" || isAny(firstWord(label), "Type Revision Size References Number Members"):
		return s.readCommand("create " + s.listed + value)
	}
	return s.readCommand("add " + s.listed + " " + line)
}

func (s *ipset) readCommand(line string) error {
	line, _, _ = strings.Cut(stripComment(line), ` comment "`)
	words := strings.Fields(strings.TrimPrefix(line, "ipset "))
	words = slices.DeleteFunc(words, func(word string) bool { return word == "-exist" || word == "-!" })
	command, set, member := at(words, 0), at(words, 1), at(words, 2)
	switch {
	case isAny(command, "add -A") && member != "":
		return s.addMember(set, member, words[3:])
	case isAny(command, "create -N"):
		if i := slices.IndexFunc(words, func(word string) bool { return isAny(word, "netmask --netmask") }); i > 1 {
			s.netmasks[set] = at(words, i+1)
		}
	case isAny(command, "del -D"), isAny(command, "flush -F") && (s.filled[set] || set == "" && len(s.filled) > 0):
		return errRemoval
	case isAny(command, "swap -W rename"):
		s.filled[set], s.filled[member] = s.filled[member], s.filled[set]
	case !isAny(command, "flush destroy -F -X COMMIT"):
		return errSyntax
	}
	return nil
}

func (s *ipset) addMember(set, member string, options []string) error {
	s.set = set
	s.filled[set] = true
	if s.skipsSet(member) {
		return nil
	}
	if mask := s.netmasks[set]; mask != "" && isAddr(member) {
		member += "/" + mask
	}
	return s.add(verdict{allows: slices.Contains(options, "nomatch")}, member)
}
