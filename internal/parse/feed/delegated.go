package feed

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// openDelegated reads the registries' statistics:
// registry|country|type|start|count or length|date|status.
func openDelegated(p *parser) func(string) error {
	columns := []string{"registry", "country", "type", "start", "value", "date", "status"}
	filter := p.newRowFilter(columns)
	picksStatus := slices.Contains(filter.places, slices.Index(columns, "status"))
	return func(line string) error {
		cells := strings.Split(line, "|")
		switch {
		case len(cells) >= 6 && (cells[5] == "summary" || isDigits(strings.ReplaceAll(cells[0], ".", ""))):
			return nil // a total, or the version line
		case len(cells) < 7 || !isAny(cells[2], "asn ipv4 ipv6"):
			return errSyntax
		case !filter.picks(cells):
			return nil
		case cells[2] == "asn" || !picksStatus && isAny(cells[6], "available reserved ianapool ietf"):
			return p.other()
		case cells[2] == "ipv6":
			return p.add(blocks, cells[3]+"/"+cells[4])
		}
		first, _ := parseAddr(cells[3])
		count, err := strconv.ParseUint(cells[4], 10, 32)
		if err != nil || count == 0 || !first.Is4() || uint64(binary.BigEndian.Uint32(first.AsSlice()))+count-1 > math.MaxUint32 {
			return errSyntax
		}
		last := binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(first.AsSlice())+uint32(count-1))
		return p.addEntry(blocks, entry{first: first, last: netip.AddrFrom4([4]byte(last))})
	}
}
