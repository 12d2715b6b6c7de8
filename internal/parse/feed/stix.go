package feed

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Parts of a STIX pattern, such as [ipv4-addr:value = '198.51.100.7'].
const (
	stixValue = `'((?:[^'\\]|\\.)*)'`
	stixPath  = `(?:ipv[46]-addr:value|domain-name:value|email-addr:value|` +
		`network-traffic:(?:src|dst)_ref\.value|email-message:(?:from|sender)_ref\.value)`
	stixComparison = stixPath + `\s*(?:==?|ISSUBSET|IN)\s*(?:\((?:\s*` + stixValue + `\s*,?)+\)|` + stixValue + `)`

	// stixDetail is what can be dropped. As in a list's 198.51.100.7:443, a port does not narrow an address.
	stixDetail = `network-traffic:\w+_ref\.type\s*=\s*'[\w-]+'\s+AND\s|` +
		`\sAND\s+network-traffic:(\w+_port|\w+_ref\.type|protocols\[.\])\s*=\s*'?[\w-]+'?|/\*[^*]*\*/`
	// stixNarrowing makes a pattern ask for more than one entry can say.
	stixNarrowing = `\b(AND|NOT|FOLLOWEDBY|WITHIN|REPEATS|START)\b`
)

// stix reads the indicators of STIX 2 that any one address, domain or mailbox would
// satisfy. It holds them until the end, since a later version may replace or revoke one.
type stix struct {
	*parser
	filter     *objectFilter
	indicators []*object
	seen       map[string]bool      // by their whole text
	newest     map[string]time.Time // by id
	revoked    map[string]bool      // by id; a revocation is the last word
}

func openSTIX(w *walker) func(gjson.Result) error {
	s := &stix{
		parser:  w.parser,
		filter:  w.newObjectFilter(),
		seen:    map[string]bool{},
		newest:  map[string]time.Time{},
		revoked: map[string]bool{},
	}
	w.atEnd = s.addCurrent
	return w.eachObject(s.collect)
}

func (s *stix) collect(o *object) error {
	if o.Get("type").Str != "indicator" || s.seen[o.Raw] {
		return nil
	}
	s.seen[o.Raw] = true
	s.indicators = append(s.indicators, o)
	s.filter.findKeys(o)
	id := o.Get("id").Str
	if modified := o.Get("modified").Time(); modified.After(s.newest[id]) {
		s.newest[id] = modified
	}
	if o.Get("revoked").Bool() {
		s.revoked[id] = true
	}
	return nil
}

// addCurrent adds the indicators that are picked and still hold.
func (s *stix) addCurrent() error {
	now := time.Now()
	for _, o := range s.indicators {
		isPicked, err := s.filter.picks(o)
		switch {
		case !isPicked:
		case s.isOutdated(o, now):
			err = s.other()
		default:
			err = s.addIndicator(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stix) isOutdated(o *object, now time.Time) bool {
	id, until := o.Get("id").Str, o.Get("valid_until").Time()
	isReplaced := id != "" && (s.revoked[id] || o.Get("modified").Time().Before(s.newest[id]))
	isExpired := !until.IsZero() && !until.After(now)
	return isReplaced || isExpired || o.Get("revoked").Bool()
}

func (s *stix) addIndicator(o *object) error {
	text := pattern(stixDetail).ReplaceAllString(o.Get("pattern").Str, "")
	comparisons := strings.Join(pattern(stixComparison).FindAllString(text, -1), " ")
	var values []string
	for _, value := range pattern(stixValue).FindAllStringSubmatch(comparisons, -1) {
		values = append(values, value[1])
	}
	isSTIX := cmp.Or(o.Get("pattern_type").Str, "stix") == "stix"
	if len(values) == 0 || !isSTIX || matches(stixNarrowing, pattern(stixValue).ReplaceAllString(text, "")) {
		return s.other()
	}
	labels := strings.ToLower(o.Get("indicator_types").Raw + o.Get("labels").Raw)
	isBenign := strings.Contains(labels, `"benign"`)
	return s.judge(o.line, text, s.add(verdict{allows: isBenign}, values...))
}
