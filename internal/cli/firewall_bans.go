package cli

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/parse/lines"
)

type firewallBanCmd struct {
	For      banTime  `placeholder:"TIME" help:"${firewall_ban_for}"`
	Tag      string   `placeholder:"NAME" help:"The owner of the bans, such as a fail2ban jail."`
	Force    bool     `help:"Ban even your SSH client's address, or all of IPv4 or IPv6."`
	Networks []string `arg:"" optional:"" name:"network" help:"${firewall_ban_networks}"`
}

var firewallBanFlagHelp = kong.Vars{
	"firewall_ban_for": "How long the ban lasts, such as 90s, 10m, 12h or 7d. By default, or with -1s, it lasts " +
		"until unban or a reboot.",
	"firewall_ban_networks": "Addresses or networks. With - or none, they are read from standard input, one per line.",
}

func (*firewallBanCmd) Help() string {
	return `An address is dropped while any of its bans is active. A new ban replaces only a ban of the same network
with the same tag. A ban without a tag never shortens an earlier one.`
}

// banTime is a duration, where 0 means no end.
type banTime duration

// Decode takes the next argument even if it looks like a flag, since fail2ban writes a permanent ban as -1s.
func (t *banTime) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	switch {
	case token.IsEOL():
		return errors.New("it needs a time, such as 90s, 10m, 12h or 7d")
	case token.String() == "-1s":
		*t = 0
		return nil
	}
	return (*duration)(t).UnmarshalText([]byte(token.String()))
}

func (c *firewallBanCmd) Run(e *env, parent *firewallCmd) error {
	networks, err := readNetworks(e, c.Networks)
	if err != nil {
		return err
	}
	if !c.Force {
		if err := refuseLockout(networks); err != nil {
			return err
		}
	}
	err = parent.wall().BanMany(networks, time.Duration(c.For), c.Tag)
	switch {
	case errors.Is(err, firewall.ErrNotLoaded):
		// The bans were made, so fail2ban must not take this for a failure.
		e.warnf("%v", err)
		return nil
	case errors.Is(err, firewall.ErrPrivate):
		return fmt.Errorf("%w\nprivate addresses can be banned once the list is loaded with --drop-private", err)
	}
	return err
}

// refuseLockout returns an error for a ban that would cut off the operator, or everyone.
func refuseLockout(networks []netip.Prefix) error {
	client := sshClient().Addr()
	for _, n := range networks {
		if n.Bits() == 0 {
			return fmt.Errorf("%s is a whole address family; --force bans it", n)
		}
		if n.Contains(client) {
			return fmt.Errorf("%s holds %s, your SSH client; --force bans it", network{n}, client)
		}
	}
	return nil
}

type firewallUnbanCmd struct {
	Tag      *string  `placeholder:"NAME" help:"Lift only the bans with this tag. Default: any tag."`
	All      bool     `help:"Lift the bans of every network."`
	Networks []string `arg:"" optional:"" name:"network" help:"${firewall_unban_networks}"`
}

var firewallUnbanFlagHelp = kong.Vars{
	"firewall_unban_networks": "Addresses or networks, exactly as they were banned. With - or none, they are read " +
		"from standard input, one per line.",
}

// Run succeeds for a ban that has already ended, as fail2ban needs.
func (c *firewallUnbanCmd) Run(e *env, parent *firewallCmd) error {
	var tag string
	if c.Tag != nil {
		tag = *c.Tag
		// An unset shell variable must not lift the bans of every owner.
		if tag == "" {
			return errors.New("--tag needs a name; without the flag, the bans of every tag are lifted")
		}
	}
	wall := parent.wall()
	if c.All {
		if len(c.Networks) > 0 {
			return errors.New("--all takes no address")
		}
		return wall.UnbanAll(tag)
	}
	networks, err := readNetworks(e, c.Networks)
	if err != nil {
		return err
	}
	lifted, err := wall.UnbanMany(networks, tag)
	if err != nil {
		return err
	}
	if tag == "" && slices.Contains(lifted, false) {
		if err := refuseMisnamed(wall, networks, lifted); err != nil {
			return err
		}
	}
	for i, n := range networks {
		if lifted[i] {
			continue
		}
		if tag == "" {
			e.warnf("%s was not banned", network{n})
		} else {
			e.warnf("%s had no ban with the tag %s", network{n}, tag)
		}
	}
	return warnOfStillDropped(e, wall, networks)
}

// refuseMisnamed fails for a network that had no ban of its own, but overlaps a ban of another size.
// For example, unbanning 192.0.2.7 lifts nothing while 192.0.2.0/24 is banned.
func refuseMisnamed(wall firewall.Firewall, networks []netip.Prefix, lifted []bool) error {
	status, err := wall.Status()
	if err != nil {
		return err
	}
	// The bans are sorted, and networks overlap only if one is inside the other. Leaving out the
	// inner ones gives a list with no overlaps, which a binary search can use.
	var widest []netip.Prefix
	for _, ban := range status.Bans {
		if len(widest) == 0 || !widest[len(widest)-1].Overlaps(ban.Network) {
			widest = append(widest, ban.Network)
		}
	}
	for i, n := range networks {
		at, overlaps := slices.BinarySearchFunc(widest, n, func(ban, n netip.Prefix) int {
			if ban.Overlaps(n) {
				return 0
			}
			return ban.Addr().Compare(n.Addr())
		})
		if overlaps && !lifted[i] {
			return fmt.Errorf("%s has no ban of its own; name the ban as it was made, such as %s",
				network{n}, network{widest[at]})
		}
	}
	return nil
}

// warnOfStillDropped says which of the networks a list or another ban still drops.
// It checks the first address of each.
func warnOfStillDropped(e *env, wall firewall.Firewall, networks []netip.Prefix) error {
	addrs := make([]netip.Addr, len(networks))
	for i, n := range networks {
		addrs[i] = n.Addr()
	}
	verdicts, err := wall.Why(addrs...)
	if errors.Is(err, firewall.ErrNotLoaded) || errors.Is(err, firewall.ErrOldLoad) {
		return nil
	}
	for _, v := range verdicts {
		if v.Dropped {
			e.warnf("%s stays dropped on %s: %s", v.Address, v.Interface, reasons(v.Ruling, v.Bans))
		}
	}
	return err
}

// readNetworks parses all of its input before anything is changed. It returns each network once.
func readNetworks(e *env, args []string) (networks []netip.Prefix, err error) {
	if len(args) == 0 {
		if input.IsTerminal(e.inputs.Stdin) {
			return nil, errors.New("name an address or a network, or - for standard input")
		}
		args = []string{"-"}
	}
	seen := map[network]bool{}
	add := func(text []byte) error {
		var n network
		if err := n.UnmarshalText(text); err != nil {
			return err
		}
		if !seen[n] {
			seen[n] = true
			networks = append(networks, n.Prefix)
		}
		return nil
	}
	for _, arg := range args {
		if arg == "-" {
			err = eachStdinEntry(e, add)
		} else {
			err = add([]byte(arg))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(networks) == 0 {
		// An empty list is no error, but an unset variable in `ban $ADDRESS` looks just the same.
		e.warnf("no address was given, as an argument or on standard input")
	}
	return networks, nil
}

// eachStdinEntry visits the lines of standard input, without comments and empty lines.
func eachStdinEntry(e *env, visit func([]byte) error) error {
	return e.inputs.Each(nil, func(r *input.Reader) error {
		return r.Chunks(func(chunk *input.Chunk) error {
			for number, line := range chunk.Lines() {
				entry, _, _ := bytes.Cut(line, []byte("#"))
				entry = lines.Trim(entry)
				if len(entry) == 0 {
					continue
				}
				if err := visit(entry); err != nil {
					return chunk.At(number, err)
				}
			}
			return nil
		})
	})
}

// network is a network as users write it: a single address has no /32 or /128.
type network struct{ netip.Prefix }

func (n *network) UnmarshalText(text []byte) error {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = exact.Canonical(exact.Host(addr))
		return nil
	}
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf("%.80q is not an address or a network", text)
	}
	n.Prefix = exact.Canonical(prefix)
	return nil
}

func (n network) String() string { return string(exact.AppendNetwork(nil, n.Prefix)) }
