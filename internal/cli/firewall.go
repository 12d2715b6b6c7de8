package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
)

type firewallCmd struct {
	Pin string `placeholder:"DIR" default:"/sys/fs/bpf/bloomline" help:"${firewall_pin}"`

	Load   firewallLoadCmd   `cmd:"" help:"Load a blocklist on an interface."`
	Ban    firewallBanCmd    `cmd:"" help:"Ban addresses or networks, in addition to the list."`
	Unban  firewallUnbanCmd  `cmd:"" help:"Lift bans."`
	Why    firewallWhyCmd    `cmd:"" help:"Say whether an address is dropped, and why."`
	Status firewallStatusCmd `cmd:"" help:"Show the lists, counters, recent drops and bans."`
	Unload firewallUnloadCmd `cmd:"" help:"Remove the blocklist from an interface."`
}

var firewallFlagHelp = kong.Vars{
	"firewall_pin": "The folder for the pinned programs and maps, on a BPF file system. Default: ${default}.",
}

func (*firewallCmd) Help() string {
	return `It needs Linux and root. No process stays running.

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
	Interface   []string `short:"i" required:"" sep:"none" placeholder:"NAME" help:"The network interface. Repeatable."`
	Outbound    *bool    `negatable:"" help:"Also drop packets to listed addresses."`
	Replies     *bool    `negatable:"" help:"${firewall_load_replies}"`
	Ports       []string `sep:"none" xor:"ports" placeholder:"PORTS" help:"${firewall_load_ports}"`
	NoPorts     bool     `xor:"ports" help:"Apply the list to all traffic again."`
	DropPrivate *bool    `negatable:"" help:"${firewall_load_drop_private}"`
	HostOnly    *bool    `negatable:"" help:"${firewall_load_host_only}"`
	DryRun      bool     `help:"Only count what this list would drop. The current list and bans still apply."`
	Generic     bool     `help:"Use generic XDP, which is slower but never resets the link."`
	Force       bool     `help:"Load even if the list or a ban would block your SSH client."`
	File        string   `arg:"" help:"A blocklist from bloomline compile."`
}

var firewallLoadFlagHelp = kong.Vars{
	"firewall_load_replies": "Allow replies from listed addresses, so that this host and those behind it can " +
		"connect to them.",
	"firewall_load_ports": "Apply the list only to these TCP and UDP ports, such as 22,8000-8100.",
	"firewall_load_drop_private": "Apply the list and the bans to private addresses too. Those include loopback, " +
		"link-local, carrier-grade NAT and unspecified addresses.",
	"firewall_load_host_only": "Allow loading on a bridge. Only the traffic that this host receives or routes is " +
		"then filtered.",
}

func (*firewallLoadCmd) Help() string {
	return `Run it again after each compile. An interface keeps its settings, apart from --dry-run, until a flag
changes them. Bans and counters are kept. If the load fails, the old list still applies.`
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
	if err != nil {
		return err
	}
	info := set.Info()
	if info.IPv4Addresses == 0 && info.IPv6Addresses.Sign() == 0 && info.Bans == 0 {
		e.warnf("%s lists no address, so only bans will drop packets", c.File)
	}
	return nil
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

type firewallUnloadCmd struct {
	Interface []string `short:"i" required:"" sep:"none" placeholder:"NAME" help:"The network interface. Repeatable."`
}

func (*firewallUnloadCmd) Help() string {
	return `The interface's settings and counters are discarded. Bans are kept, and apply again after the next load.`
}

func (c *firewallUnloadCmd) Run(parent *firewallCmd) (err error) {
	for _, name := range c.Interface {
		err = errors.Join(err, parent.wall().Unload(name))
	}
	return err
}
