package feed

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// format says how to recognise one kind of feed, and how to read it.
type format struct {
	name    string
	sign    string // a pattern for the lines that only this format has
	live    string // a pattern for its lines that only look like comments
	weak    bool   // its lines could also be rows under a table's header
	holds   bool   // it has exceptions or sets
	refused bool   // it is recognised only to say that it is not read

	open   func(*parser) func(line string) error  // the reader gets trimmed lines that are not comments
	object func(*walker) func(gjson.Result) error // instead, for JSON; sign is then for its text
}

const quad = `\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}`

var formats []*format

// The readers refer to the table, so it cannot be a variable's first value.
func init() {
	formats = []*format{
		{name: "list", open: openList, live: `^![\pL\d*._-]*\.\pL[\pL\d-]+\.?(\s+[#;:].*)?$`}, // rbldnsd's !name
		{name: "table"},
		{name: "json", object: openRecords},
		{name: "hosts", weak: true, open: openHosts,
			sign: `^0 +[\w-]+\.[\w.-]*\pL(\s|$)|^(0\.0\.0\.0|127\.0\.0\.\d+|::1?|255\.255\.255\.255|` +
				`f[ef]\w\w::\S*)\s+(0\.0\.0\.0|[\w.-]*\pL[^\s,;|]*)(\s|#|$)`},
		{name: "sinkhole", open: openHosts},
		{name: "adblock", holds: true, open: openAdblock, live: `^!#(if|endif)\b`,
			sign: `^(\[(Adblock|uBlock|AdGuard)|! (Title|Expires):|(@@)?\|\|[\w*.-]+[\^/$]|@@[|/]|` +
				`[\w.,~*-]+#[@?$%]?#[^\s#])`},
		{name: "dnsmasq", holds: true, open: openDnsmasq, sign: `^(address|local|server) ?= ?/`},
		{name: "unbound", holds: true, open: openUnbound, sign: `^(server:\s*$|local-(zone|data):)`},
		{name: "rpz", holds: true, open: openRPZ,
			sign: `^(\$(TTL|ORIGIN)\s|[\w@*.-]+\s+(\w+\s+){0,2}(SOA|CNAME)\s+(\*?\.|[\w@.-]+\s+[\w@(]|rpz-))`},
		{name: "delegated", open: openDelegated, sign: `^[a-z-]+\|[A-Z*]{0,2}\|(ipv4|ipv6|asn)\|[^|]+\|\d+\|`},
		{name: "tor", open: openTor, sign: `^Exit(Node|Address) `},
		{name: "nginx", holds: true, open: openNginx, sign: `^(deny|allow)\s+[^\s;]+\s*;`},
		{name: "apache", holds: true, open: openApache,
			sign: `(?i)^((deny|allow)\s+from\s|order\s+(allow|deny)\s*,|require\s+(not\s+)?(ip|host|all)\s|` +
				`<(Require|Limit|IfModule)|(Rewrite(Engine|Cond|Rule)|SetEnvIf\w*)\s)`},
		{name: "mikrotik", holds: true, open: openMikroTik,
			sign: `^(:do *\{ *)?(/ip(v6)?[ /]f\w*[ /](address-l|filter|nat|mangle|raw)|add .*\baddress=)`},
		{name: "nftables", holds: true, open: openNftables,
			sign: `^(define \w+ *= *(\{|$)|((add|create) )?(table|set) [\w. -]+\{|(nft )?(add|create) element |` +
				`elements *= *\{|flush (set \w+ \w|ruleset))`},
		{name: "ipset", holds: true, open: openIpset,
			sign: `^Type: (hash|bitmap):\S+$|^(ipset )?((-exist|-!) )?((create|-N) \S+ \w+(:|hash|map)|(add|` +
				`-A) ((-exist|-!) )?[^\s=]+ [\da-fA-F]*[.:])`},
		{name: "peerguardian", weak: true, open: openPeerGuardian, live: `^[!;].*:` + quad + `-` + quad + `$`,
			sign: `^[^#]*:\s*` + quad + `\s*-\s*` + quad + `$`},
		{name: "emule", weak: true, holds: true, open: openEMule,
			sign: `^(` + quad + `\s*-\s*` + quad + `|[\d.]{15} , [\d.]{15})\s*,\s*\d{1,3}\s*(,|$)`},
		{name: "postfix", weak: true, holds: true, open: openPostfix,
			sign: `^[^\s#;]*[.:][^\s;]*\s+(OK|RELAY|DUNNO|REJECT|DISCARD|DEFER\w*|reject|dunno|permit\w*)(\s|$)`},
		{name: "zeek", holds: true, open: openZeek, live: `^#fields\t`, sign: `^#fields(\t.*)?\tindicator(\t|$)`},
		{name: "misp", holds: true, object: openMISP, sign: `"(to_ids|Attribute|Event)"\s*:`},
		{name: "stix", holds: true, object: openSTIX,
			sign: `"type"\s*:\s*"bundle"|"pattern_type"\s*:|"id"\s*:\s*"indicator--`},

		{name: "Snort or Suricata", refused: true,
			sign: `^(alert|drop|reject|pass|sdrop|block|log)\s+[\w-]+\s.*(->|<>)`},
		{name: "Cisco", refused: true,
			sign: `^((no )?(ip |ipv6 )?(access|prefix)-list\s|ip route\s|object-group\s|(\d+\s+)?(permit|deny)\s+(ip|` +
				`ipv6|tcp|udp|host|any|` + quad + `\s+\d))`},
		{name: "iptables", refused: true,
			sign: `^((\S*/)?ip6?tables\s|\*(filter|raw|nat|mangle)$|-[AI] \S+ (\d+ )?[-!][a-z -])`},
	}
}

// Formats returns the names that Options.Format takes.
func Formats() (names []string) {
	for _, f := range formats {
		if !f.refused {
			names = append(names, f.name)
		}
	}
	return names
}

func findFormat(is func(*format) bool) *format {
	if at := slices.IndexFunc(formats, is); at >= 0 {
		return formats[at]
	}
	return nil
}

func named(name string) *format {
	return findFormat(func(f *format) bool { return !f.refused && strings.EqualFold(f.name, name) })
}

// claimant returns the format, other than JSON's, whose sign a line has, or nil.
func claimant(line string) *format {
	return findFormat(func(f *format) bool { return f.object == nil && f.sign != "" && matches(f.sign, line) })
}

// patterns has each *regexp.Regexp by its text.
var patterns sync.Map

// pattern compiles on first use, so that a program which reads no feed does not pay.
func pattern(text string) *regexp.Regexp {
	compiled, ok := patterns.Load(text)
	if !ok {
		compiled, _ = patterns.LoadOrStore(text, regexp.MustCompile(text))
	}
	return compiled.(*regexp.Regexp)
}

func matches(expression, text string) bool { return pattern(expression).MatchString(text) }

func (p *parser) nameFormat() error {
	p.format = named(p.Options.Format)
	if p.format == nil && p.Options.Format != "" {
		return fmt.Errorf("no format is named %.40q: there are %s", p.Options.Format, strings.Join(Formats(), ", "))
	}
	return nil
}

// sample is the start of a feed.
type sample struct {
	lines.Chunk
	lines  []string // trimmed, less the comments
	top    int64    // where they begin
	signed *format  // that shows itself in the heading, or in a quarter of the lines
}

// sampleOf lets each of the first lines vote for the format whose sign it has.
func (p *parser) sampleOf(c *lines.Chunk) *sample {
	s := &sample{Chunk: lines.Chunk{Line: c.Line}}
	votes := map[*format]int{}
	for number, raw := range c.RawLines() {
		s.Data = append(s.Data, raw...)
		line := trim(string(raw))
		if isComment(line) {
			p.hasComments = true
		} else if !isBlank(line) {
			s.lines = append(s.lines, line)
			s.top = cmp.Or(s.top, number)
		}
		if f := claimant(line); f != nil {
			votes[f]++
			if len(s.lines) <= table.MaxProse && votes[f] == 1 { // a sign in the heading is enough by itself
				votes[f] += table.SampleSize / 4
			}
		}
		if len(s.lines) == table.SampleSize {
			break
		}
	}
	for _, f := range formats {
		if 4*votes[f] >= len(s.lines) && votes[f] > votes[s.signed] {
			s.signed = f
		}
	}
	return s
}

// isMarkup tells HTML and XML from <joe@mail.example> and from Apache's sections.
func (s *sample) isMarkup() bool {
	first := s.lines[0]
	if first[0] != '<' || kindOf(firstWord(first)) != nothing {
		return false
	}
	return s.signed != named("apache") || matches(`(?i)<(html|!doctype)`, first)
}

// recognise opens the reader for a feed that begins with c, unless that has only comments.
func (p *parser) recognise(c *lines.Chunk) error {
	s := p.sampleOf(c)
	if len(s.lines) == 0 {
		return nil
	}
	switch first := s.lines[0]; {
	case s.isMarkup():
		return fmt.Errorf("not a list: %.60q is HTML or XML, perhaps an error page", first)
	case p.format == nil && startsJSON([]byte(first)), p.format != nil && p.format.object != nil:
		p.read = p.openJSON(s.Data).readLine
		return nil
	case p.format == nil && s.signed != nil && s.signed.refused:
		return fmt.Errorf("these are %s rules, which can say more than a list does and are not read; "+
			"use the publisher's plain list", s.signed.name)
	case p.format == nil && (s.signed == nil || s.signed.weak), p.format == named("table"):
		layout, err := p.findTable(s)
		if err != nil {
			return err
		}
		if layout != nil {
			return p.openTable(layout)
		}
		if s.signed == nil && sharesAddress(s.lines) {
			return fmt.Errorf("line %d and those after it send names to one address; "+
				"if that blocks them, the format is sinkhole: %w", s.top, ErrFormat)
		}
	}
	p.format = cmp.Or(p.format, s.signed, named("list"))
	p.Report.Format = p.format.name
	p.holds = p.format.holds
	p.read = p.format.open(p)
	return nil
}
