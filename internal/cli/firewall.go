package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/exact"
)

type firewallCmd struct {
	Pin string `placeholder:"DIR" default:"/sys/fs/bpf/bloomline" help:"The folder, on a BPF file system, that keeps what is loaded (${default})."`

	Load   firewallLoadCmd   `cmd:"" help:"Put a blocklist in force on an interface."`
	Ban    firewallBanCmd    `cmd:"" help:"Drop addresses or networks as well."`
	Unban  firewallUnbanCmd  `cmd:"" help:"Lift bans."`
	Why    firewallWhyCmd    `cmd:"" help:"Say whether an address is dropped, and why."`
	Status firewallStatusCmd `cmd:"" help:"Show the lists, counters, recent drops and bans."`
	Unload firewallUnloadCmd `cmd:"" help:"Take the blocklist off an interface."`
}

func (*firewallCmd) Help() string {
	return `It needs root, and no process stays running.

Examples:

    bloomline firewall load -i eth0 bad.blf
    bloomline firewall ban 198.51.100.7 --for 10m
    bloomline firewall why 198.51.100.7
    bloomline firewall status
    bloomline firewall unload -i eth0`
}

func (c *firewallCmd) wall() firewall.Firewall { return firewall.Firewall{Dir: c.Pin} }

// A nil flag was not given, and leaves the interface's setting as it is.
type firewallLoadCmd struct {
	Interface   []string `short:"i" required:"" sep:"none" placeholder:"NAME" help:"The interface. May be repeated."`
	Outbound    *bool    `negatable:"" help:"Also drop packets to listed addresses."`
	Replies     *bool    `negatable:"" help:"Let this host, and those behind it, start connections to listed addresses."`
	Ports       []string `sep:"none" xor:"ports" placeholder:"LIST" help:"Apply the list only to these TCP and UDP ports, such as 22,8000-8100."`
	NoPorts     bool     `xor:"ports" help:"Apply the list to all traffic again."`
	DropPrivate *bool    `negatable:"" help:"Apply the list to loopback, private, link-local, carrier-grade NAT and unspecified addresses too."`
	HostOnly    *bool    `negatable:"" help:"Accept a bridge, where only the traffic that this host receives or routes is filtered."`
	DryRun      bool     `help:"Only count what this list would drop. The list in force and the bans stay in force."`
	Generic     bool     `help:"Attach after the driver: slower, but it never resets the link."`
	Force       bool     `help:"Load even if the list or a ban holds your SSH client's address."`
	File        string   `arg:"" help:"A blocklist from bloomline compile."`
}

func (*firewallLoadCmd) Help() string {
	return `Run it again after each compile. An interface keeps its settings until a flag changes them, except for
--dry-run. Bans and counters stay. If the load fails, the old list stays in force.`
}

func (c *firewallLoadCmd) Run(e *env, parent *firewallCmd) error {
	if slices.Contains(c.Ports, "") {
		return errors.New("--ports needs a port; --no-ports applies the list to all traffic")
	}
	path, err := filepath.Abs(c.File)
	if err != nil {
		return err
	}
	set, err := blocklist.OpenMapped(c.File)
	if err != nil {
		return err
	}
	defer set.Close()
	guard, err := newSSHGuard(set, c.File, parent.wall())
	if err != nil {
		return err
	}
	change := func(name string, opts *firewall.Options) error {
		c.applyFlags(opts)
		opts.File = path
		if opts.Outbound && opts.Replies {
			return fmt.Errorf("%s: --outbound drops the connections that --replies is for; "+
				"give --no-outbound or --no-replies", name)
		}
		return guard.check(e, name, *opts, c.Force)
	}
	err = parent.wall().Update(set, change, c.Interface[0], c.Interface[1:]...)
	if errors.Is(err, firewall.ErrBridge) {
		return fmt.Errorf("%w; or give --host-only, to filter only what this host receives or routes", err)
	}
	if info := set.Info(); err == nil && info.IPv4Addresses == 0 && info.IPv6Addresses.Sign() == 0 && info.Bans == 0 {
		e.warnf("%s lists no address, so only bans will drop packets", c.File)
	}
	return err
}

func (c *firewallLoadCmd) applyFlags(opts *firewall.Options) {
	override := func(setting, flag *bool) {
		if flag != nil {
			*setting = *flag
		}
	}
	override(&opts.Outbound, c.Outbound)
	override(&opts.Replies, c.Replies)
	override(&opts.DropPrivate, c.DropPrivate)
	override(&opts.HostOnly, c.HostOnly)
	if len(c.Ports) > 0 || c.NoPorts {
		opts.Ports = strings.Join(c.Ports, ",")
	}
	opts.DryRun = c.DryRun
	opts.Generic = opts.Generic || c.Generic
}

// sshGuard keeps a load from cutting off the SSH client that runs it.
type sshGuard struct {
	client netip.AddrPort // with the server's port
	file   string
	feeds  []string      // those that list the client
	ban    *firewall.Ban // one that holds the client, unless the new list allows it
	status firewall.Status
}

func newSSHGuard(set *blocklist.Set, file string, wall firewall.Firewall) (g *sshGuard, err error) {
	g = &sshGuard{client: sshClient(), file: file}
	addr := g.client.Addr()
	if !addr.IsValid() {
		return g, nil
	}
	g.feeds = set.AddrLists(addr)
	if len(g.feeds) == 0 {
		// Only a ban tells an allowed address from one that is merely unlisted.
		if errors.Is(set.Ban(addr), blocklist.ErrAllowed) {
			return g, nil
		}
		set.Unban(addr)
	}
	g.status, err = wall.Status()
	if i := slices.IndexFunc(g.status.Bans, func(b firewall.Ban) bool { return b.Network.Contains(addr) }); i >= 0 {
		g.ban = &g.status.Bans[i]
	}
	return g, err
}

// check refuses options that would cut the client off, or only warns if they are forced or on trial.
// A ban that does no harm now can, once a load shortens the allowlist or drops private addresses.
func (g *sshGuard) check(e *env, name string, opts firewall.Options, force bool) error {
	addr, port := g.client.Addr(), g.client.Port()
	if !addr.IsValid() || !opts.DropPrivate && exact.IsPrivate(exact.Host(addr)) {
		return nil
	}
	if g.ban != nil {
		cause := fmt.Sprintf("the ban of %s holds %s, your SSH client", network{g.ban.Network}, addr)
		// A dry run applies the bans unless a list in force does so already.
		isInForce := func(i firewall.Interface) bool { return i.Name == name && !i.DryRun && !i.Detached }
		if harmless := opts.DryRun && slices.ContainsFunc(g.status.Interfaces, isInForce); !force && !harmless {
			return fmt.Errorf("%s; unban it, or give --force", cause)
		}
		e.warnf("%s", cause)
	}
	onPort := port == 0 || opts.AppliesTo(port) || slices.Contains(g.feeds, blocklist.Banned)
	if len(g.feeds) > 0 && onPort {
		cause := fmt.Sprintf("%s holds %s, your SSH client (on %s)", g.file, addr, strings.Join(g.feeds, " and "))
		if !force && !opts.DryRun {
			return fmt.Errorf("%s; compile it with that address under --allow, or give --force", cause)
		}
		e.warnf("%s", cause)
	}
	return nil
}

type firewallUnloadCmd struct {
	Interface []string `short:"i" required:"" sep:"none" placeholder:"NAME" help:"The interface. May be repeated."`
}

func (*firewallUnloadCmd) Help() string {
	return `The interface forgets its settings and counters. Bans stay, and apply again from the next load.`
}

func (c *firewallUnloadCmd) Run(parent *firewallCmd) (err error) {
	for _, name := range c.Interface {
		err = errors.Join(err, parent.wall().Unload(name))
	}
	return err
}
