package feed

import (
	"cmp"
	"slices"
	"strings"
)

const recordTypes = "cname a aaaa soa ns txt"

// openRPZ reads a response policy zone: its triggers on the name asked for and on
// the address in the answer.
func openRPZ(p *parser) func(string) error {
	var origin, apex, owner string
	inBrackets := false // of the SOA record
	absolute := func(name string) string {
		if name == "@" {
			return origin
		} else if strings.HasSuffix(name, ".") || origin == "" {
			return strings.TrimSuffix(name, ".")
		}
		return name + "." + origin
	}
	return func(line string) error {
		line, _, _ = strings.Cut(lowerASCII(line), ";")
		words := strings.Fields(line)
		switch {
		case inBrackets || len(words) == 0:
			inBrackets = inBrackets && !strings.Contains(line, ")")
			p.good-- // it is no record of its own
			return nil
		case words[0] == "$ttl":
			return nil
		case words[0] == "$origin" && len(words) == 2:
			origin = absolute(words[1])
			return nil
		case words[0][0] == '$':
			return fatalf("only $TTL and $ORIGIN are read")
		case !isClassOrTTL(words[0]) && (!isAny(words[0], recordTypes) || len(words) > 2 && isAny(words[1], recordTypes)):
			owner, words = absolute(words[0]), words[1:]
		}
		for len(words) > 0 && isClassOrTTL(words[0]) {
			words = words[1:]
		}
		if len(words) < 2 || !isAny(words[0], recordTypes) {
			return errSyntax
		} else if words[0] == "soa" {
			apex, inBrackets = owner, strings.Contains(line, "(") && !strings.Contains(line, ")")
		}
		if owner == apex {
			return nil
		}
		return p.addPolicy(strings.TrimSuffix(owner, "."+apex), words[0], words[1])
	}
}

func isClassOrTTL(word string) bool {
	return word == "in" || word[0]-'0' <= 9 && strings.Trim(word, "0123456789smhdw") == ""
}

func (p *parser) addPolicy(trigger, kind, target string) error {
	switch label := lastLabel(trigger); {
	case kind == "ns" || kind == "txt" || kind != "cname" && label == trigger: // the last is the zone's own server
		return nil
	case label == "rpz-ip": // a prefix length and then an address backwards, with zz for "::"
		parts := strings.Split(trigger, ".")
		slices.Reverse(parts)
		length, parts := parts[len(parts)-1], parts[1:max(1, len(parts)-1)]
		if trigger = strings.Join(parts, ".") + "/" + length; len(parts) != 4 || slices.Contains(parts, "zz") {
			trigger = pattern(`:?zz:?`).ReplaceAllString(strings.Join(parts, ":"), "::") + "/" + length
		}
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
	return cmp.Or(p.spare(wholeName(trigger)), errRedirect)
}
