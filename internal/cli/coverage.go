package cli

import (
	"fmt"
	"io"
	"math"
	"math/big"
	"text/tabwriter"

	"github.com/bloomline/bloomline/blocklist"
)

// writeCoverage prints a table of what each list of a blocklist holds.
func writeCoverage(w io.Writer, info blocklist.Info) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(name string, c blocklist.Coverage) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t  %s\n",
			grouped(c.Entries), grouped(c.IPv4Addresses), vast(c.IPv6Addresses),
			grouped(c.Domains), grouped(c.Mailboxes), name)
	}
	fmt.Fprintln(table, "entries\tIPv4 addresses\tIPv6 addresses\tdomains\tmailboxes\t  list")
	for _, list := range info.Lists {
		row(printable(list.Name), list.Coverage)
	}
	if len(info.Lists) > 1 {
		row("(all together)", info.Coverage)
	}
	if info.Allowlist.Entries > 0 {
		row("(allowed, and left out above)", info.Allowlist)
	}
	return table.Flush()
}

// vast rounds a count of IPv6 addresses that is too long to read.
func vast(n *big.Int) string {
	if n.IsUint64() && n.Uint64() <= math.MaxUint32 {
		return grouped(n.Uint64())
	}
	return new(big.Float).SetInt(n).Text('e', 2)
}
