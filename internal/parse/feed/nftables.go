package feed

import (
	"errors"
	"strings"
)

// nftables reads the elements of named sets and of variables. Rules say what a
// set is for, so beside them the set must be named.
type nftables struct {
	*parser
	inElements bool
	depth      int
	takers     map[string]string // for each $variable, the set that took it in, if any
	filled     map[string]bool
}

func openNftables(p *parser) func(string) error {
	t := &nftables{parser: p, takers: map[string]string{}, filled: map[string]bool{}}
	p.atEnd = func() error {
		for i, r := range p.rules {
			for hops := 0; t.takers[r.set] != "" && hops < maxDepth; hops++ {
				r.set = t.takers[r.set]
			}
			p.rules[i].set = strings.TrimPrefix(r.set, "$")
		}
		return cutShort(t.inElements || t.depth > 0)
	}
	return func(line string) (err error) {
		if strings.Contains(line, `"`) {
			line = pattern(`"[^"]*"`).ReplaceAllString(line, `""`)
		}
		rest := strings.TrimPrefix(beforeHash(line), "nft ") + ";"
		for rest != "" && err == nil {
			end := strings.IndexAny(rest, ",;{}")
			if part := strings.TrimSpace(rest[:end]); part != "" && t.inElements {
				err = t.element(part)
			} else if part != "" {
				err = t.statement(strings.Fields(strings.Replace(part, "=", " = ", 1)), rest[end] == '{')
			}
			switch rest[end] {
			case '{':
				t.depth++
			case '}':
				t.depth, t.inElements = t.depth-1, false
			}
			rest = rest[end+1:]
		}
		return wholeLine(err, strings.Trim(rest, " ;"))
	}
}

func (t *nftables) statement(words []string, opens bool) error {
	switch n, first, second, last := len(words), words[0], at(words, 1), words[len(words)-1]; {
	case first == "set" && n == 2, second == "set" && opens:
		t.set = last
	case first == "define" && (n == 3 || kindOf(last) == address), first == "elements" && second == "=":
		if first == "define" {
			t.set, t.takers["$"+second] = "$"+second, ""
		}
		if t.inElements = last == "="; !t.inElements {
			return t.element(last)
		}
	case n > 3 && second == "element" && isAny(first, "add create"):
		if t.set, t.inElements = last, true; last[0] == '$' {
			t.set, t.inElements = words[n-2], false
			return t.element(last)
		}
	case second == "element", first == "flush" && (t.filled[last] || second == "ruleset" && len(t.filled) > 0):
		return errRemoval
	case isAny(first, "chain map") || isAny(second, "rule chain"):
		t.hasFirewallRules = true
	case t.hasFirewallRules || len(t.Options.Columns) > 0:
	case !isAny(first, "table add create flush delete destroy type typeof flags auto-merge size policy timeout gc-interval counter comment interval dynamic constant"):
		return errSyntax
	}
	return nil
}

func (t *nftables) element(part string) error {
	text, options := cutEntry(part)
	inVariable := strings.HasPrefix(t.set, "$")
	if !inVariable {
		t.filled[t.set] = true
	}
	switch taker, isVariable := t.takers[text]; {
	case isVariable && t.asksFor(text[1:]):
		return nil
	case !isVariable && t.skipsSet(text) && (!inVariable || !isNumeric(text) && !strings.HasPrefix(text, "$")):
		return nil
	case options != "" && !isAny(firstWord(strings.TrimSpace(options)), "timeout expires comment counter"):
		return errSyntax
	case isVariable && taker == "" && (t.Allow || !isAllowTitle(text[1:]) || len(t.Options.Columns) > 0 && !t.asksFor(t.set)):
		t.takers[text] = t.set
		return nil
	case strings.Contains("."+text, ".0") && matches(`(^|\.)0\d+(\.|/|$)`, text):
		return errors.New("a padded octet is octal to nft, and decimal to most publishers")
	case strings.HasPrefix(text, "$"):
		return fatalf("a variable is read only if this file defines it, one set takes it, and it is not named for what is allowed")
	}
	return t.addAddresses(blocks, text)
}
