package firewall

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxPortRanges keeps the program short, since it compares a port with each range in turn.
const maxPortRanges = 256

type portRange struct{ First, Last uint16 }

// parsePorts reads [Options.Ports]. Empty text gives nil.
func parsePorts(text string) (ranges []portRange, err error) {
	if text == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
		if firstErr != nil || lastErr != nil || first > last {
			return nil, fmt.Errorf("%w: %.40q is not a port or a range of ports, as in 22,8000-8100", ErrOptions, item)
		}
		if len(ranges) == maxPortRanges {
			return nil, fmt.Errorf("%w: there are more than %d ports and ranges", ErrOptions, maxPortRanges)
		}
		ranges = append(ranges, portRange{uint16(first), uint16(last)})
	}
	return ranges, nil
}

// AppliesTo reports whether the list applies to a destination port. If Ports is malformed, it says yes.
func (o Options) AppliesTo(port uint16) bool {
	ranges, _ := parsePorts(o.Ports)
	holdsPort := func(r portRange) bool { return r.First <= port && port <= r.Last }
	return ranges == nil || slices.ContainsFunc(ranges, holdsPort)
}
