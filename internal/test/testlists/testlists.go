// Package testlists gives tests and benchmarks the networks in real blocklists. It
// reads them in a way that is too simple to share a mistake with the feed parser.
package testlists

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The lists in ../shared/blocklists that hold addresses.
var (
	IPv4 = []string{
		"firehol_level1.netset", "ipsum.txt", "spamhaus_drop.txt",
		"dshield_block.txt", "feodo_ipblocklist.csv", "ipset_restore.conf",
	}
	IPv6 = []string{"cymru_fullbogons_ipv6.txt", "spamhaus_dropv6.txt"}
)

// Prefixes returns the first address or network on each line of a list.
func Prefixes(t testing.TB, name string) (prefixes []netip.Prefix) {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, "blocklists/"+name))
	testenv.Check(t, err)
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' || line[0] == ';' {
			continue
		}
		fields := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || r == '"' })
		for _, field := range fields {
			if name == "dshield_block.txt" {
				field += "/" + fields[2]
			} else if addr, err := netip.ParseAddr(field); err == nil {
				prefixes = append(prefixes, netip.PrefixFrom(addr, addr.BitLen()))
				break
			}
			if prefix, err := netip.ParsePrefix(field); err == nil {
				prefixes = append(prefixes, prefix)
				break
			}
		}
	}
	return prefixes
}
