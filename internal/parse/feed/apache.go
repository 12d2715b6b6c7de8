package feed

import (
	"slices"
	"strings"
)

// apache reads "Deny from" and "Allow from" in their Order, and "Require [not] ip|host".
type apache struct {
	*parser
	sections []apacheSection // that are open
	order    string          // "" until one is given

	hasRequireAll bool
	grantsAll     bool // outside <RequireAll>
}

// apacheSection says what a section, with those around it, makes of its rules.
type apacheSection struct {
	isPartial  bool // they are for some paths, methods or hosts only
	inAll      bool
	isNegative bool
}

func openApache(p *parser) func(string) error {
	a := &apache{parser: p, sections: []apacheSection{{}}}
	p.atEnd = a.finish
	return a.readLine
}

func (a *apache) readLine(line string) error {
	words := strings.Fields(strings.ReplaceAll(lowerASCII(beforeHash(line)), `"`, ""))
	directive := at(words, 0)
	switch {
	case strings.HasPrefix(directive, "<"):
		return a.readSection(strings.Fields(strings.Trim(strings.Join(words, " "), "<>")))
	case a.section().isPartial:
		return a.other()
	case directive == "order":
		a.order = strings.Join(words[1:], "")
		return nil
	case isAny(directive, "deny allow") && len(words) > 2 && words[1] == "from":
		return a.addRule(directive == "deny", words[2:])
	case directive == "require" && len(words) > 1:
		return a.readRequire(words[1:])
	case isAny(directive, "deny allow require") || at(words, 1) == "from" || !matches(`^[a-z][a-z_\d]+$`, directive):
		return errSyntax
	}
	return a.other()
}

func (a *apache) section() apacheSection { return a.sections[len(a.sections)-1] }

func (a *apache) readSection(words []string) error {
	section := a.section()
	switch name := at(words, 0); {
	case strings.HasPrefix(name, "/") && len(a.sections) == 1:
		return fatalf("this closes a section that is not open")
	case strings.HasPrefix(name, "/"):
		a.sections = a.sections[:len(a.sections)-1]
		return nil
	case name == "requireall":
		section.inAll = true
		a.hasRequireAll = a.hasRequireAll || !section.isPartial
	case name == "requirenone":
		section.isNegative = true
	case name == "requireany", name == "ifmodule", name == "limit" && slices.Contains(words, "get"):
	default:
		section.isPartial = true
	}
	a.sections = append(a.sections, section)
	return nil
}

func (a *apache) readRequire(words []string) error {
	isNegated := words[0] == "not"
	if isNegated {
		words = words[1:]
	}
	switch {
	case len(words) == 0, isAny(words[0], "ip host all") && len(words) == 1, kindOf(words[0]) != nothing:
		return errSyntax
	case isAny(words[0], "ip host all"):
		return a.addRule(isNegated, words[1:])
	}
	return a.other() // it asks for a user, a variable or the like
}

func (a *apache) addRule(denies bool, targets []string) error {
	v, section := overrules, a.section()
	if denies || section.isNegative {
		v = blocks
	} else if section.inAll {
		v.rank = -1 // it must hold as well as the denials
	}
	switch target := targets[0]; {
	case target == "all" && v.allows && a.order == "deny,allow":
		return fatalf("in this Order it overrules every Deny, so the file blocks nothing")
	case isAny(target, "all granted denied"):
		a.grantsAll = a.grantsAll || target == "granted" && !section.inAll
		return a.ruleForAll(target == "denied" || !v.allows)
	case strings.HasPrefix(target, "env="):
		return a.other()
	}
	for i := range targets {
		targets[i] = widen(targets[i])
	}
	return a.add(v, targets...)
}

func (a *apache) finish() error {
	if a.hasRequireAll && a.grantsAll && !a.Allow {
		return fatalf(`"Require all granted" outside <RequireAll> lets everyone in, so the file blocks nothing`)
	}
	for i, r := range a.rules { // the last Order holds for every line
		if a.order == "allow,deny" && !r.allows {
			a.rules[i].rank = overrules.rank + 1
		}
	}
	return cutShort(len(a.sections) > 1)
}
