package feed

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	stixValue      = `'((?:[^'\\]|\\.)*)'`
	stixComparison = `(?:ipv[46]-addr:value|domain-name:value|email-addr:value|network-traffic:(?:src|dst)_ref\.value|email-message:(?:from|sender)_ref\.value)` +
		`\s*(?:==?|ISSUBSET|IN)\s*(?:\((?:\s*` + stixValue + `\s*,?)+\)|` + stixValue + `)`
	// As in a list's 198.51.100.7:443, a port does not narrow an address.
	stixDetail = `network-traffic:\w+_ref\.type\s*=\s*'[\w-]+'\s+AND\s|\sAND\s+network-traffic:(\w+_port|\w+_ref\.type|protocols\[.\])\s*=\s*'?[\w-]+'?|/\*[^*]*\*/`
)

// openSTIX reads the indicators of STIX 2 that any one address, domain or mailbox would satisfy.
func openSTIX(w *walker) func(gjson.Result) error {
	var indicators []*object
	seen := map[string]bool{}        // by their whole text
	newest := map[string]time.Time{} // by id
	revoked := map[string]bool{}     // by id; a revocation is the last word
	w.atEnd = func() error {
		now := time.Now()
		for _, o := range indicators {
			id, until := o.Get("id").Str, o.Get("valid_until").Time()
			isReplaced := id != "" && (revoked[id] || o.Get("modified").Time().Before(newest[id]))
			if isReplaced || o.Get("revoked").Bool() || !until.IsZero() && !until.After(now) {
				w.Others++
			} else if err := w.addIndicator(o); err != nil {
				return err
			}
		}
		return nil
	}
	return w.eachObject(func(o *object) error {
		if o.Get("type").Str != "indicator" || seen[o.Raw] {
			return nil
		}
		seen[o.Raw] = true
		indicators = append(indicators, o)
		id := o.Get("id").Str
		if modified := o.Get("modified").Time(); modified.After(newest[id]) {
			newest[id] = modified
		}
		if o.Get("revoked").Bool() {
			revoked[id] = true
		}
		return nil
	})
}

func (p *parser) addIndicator(o *object) error {
	text := pattern(stixDetail).ReplaceAllString(o.Get("pattern").Str, "")
	var values []string
	for _, value := range pattern(stixValue).FindAllStringSubmatch(strings.Join(pattern(stixComparison).FindAllString(text, -1), " "), -1) {
		values = append(values, value[1])
	}
	if len(values) == 0 || cmp.Or(o.Get("pattern_type").Str, "stix") != "stix" ||
		matches(`\b(AND|NOT|FOLLOWEDBY|WITHIN|REPEATS|START)\b`, pattern(stixValue).ReplaceAllString(text, "")) {
		return p.other()
	}
	benign := strings.Contains(strings.ToLower(o.Get("indicator_types").Raw+o.Get("labels").Raw), `"benign"`)
	return p.judge(o.line, text, p.add(verdict{allows: benign}, values...))
}
