package blocklist_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/internal/exact/addrset"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// BenchmarkScreens compares screens: the small structures that rule most addresses out before
// the exact search. Each one stands before the same IPv4 ranges, and takes addresses in bursts.
// The set's own choice is "chosen": a bitmap of /22s for the real
// lists, and a blocked filter for the hosts.
func BenchmarkScreens(b *testing.B) {
	for _, w := range []workload{realIPv4, hostsIPv4} {
		b.Run(w.name, func(b *testing.B) {
			var table addrset.Table4
			var chosenBytes int
			p := w.prepare(b, func(lists [][]netip.Prefix) func(netip.Addr) bool {
				table, chosenBytes = tableOf(b, lists)
				return func(addr netip.Addr) bool { return table.Contains(addrset.V4Of(addr)) }
			})
			var contenders []contender
			sizes := map[string]int{"chosen": chosenBytes}
			for _, length := range []int{16, 24, 28} {
				name := fmt.Sprint("slash", length)
				bitmap := bitmapOf(b, p.lists, length)
				shift := (32 - length) & 31
				sizes[name] = len(bitmap)
				lookUp := func(burst []netip.Addr, passed []bool) int {
					for i, addr := range burst {
						network := addrset.V4Of(addr) >> shift
						passed[i] = bitmap[network>>3]>>(network&7)&1 != 0
					}
					return table.ConfirmMarks(burst, passed)
				}
				contenders = append(contenders, contender{name, p.inBursts(addrset.Burst, lookUp)})
			}
			chosen := func(burst []netip.Addr, found []bool) int {
				n, _, _ := table.Mark(burst, found, nil)
				return n
			}
			contenders = append(contenders, contender{"chosen", p.inBursts(addrset.Burst, chosen)})
			p.race(b, contenders...)
			for name, size := range sizes {
				reportSize(b, name, uint64(size))
			}
		})
	}
}

// hugePages returns memory like that of an open set.
func hugePages(b *testing.B, size int) *mem.Region {
	region, err := mem.Alloc(uint64(max(size, mem.HugePage)))
	testenv.Check(b, err)
	b.Cleanup(func() { region.Close() })
	return region
}

func tableOf(b *testing.B, lists [][]netip.Prefix) (_ addrset.Table4, screenBytes int) {
	const seed = 1
	var set addrset.Set4
	for _, prefix := range slices.Concat(lists...) {
		set.Add(ends(prefix))
	}
	sections, err := set.Table(seed)
	testenv.Check(b, err)
	var region *mem.Region
	for i, section := range sections {
		region = hugePages(b, len(section))
		sections[i] = append(region.Bytes()[:0], section...)
	}
	table, err := addrset.OpenTable4(sections, seed, region)
	testenv.Check(b, err)
	return table, len(sections[2]) + len(sections[3])
}

func ends(prefix netip.Prefix) (first, last addrset.V4) {
	first = addrset.V4Of(prefix.Masked().Addr())
	return first, first | ^addrset.V4(0)>>prefix.Bits()
}

func bitmapOf(b *testing.B, lists [][]netip.Prefix, length int) []byte {
	size := 1 << length / 8
	bitmap := hugePages(b, size).Bytes()[:size]
	for _, prefix := range slices.Concat(lists...) {
		first, last := ends(prefix)
		for network := first >> (32 - length); network <= last>>(32-length); network++ {
			bitmap[network>>3] |= 1 << (network & 7)
		}
	}
	return bitmap
}
