package feed

import (
	"slices"
	"strings"
)

const recordTypes = "cname a aaaa soa ns txt"

// rpz reads a response policy zone: its triggers on the name asked for and on the
// address in the answer. A record is "[OWNER] [TTL] [IN] TYPE TARGET".
type rpz struct {
	*parser
	origin     string // completes the names that have no final dot
	apex       string // the zone's own name, which ends each trigger
	owner      string // of the latest record, and of the next if that names none
	inBrackets bool   // of the SOA record
}

func openRPZ(p *parser) func(string) error { return (&rpz{parser: p}).readLine }

func (z *rpz) absolute(name string) string {
	if name == "@" {
		return z.origin
	}
	if strings.HasSuffix(name, ".") || z.origin == "" {
		return strings.TrimSuffix(name, ".")
	}
	return name + "." + z.origin
}

func (z *rpz) readLine(line string) error {
	line, _, _ = strings.Cut(lowerASCII(line), ";")
	words := strings.Fields(line)
	switch {
	case z.inBrackets || len(words) == 0:
		z.inBrackets = z.inBrackets && !strings.Contains(line, ")")
		z.good-- // it is no record of its own
		return nil
	case words[0] == "$ttl":
		return nil
	case words[0] == "$origin" && len(words) == 2:
		z.origin = z.absolute(words[1])
		return nil
	case words[0][0] == '$':
		return fatalf("only $TTL and $ORIGIN are read")
	case beginsWithOwner(words):
		z.owner = z.absolute(words[0])
		words = words[1:]
	}
	for len(words) > 0 && isClassOrTTL(words[0]) {
		words = words[1:]
	}
	if len(words) < 2 || !isAny(words[0], recordTypes) {
		return errSyntax
	}
	if words[0] == "soa" {
		z.apex = z.owner
		z.inBrackets = strings.Contains(line, "(") && !strings.Contains(line, ")")
	}
	if z.owner == z.apex {
		return nil
	}
	return z.addPolicy(strings.TrimSuffix(z.owner, "."+z.apex), words[0], words[1])
}

// beginsWithOwner allows for an owner that is named like a type, as in "ns A 127.0.0.1".
func beginsWithOwner(words []string) bool {
	if isClassOrTTL(words[0]) {
		return false
	}
	return !isAny(words[0], recordTypes) || len(words) > 2 && isAny(words[1], recordTypes)
}

// networkOf reads a trigger such as 24.0.100.51.198.rpz-ip, which is a prefix
// length and then an address backwards. In IPv6, zz stands for "::".
func networkOf(trigger string) string {
	labels := strings.Split(trigger, ".")
	slices.Reverse(labels)
	length := labels[len(labels)-1]
	parts := labels[1:max(1, len(labels)-1)]
	if len(parts) == 4 && !slices.Contains(parts, "zz") {
		return strings.Join(parts, ".") + "/" + length
	}
	return pattern(`:?zz:?`).ReplaceAllString(strings.Join(parts, ":"), "::") + "/" + length
}

func isClassOrTTL(word string) bool {
	return word == "in" || word[0]-'0' <= 9 && strings.Trim(word, "0123456789smhdw") == ""
}

func (p *parser) addPolicy(trigger, kind, target string) error {
	switch label := lastLabel(trigger); {
	case kind == "ns" || kind == "txt" || kind != "cname" && label == trigger: // the last is the zone's own server
		return nil
	case label == "rpz-ip":
		trigger = networkOf(trigger)
	case strings.HasPrefix(label, "rpz-") || target == "rpz-tcp-only.":
		return p.other()
	}
	switch {
	case kind == "cname" && isAny(target, ". *. rpz-drop. localhost."), isSinkhole(target):
		return p.add(blocks, wholeName(trigger))
	case kind == "cname" && (target == "rpz-passthru." || target == strings.TrimPrefix(trigger, "*.")+"."):
		return p.add(allows, wholeName(trigger))
	case strings.HasPrefix(target, "rpz-pass"):
		return fatalf("the exception is damaged: its target is not rpz-passthru with a final dot")
	}
	if err := p.spare(wholeName(trigger)); err != nil {
		return err
	}
	return errRedirect
}
