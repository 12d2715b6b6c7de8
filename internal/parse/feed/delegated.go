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
		return p.addCounted(cells[3], cells[4])
	}
}

// addCounted adds an IPv4 range that is given by its start and its number of addresses.
func (p *parser) addCounted(start, countText string) error {
	first, _ := parseAddr(start)
	count, err := strconv.ParseUint(countText, 10, 32)
	if err != nil || count == 0 || !first.Is4() {
		return errSyntax
	}
	end := uint64(binary.BigEndian.Uint32(first.AsSlice())) + count - 1
	if end > math.MaxUint32 {
		return errSyntax
	}
	var last [4]byte
	binary.BigEndian.PutUint32(last[:], uint32(end))
	return p.addEntry(blocks, entry{first: first, last: netip.AddrFrom4(last)})
}
