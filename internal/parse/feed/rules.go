package feed

import (
	"errors"
	"fmt"
	"slices"
)

// verdict says what a rule does. Where two rules overlap, the narrower decides
// unless the broader has a higher rank. Of two that are otherwise equal, the
// exception does.
type verdict struct {
	allows bool
	rank   int32
}

var (
	blocks    = verdict{}
	allows    = verdict{allows: true}
	overrules = verdict{allows: true, rank: 1} // an exception that also beats narrower rules
)

// add takes each text as an entry. A line is taken whole or not at all.
func (p *parser) add(v verdict, texts ...string) error {
	var few [2]entry
	entries := few[:0]
	for _, text := range texts {
		e, err := parseEntry(text)
		if err != nil && v.allows && !p.Allow {
			return fatalf("the exception is damaged: %w", err)
		}
		if err != nil {
			return err
		}
		entries = append(entries, e)
	}
	for _, e := range entries {
		if err := p.addEntry(v, e); err != nil {
			return err
		}
	}
	return nil
}

var (
	errException = fatalf("this is an exception; move it to an allowlist")
	errRemoval   = fatalf("this takes out what was added before; leave both out")
)

// addEntry holds an entry back if an exception may follow, and otherwise emits it.
func (p *parser) addEntry(v verdict, e entry) error {
	switch {
	case p.RefuseEverything && !v.allows && e.first.IsUnspecified() && !e.last.Next().IsValid():
		return fatal{ErrEverything}
	case p.holds:
		p.hold(rule{text: e.text, set: p.set, kind: e.kind(), verdict: v})
		return nil
	case v.allows && !p.Allow:
		return errException
	case v.allows:
		p.Exceptions++
	}
	return p.emit(e)
}

// emit hands an entry to the sink.
func (p *parser) emit(e entry) (err error) {
	p.Entries++
	if e.kind() == name {
		err = p.sink.AddName(e.text)
	} else {
		err = p.sink.AddRange(e.first, e.last)
	}
	if err != nil {
		return fatal{err}
	}
	return nil
}

// other counts a rule that lists nothing whole.
func (p *parser) other() error {
	p.Others++
	return nil
}

// addAddresses is add for a program that knows no names.
func (p *parser) addAddresses(v verdict, text string) error {
	if !isNumeric(text) && kindOf(text) == name {
		return errIPv4
	}
	return p.add(v, text)
}

// spare is for a rule that lets its entry through, but is no reason to trust it.
func (p *parser) spare(text string) error {
	if p.Allow || kindOf(text) < name {
		return p.other()
	}
	return p.add(allows, text)
}

// ruleForAll refuses a rule that blocks whatever the file does not allow.
func (p *parser) ruleForAll(denies bool) error {
	if denies && !p.Allow {
		return fatalf("this blocks all that the file does not allow: %w", ErrAllowlist)
	}
	return nil
}

// wholeLine makes an error fatal if the rest of its line would be skipped with it.
func wholeLine(err error, rest string) error {
	if err != nil && rest != "" {
		return fatal{err}
	}
	return err
}

func cutShort(isInCommand bool) error {
	if isInCommand {
		return errors.New("it ends within a command, so it is cut short")
	}
	return nil
}

// skipsSet reports whether a member that is no address is in a set that was not asked for.
func (p *parser) skipsSet(member string) bool {
	return len(p.Options.Columns) > 0 && !p.asksFor(p.set) && kindOf(member) != address
}

// chooseSets keeps the rules of the sets that were asked for. Otherwise there must
// be only one, since a firewall may block one set and allow the next.
func (p *parser) chooseSets() error {
	var sets []string
	for _, r := range p.rules {
		if r.set != at(sets, len(sets)-1) {
			sets = append(sets, r.set)
		}
	}
	slices.Sort(sets)
	sets = slices.Compact(sets)
	asked := slices.DeleteFunc(slices.Clone(sets), func(set string) bool { return !p.asksFor(set) })
	choose := func(format string) error {
		reason := fmt.Errorf(format+": %w", quoteAll(sets, " and "), ErrColumn)
		return &ChoiceError{Err: reason, Choices: sets[:min(len(sets), maxListed)]}
	}
	switch {
	case len(asked) > 0:
		p.Report.Columns = []string{quoteAll(asked, " and ")}
		p.rules = slices.DeleteFunc(p.rules, func(r rule) bool { return !slices.Contains(asked, r.set) })
	case p.hasFirewallRules && len(sets) > 0:
		return choose("the file has rules, which may block or allow %s")
	case slices.ContainsFunc(sets, func(set string) bool { return set != sets[0] && !areTwins(set, sets[0]) }):
		return choose("sets %s could each be the list, as columns can")
	case !p.Allow && slices.ContainsFunc(sets, isAllowTitle):
		return fmt.Errorf("by its name, set %.60q is not to be blocked: %w", sets[0], ErrAllowlist)
	}
	return nil
}
