package feed

import (
	"errors"
	"strings"
)

// nftables reads the elements of named sets and of variables. Rules say what a
// set is for, so beside them the set must be named.
type nftables struct {
	*parser
	inElements bool              // between the braces of a list of elements
	depth      int               // of braces
	takers     map[string]string // for each $variable, the set that took it in, if any
	filled     map[string]bool   // the sets that have had an element
}

// nftKeywords begin the statements that say nothing of what is blocked.
const nftKeywords = "table add create flush delete destroy type typeof flags auto-merge size policy " +
	"timeout gc-interval counter comment interval dynamic constant"

func openNftables(p *parser) func(string) error {
	t := &nftables{parser: p, takers: map[string]string{}, filled: map[string]bool{}}
	p.atEnd = t.finish
	return t.readLine
}

// finish moves each variable's elements to the set that took it in.
func (t *nftables) finish() error {
	for i, r := range t.rules {
		for hops := 0; t.takers[r.set] != "" && hops < maxDepth; hops++ {
			r.set = t.takers[r.set]
		}
		t.rules[i].set = strings.TrimPrefix(r.set, "$")
	}
	return cutShort(t.inElements || t.depth > 0)
}

// readLine reads the statements and elements between a line's commas, semicolons and braces.
func (t *nftables) readLine(line string) (err error) {
	if strings.Contains(line, `"`) {
		line = pattern(`"[^"]*"`).ReplaceAllString(line, `""`)
	}
	rest := strings.TrimPrefix(beforeHash(line), "nft ") + ";"
	for rest != "" && err == nil {
		end := strings.IndexAny(rest, ",;{}")
		switch part := strings.TrimSpace(rest[:end]); {
		case part == "":
		case t.inElements:
			err = t.element(part)
		default:
			words := strings.Fields(strings.Replace(part, "=", " = ", 1))
			err = t.statement(words, rest[end] == '{')
		}
		switch rest[end] {
		case '{':
			t.depth++
		case '}':
			t.depth--
			t.inElements = false
		}
		rest = rest[end+1:]
	}
	return wholeLine(err, strings.Trim(rest, " ;"))
}

// statement reads the words before a delimiter, which opens a block if it is a brace.
func (t *nftables) statement(words []string, opens bool) error {
	n := len(words)
	first, second, last := words[0], at(words, 1), words[n-1]
	switch {
	case first == "set" && n == 2, second == "set" && opens:
		t.set = last
	case first == "define" && (n == 3 || kindOf(last) == address):
		t.set = "$" + second
		t.takers[t.set] = ""
		return t.assign(last)
	case first == "elements" && second == "=":
		return t.assign(last)
	case n > 3 && second == "element" && isAny(first, "add create"):
		t.inElements = last[0] != '$'
		if t.inElements {
			t.set = last
			return nil
		}
		t.set = words[n-2]
		return t.element(last)
	case second == "element", first == "flush" && (t.filled[last] || second == "ruleset" && len(t.filled) > 0):
		return errRemoval
	case isAny(first, "chain map") || isAny(second, "rule chain"):
		t.hasFirewallRules = true
	case t.hasFirewallRules || len(t.Options.Columns) > 0:
	case !isAny(first, nftKeywords):
		return errSyntax
	}
	return nil
}

// assign takes the last word of an assignment. That is one element, or "=" before a list of them.
func (t *nftables) assign(last string) error {
	t.inElements = last == "="
	if t.inElements {
		return nil
	}
	return t.element(last)
}

// mayTake reports whether the current set may take in a variable. One that is named
// for what is allowed must not end up among the entries of a blocklist.
func (t *nftables) mayTake(variable string) bool {
	return t.Allow || !isAllowTitle(variable) || len(t.Options.Columns) > 0 && !t.asksFor(t.set)
}

func (t *nftables) element(part string) error {
	text, options := cutEntry(part)
	inVariable := strings.HasPrefix(t.set, "$")
	if !inVariable {
		t.filled[t.set] = true
	}
	taker, isVariable := t.takers[text]
	switch {
	case isVariable && t.asksFor(text[1:]):
		return nil
	case !isVariable && t.skipsSet(text) && (!inVariable || !isNumeric(text) && !strings.HasPrefix(text, "$")):
		return nil
	case options != "" && !isAny(firstWord(strings.TrimSpace(options)), "timeout expires comment counter"):
		return errSyntax
	case isVariable && taker == "" && t.mayTake(text[1:]):
		t.takers[text] = t.set
		return nil
	case strings.Contains("."+text, ".0") && matches(`(^|\.)0\d+(\.|/|$)`, text):
		return errors.New("a padded octet is octal to nft, and decimal to most publishers")
	case strings.HasPrefix(text, "$"):
		return fatalf("a variable is read only if this file defines it, one set takes it, and it is not named for " +
			"what is allowed")
	}
	return t.addAddresses(blocks, text)
}
