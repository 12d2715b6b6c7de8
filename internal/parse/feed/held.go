package feed

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// rule is an entry that is held until the feed ends, since an exception may
// follow. There may be millions, so it keeps only the text.
type rule struct {
	text, set string
	kind      kind
	repeats   uint32 // how many later copies it stands for
	verdict
}

func (r rule) times() uint64 { return 1 + uint64(r.repeats) }

func (r rule) entry() entry {
	if r.kind == name {
		return entry{text: r.text}
	}
	e, _ := parseEntry(r.text)
	return e
}

// identity is equal for the copies of a rule. Ranks below -1 are nginx's, which
// fall from line to line, so a later copy decides nothing.
func (r rule) identity() rule {
	r.repeats = 0
	r.rank = max(r.rank, -1)
	return r
}

// minRepeats is the fewest rules among which repeats are looked for.
const minRepeats = 1 << 14

func (p *parser) hold(r rule) {
	if len(p.rules) == cap(p.rules) {
		if len(p.rules) >= minRepeats && hasManyRepeats(p.rules) {
			p.rules = mergeRepeats(p.rules)
		}
		p.rules = slices.Grow(p.rules, len(p.rules)) // append would grow it by only a quarter
	}
	p.rules = append(p.rules, r)
}

// hasManyRepeats looks at a random sample. If each of n rules stands twice, a
// sample of 8√n has about 32 pairs.
func hasManyRepeats(rules []rule) bool {
	stride := int(math.Sqrt(float64(len(rules)))) / 8
	seen := map[rule]bool{}
	pairs := 0
	for group := range slices.Chunk(rules, stride) {
		picked := group[rand.IntN(len(group))].identity()
		if seen[picked] {
			pairs++
		}
		seen[picked] = true
	}
	return pairs >= 8
}

// mergeRepeats keeps the first copy of each rule, in place.
func mergeRepeats(rules []rule) []rule {
	places := map[rule]int{}
	kept := rules[:0]
	for _, r := range rules {
		if at, ok := places[r.identity()]; ok && kept[at].times()+r.times() <= math.MaxUint32 {
			kept[at].repeats += uint32(r.times())
			continue
		}
		// A part of a line would keep the whole chunk of input alive.
		r.text, r.set = strings.Clone(r.text), strings.Clone(r.set)
		places[r.identity()] = len(kept)
		kept = append(kept, r)
	}
	clear(rules[len(kept):])
	return kept
}
