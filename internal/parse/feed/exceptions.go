package feed

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/internal/parse/domain"
)

// resolve hands over the rules that were held, less their exceptions. Most rules
// overlap no exception, and go straight to the sink.
func (p *parser) resolve() error {
	if err := p.chooseSets(); err != nil {
		return err
	}
	exceptions := p.indexExceptions()
	var spans []span
	var names []rule
	for _, r := range p.rules {
		switch e := r.entry(); {
		case p.Allow && p.Exceptions > 0 && !r.allows:
			p.Others += r.times()
		case p.Allow || !exceptions.overlaps(e):
			for range r.times() {
				if err := p.emit(e); err != nil {
					return err
				}
			}
		case r.kind == name:
			names = append(names, r)
		default:
			spans = append(spans, newSpan(e, r.verdict))
		}
	}
	for _, blocked := range blockedRanges(spans) {
		if err := p.emit(blocked); err != nil {
			return err
		}
	}
	return p.resolveNames(names)
}

// exceptionIndex tells which entries overlap an exception.
type exceptionIndex struct {
	ranges []netipx.IPRange // in order
	names  map[string]bool  // true for an excepted name, and false for the domains above one
	buffer domain.Buffer
}

// indexExceptions also counts them.
func (p *parser) indexExceptions() *exceptionIndex {
	index := &exceptionIndex{names: map[string]bool{}}
	var addresses netipx.IPSetBuilder
	for _, r := range p.rules {
		if !r.allows {
			continue
		}
		p.Exceptions += r.times()
		if e := r.entry(); r.kind == address {
			addresses.AddRange(netipx.IPRangeFrom(e.first, e.last))
			continue
		}
		folded := foldName(r.text)
		index.names[folded] = true
		for above := parentName(folded); above != ""; above = parentName(above) {
			if !index.names[above] {
				index.names[above] = false
			}
		}
	}
	set, _ := addresses.IPSet() // each range is valid
	index.ranges = set.Ranges()
	return index
}

func (x *exceptionIndex) overlaps(e entry) bool {
	if e.kind() == address {
		i, _ := slices.BinarySearchFunc(x.ranges, e.first, func(r netipx.IPRange, first netip.Addr) int {
			return r.To().Compare(first)
		})
		return i < len(x.ranges) && !e.last.Less(x.ranges[i].From())
	}
	if len(x.names) == 0 {
		return false
	}
	folded := textOf(domain.Fold(&x.buffer, bytesOf(e.text)))
	_, found := x.names[folded]
	for above := parentName(folded); above != "" && !found; above = parentName(above) {
		found = x.names[above]
	}
	return found
}

func foldName(text string) string {
	var buffer domain.Buffer
	return string(domain.Fold(&buffer, bytesOf(text)))
}

// parentName returns the domain of a mailbox, or the domain above a domain, or "".
func parentName(folded string) string {
	if at := strings.LastIndexByte(folded, '@'); at >= 0 {
		return folded[at+1:]
	}
	_, parent, _ := strings.Cut(folded, ".")
	return parent
}

// resolveNames hands over the names that no broader rule overrules, and the
// exceptions that have a blocked domain above them.
func (p *parser) resolveNames(rules []rule) error {
	verdicts := map[string]verdict{}
	lost := 0
	for _, r := range rules {
		folded := foldName(r.text)
		old, isKnown := verdicts[folded]
		if !isKnown || r.rank > old.rank || r.rank == old.rank && r.allows {
			verdicts[folded] = r.verdict
		}
		if isKnown && old.allows != r.allows && verdicts[folded].allows {
			lost++
		}
	}
	if lost > 0 {
		const note = "entries left out, since the list both blocks and excepts them or their wildcards: %d"
		p.Notes = append(p.Notes, fmt.Sprintf(note, lost))
	}
	for _, folded := range slices.Sorted(maps.Keys(verdicts)) {
		if err := p.resolveName(folded, verdicts); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) resolveName(folded string, verdicts map[string]verdict) error {
	own := verdicts[folded]
	isOpposed := false
	for above := parentName(folded); above != ""; above = parentName(above) {
		v, ok := verdicts[above]
		if !ok || v.allows == own.allows {
			continue
		}
		if v.rank > own.rank {
			return nil
		}
		isOpposed = true
	}
	switch {
	case !own.allows:
		return p.emit(entry{text: folded})
	case isOpposed:
		return p.sink.ExceptName(folded)
	}
	return nil
}
