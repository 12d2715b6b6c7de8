package feed

import (
	"slices"
	"strings"
)

// openAdblock takes the rules that block or allow a whole domain whatever the request.
func openAdblock(p *parser) func(string) error {
	hosts, cancelled := openHosts(p), map[rule]bool{}
	var forBrowsers, hasExceptions bool
	conditions := 0 // how many !#if are open
	p.atEnd = func() error {
		p.rules = slices.DeleteFunc(p.rules, func(r rule) bool {
			return len(cancelled) > 0 && cancelled[r.identity()] || p.Allow && hasExceptions && !r.allows
		})
		return nil
	}
	return func(line string) error {
		target, isException := strings.CutPrefix(line, "@@")
		target, options, _ := strings.Cut(target, "$")
		host, anchored := strings.CutPrefix(target, "||")
		host, ended := strings.CutSuffix(strings.TrimSuffix(strings.TrimSpace(host), "|"), "^")
		switch hasExceptions = hasExceptions || isException; {
		case line[0] == '[' && line[len(line)-1] == ']':
			forBrowsers = true
			return nil
		case line[0] == '!' && (strings.HasPrefix(line, "!#if") || strings.HasPrefix(line, "!#endif")):
			conditions += 1 - 2*strings.Count(line[:3], "e")
			return nil
		case isException && (anchored || ended || kindOf(host) != nothing):
			host = strings.TrimPrefix(strings.TrimSuffix(strings.TrimLeft(host, "|:/"), "/"), "*.")
		case isException || conditions > 0:
			return p.other()
		case anchored && (ended || strings.Contains(host, ".")):
		case isHostsLine(strings.Fields(line)):
			return hosts(line)
		case forBrowsers || host != line || !strings.Contains(line, "."): // to them a bare name is a piece of a URL
			return p.other()
		case kindOf(line) == address:
			return p.add(blocks, line)
		}
		if anchored && !isException && options == "" && isPlainName(host) {
			return p.addEntry(blocks, entry{text: host})
		} else if host == "" || strings.Trim(host, ".-") != host || strings.ContainsAny(host, "*/:@[({<") {
			return p.other()
		}
		e, err := parseEntry(wholeName(lowerASCII(host)))
		r, cancels := rule{text: e.text, kind: e.kind()}, false
		if isException {
			r.verdict = overrules
		}
		// An exception for the page itself covers every type of request that it names besides.
		wholePage := isException && matches(`(^|,)doc(ument)?(,|$)`, options) && !matches(`=|party|\b[13]p\b`, options)
		for option := range strings.SplitSeq(options, ",") {
			if option == "important" {
				r.rank += 2
			} else if cancels = cancels || option == "badfilter"; !isAny(option, "all badfilter") && option != "" && !wholePage {
				return p.other()
			}
		}
		if cancels {
			cancelled[r] = true
		}
		if err != nil || cancels {
			return p.other()
		}
		return p.addEntry(r.verdict, e)
	}
}
