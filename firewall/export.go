package firewall

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"regexp"
	"slices"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact"
)

// ExportOptions says how [WriteNft] and [WriteIpset] write a blocklist.
type ExportOptions struct {
	// Name is the table for nft, or how the sets' names begin for ipset. Empty means "bloomline".
	Name string
	// DropPrivate keeps the networks that [Options.DropPrivate] describes. Without it they are left out.
	DropPrivate bool
}

// An ipset's name has at most 31 characters, and ours end in up to five more.
var setName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,25}$`)

// WriteNft writes the addresses of set as input for `nft -f`: one transaction that replaces the
// contents of the sets listed4 and listed6, and leaves the table's chains as they are.
// Its errors are [ErrOptions] for a bad name, those of [blocklist.Set.Intact], and those of w.
func WriteNft(w io.Writer, set *blocklist.Set, opts ExportOptions) error {
	return opts.export(w, set, writeNft)
}

// WriteIpset writes the addresses of set as input for `ipset restore`. That fills two new sets
// and swaps them in, so rules never meet half a list. Its errors are those of [WriteNft].
func WriteIpset(w io.Writer, set *blocklist.Set, opts ExportOptions) error {
	return opts.export(w, set, writeIpset)
}

// A format writes the networks, and returns the text that puts them in force.
type format func(out *bufio.Writer, name string, networks iter.Seq[netip.Prefix]) (ending string)

func (o ExportOptions) export(w io.Writer, set *blocklist.Set, write format) error {
	name := cmp.Or(o.Name, "bloomline")
	if !setName.MatchString(name) {
		return fmt.Errorf("%w: a name is a letter, then up to 25 letters, digits, dashes and underscores", ErrOptions)
	}
	networks := set.Prefixes()
	if !o.DropPrivate {
		networks = withoutPrivate(networks)
	}
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error for Flush
	ending := write(out, name, networks)
	// If the set's file was overwritten midway, leave out the ending, so that no tool puts half a list in force.
	if err := set.Intact(); err != nil {
		return err
	}
	fmt.Fprint(out, ending)
	return out.Flush()
}

func withoutPrivate(networks iter.Seq[netip.Prefix]) iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		for network := range networks {
			parts := []netip.Prefix{network}
			if slices.ContainsFunc(exact.Private, network.Overlaps) {
				parts = publicParts(network)
			}
			for _, part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}
}

func publicParts(network netip.Prefix) []netip.Prefix {
	var builder netipx.IPSetBuilder
	builder.AddPrefix(network)
	for _, private := range exact.Private {
		builder.RemovePrefix(private)
	}
	parts, _ := builder.IPSet() // every prefix is valid
	return parts.Prefixes()
}

func writeNetwork(out *bufio.Writer, before string, network netip.Prefix, after string) {
	line := append(out.AvailableBuffer(), before...)
	line = exact.AppendNetwork(line, network)
	line = append(line, after...)
	_, _ = out.Write(line) // Flush reports the error
}

func ipVersion(network netip.Prefix) int {
	if network.Addr().Is4() {
		return 4
	}
	return 6
}

func writeNft(out *bufio.Writer, name string, networks iter.Seq[netip.Prefix]) (ending string) {
	fmt.Fprintf(out, `table inet %[1]s {
	set listed4 { type ipv4_addr; flags interval; }
	set listed6 { type ipv6_addr; flags interval; }
}
flush set inet %[1]s listed4
flush set inet %[1]s listed6
`, name)
	version := 0
	for network := range networks {
		if v := ipVersion(network); v != version {
			fmt.Fprintf(out, "%sadd element inet %s listed%d {\n", ending, name, v)
			version = v
			ending = "}\n"
		}
		writeNetwork(out, "\t", network, ",\n")
	}
	return ending
}

func writeIpset(out *bufio.Writer, name string, networks iter.Seq[netip.Prefix]) (ending string) {
	// -exist accepts an existing set only if its maxelem is the same, so maxelem cannot depend on the list's size.
	fmt.Fprintf(out, `create %[1]s4 hash:net family inet %[2]s
create %[1]s4-new hash:net family inet %[2]s
create %[1]s6 hash:net family inet6 %[2]s
create %[1]s6-new hash:net family inet6 %[2]s
flush %[1]s4-new
flush %[1]s6-new
`, name, "maxelem 4294967295 -exist")
	add := [...]string{4: "add " + name + "4-new ", 6: "add " + name + "6-new "}
	for network := range networks {
		command := add[ipVersion(network)]
		if network.Bits() == 0 { // hash:net cannot hold that, so it gets the two halves
			writeNetwork(out, command, netip.PrefixFrom(network.Addr(), 1), "\n")
			network = netip.PrefixFrom(netipx.PrefixLastIP(network), 1).Masked()
		}
		writeNetwork(out, command, network, "\n")
	}
	return fmt.Sprintf("swap %[1]s4-new %[1]s4\nswap %[1]s6-new %[1]s6\ndestroy %[1]s4-new\ndestroy %[1]s6-new\n", name)
}
