package feed

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestBlockedRangesAgreeWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The end of IPv4, the start of IPv6 and the end of IPv6.
	var all []netip.Addr
	for _, start := range []string{"255.255.255.240", "::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:fff0"} {
		for addr, i := netip.MustParseAddr(start), 0; i < 16; addr, i = addr.Next(), i+1 {
			all = append(all, addr)
		}
	}
	for range 2000 {
		var spans []span
		best := make([]int, len(all)) // the deciding rule's score, which is odd if it blocks
		for range random.IntN(12) {
			first := random.IntN(len(all))
			width := random.IntN(16 - first%16)
			v := verdict{allows: random.IntN(2) == 0, rank: random.Int32N(2)}
			spans = append(spans, newSpan(entry{first: all[first], last: all[first+width]}, v))
			score := 1000*int(v.rank) + 10*(16-width) + map[bool]int{false: 1, true: 2}[v.allows]
			for i := first; i <= first+width; i++ {
				best[i] = max(best[i], score)
			}
		}
		blocked := blockedRanges(slices.Clone(spans))
		for i, addr := range all {
			got := slices.ContainsFunc(blocked, func(e entry) bool { return !addr.Less(e.first) && !e.last.Less(addr) })
			if got != (best[i]%2 == 1) {
				t.Fatalf("%v is blocked: %v, under %v", addr, got, spans)
			}
		}
	}
}

func TestANarrowerExceptionBeatsARange(t *testing.T) {
	got, err := read("net,action\n192.0.2.1-192.0.2.254,deny\n192.0.2.0/25,allow\n", Options{})
	if got != "192.0.2.128-192.0.2.254" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
}

func TestRepeatsAreCountedAndNotHeld(t *testing.T) {
	const lines = 200_000
	p := &parser{}
	for i := range lines {
		p.hold(rule{text: fmt.Sprint("h", i%100, ".example"), kind: name, verdict: verdict{rank: int32(-1 - i)}})
	}
	total := uint64(0)
	for _, r := range p.rules {
		total += r.times()
	}
	if total != lines || cap(p.rules) > 4*minRepeats {
		t.Errorf("%d rules in room for %d", total, cap(p.rules))
	}
	feed := strings.Repeat("allow 192.0.2.0/25;\ndeny 192.0.2.0/24;\ndeny 198.51.100.7;\n", minRepeats)
	var got recorder
	report, err := Read(strings.NewReader(feed), &got, Options{})
	if err != nil || report.Entries != minRepeats+1 ||
		!slices.Equal(slices.Compact(got), []string{"198.51.100.7", "192.0.2.128/25"}) {
		t.Errorf("%+v, %v", report, err)
	}
}
