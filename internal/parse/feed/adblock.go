package feed

import (
	"slices"
	"strings"
)

// adblock takes the rules that block or allow a whole domain whatever the request,
// such as ||ads.example^ and @@||ok.example^. It counts the others.
type adblock struct {
	*parser
	readHosts     func(line string) error
	cancelled     map[rule]bool // by $badfilter
	isForBrowsers bool          // it has a heading such as [Adblock Plus 2.0]
	hasExceptions bool
	openIfs       int // how many !#if have had no !#endif
}

// adblockRule is a line in its parts: @@ || host ^ $ options.
type adblockRule struct {
	isException bool
	isAnchored  bool
	host        string
	isEnded     bool
	options     string
}

func openAdblock(p *parser) func(string) error {
	a := &adblock{parser: p, readHosts: openHosts(p), cancelled: map[rule]bool{}}
	p.atEnd = a.dropCancelled
	return a.readLine
}

func splitAdblockRule(line string) (r adblockRule) {
	line, r.isException = strings.CutPrefix(line, "@@")
	line, r.options, _ = strings.Cut(line, "$")
	line, r.isAnchored = strings.CutPrefix(line, "||")
	line = strings.TrimSuffix(strings.TrimSpace(line), "|")
	r.host, r.isEnded = strings.CutSuffix(line, "^")
	return r
}

func (a *adblock) readLine(line string) error {
	r := splitAdblockRule(line)
	a.hasExceptions = a.hasExceptions || r.isException
	switch {
	case line[0] == '[' && line[len(line)-1] == ']':
		a.isForBrowsers = true
		return nil
	case strings.HasPrefix(line, "!#if"):
		a.openIfs++
		return nil
	case strings.HasPrefix(line, "!#endif"):
		a.openIfs--
		return nil
	case r.isException && (r.isAnchored || r.isEnded || kindOf(r.host) != nothing):
		r.host = strings.TrimSuffix(strings.TrimLeft(r.host, "|:/"), "/")
		r.host = strings.TrimPrefix(r.host, "*.")
	case r.isException || a.openIfs > 0:
		return a.other()
	case r.isAnchored && (r.isEnded || strings.Contains(r.host, ".")):
		if r.options == "" && isPlainName(r.host) { // the usual rule
			return a.addEntry(blocks, entry{text: r.host})
		}
	case isHostsLine(strings.Fields(line)):
		return a.readHosts(line)
	case a.isForBrowsers || r.host != line || !strings.Contains(line, "."):
		return a.other() // to a browser, a bare name is a piece of a URL
	case kindOf(line) == address:
		return a.add(blocks, line)
	}
	return a.addRule(r)
}

func (a *adblock) addRule(r adblockRule) error {
	isPattern := strings.Trim(r.host, ".-") != r.host || strings.ContainsAny(r.host, "*/:@[({<")
	if r.host == "" || isPattern {
		return a.other()
	}
	v, cancels, isWhole := r.readOptions()
	e, err := parseEntry(wholeName(lowerASCII(r.host)))
	if isWhole && cancels {
		a.cancelled[rule{text: e.text, kind: e.kind(), verdict: v}] = true
	}
	if err != nil || !isWhole || cancels {
		return a.other()
	}
	return a.addEntry(v, e)
}

// readOptions also reports whether the rule cancels another, and whether it is for every request.
func (r adblockRule) readOptions() (v verdict, cancels, isWhole bool) {
	// An exception for the page itself covers every type of request that it names besides.
	isForPage := false
	if r.isException {
		v = overrules
		isForPage = matches(`(^|,)doc(ument)?(,|$)`, r.options) && !matches(`=|party|\b[13]p\b`, r.options)
	}
	isWhole = true
	for option := range strings.SplitSeq(r.options, ",") {
		switch option {
		case "important":
			v.rank += 2
		case "badfilter":
			cancels = true
		case "all", "":
		default:
			isWhole = isForPage
		}
	}
	return v, cancels, isWhole
}

// dropCancelled also drops an allowlist's blocking rules, if it has exceptions of any sort.
func (a *adblock) dropCancelled() error {
	a.rules = slices.DeleteFunc(a.rules, func(r rule) bool {
		isCancelled := len(a.cancelled) > 0 && a.cancelled[r.identity()]
		return isCancelled || a.Allow && a.hasExceptions && !r.allows
	})
	return nil
}
