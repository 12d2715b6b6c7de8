// Package firewall puts a blocklist into the Linux kernel, which then drops the
// packets of listed addresses with no process running.
//
// A load attaches a BPF program to an interface and pins it, so it lasts until
// an unload or a reboot. Every method of [Firewall] needs Linux 5.11 and root, and
// calls from any number of processes take turns. [WriteNft] and [WriteIpset] write
// a blocklist for other firewalls, and work on any system.
//
// A [Firewall] value holds no state. Everything is in the kernel, reached through the pins
// (files on a BPF file system) in one folder. Each call locks that folder, opens what it
// needs and closes it again, so one process can load a list and another can ban an address.
package firewall

import (
	"errors"
	"net/netip"
	"time"
)

// DefaultDir is where the zero Firewall keeps its pins.
const DefaultDir = "/sys/fs/bpf/bloomline"

// Firewall is the interfaces, bans and counters that are pinned in one folder.
type Firewall struct {
	Dir string // on a file system of type bpf; empty means DefaultDir
}

// Errors that errors.Is can tell apart. Any method can also fail with [io/fs.ErrPermission]
// for missing privileges, and with [errors.ErrUnsupported] for a system, kernel or
// interface that cannot do the job. Other failures, such as a lack of kernel memory or a pinned
// object that is not Bloomline's, have no name here; those of the kernel wrap its error.
var (
	// ErrNotLoaded is the error for a call that needs a blocklist where none is loaded.
	// [Firewall.BanMany] returns it for bans that it has made, and that drop nothing yet.
	ErrNotLoaded = errors.New("no blocklist is loaded")
	// ErrBusy is the error for an interface that another XDP program has.
	ErrBusy = errors.New("another XDP program is attached")
	// ErrPrivate is the error for a ban of private addresses while they all pass.
	ErrPrivate = errors.New("private and loopback addresses pass")
	// ErrBridge is the error for a load on a bridge without [Options.HostOnly].
	ErrBridge = errors.New("a list on a bridge does not filter the traffic between its ports")
	// ErrOptions is the error for options that are malformed or contradict each other.
	ErrOptions = errors.New("invalid options")
	// ErrOldLoad is the error for a list that an older version loaded, and that
	// cannot be read back until it has been loaded again.
	ErrOldLoad = errors.New("an older version loaded the list in force; load it again first")
)

// Options says how a blocklist is applied.
type Options struct {
	// File is what [Firewall.Status] says that the blocklist came from.
	File string `json:"file"`
	// Outbound also drops packets to listed addresses. It needs Linux 6.6.
	Outbound bool `json:"outbound"`
	// Replies lets this host, and those behind it, start connections to listed addresses.
	// It never applies to bans. It needs Linux 6.6, and cannot be combined with Outbound.
	Replies bool `json:"replies"`
	// Ports limits the list to these TCP and UDP destination ports, written like
	// "22,8000-8100". Empty means all traffic. Bans always apply to all traffic.
	Ports string `json:"ports"`
	// DryRun only counts what the list would drop. Bans go on dropping packets, and
	// so does a list that is already in force, with its own options.
	DryRun bool `json:"dry_run"`
	// DropPrivate applies the list and the bans to loopback, private, link-local,
	// carrier-grade NAT and unspecified addresses too.
	DropPrivate bool `json:"drop_private"`
	// HostOnly accepts a bridge, where the list meets only the traffic that this
	// host receives or routes, and none that passes between the bridge's ports.
	HostOnly bool `json:"host_only"`
	// Generic attaches after the driver, as is done anyway if it has no XDP. That
	// is slower, but some drivers reset the link when a first program is attached.
	Generic bool `json:"generic"`
}

// Status is what a Firewall has in force.
type Status struct {
	Interfaces []Interface // by name
	Bans       []Ban       // by address, then tag
	Recent     []Drop      // newest first; up to 100 for each interface, and 100 more for its dry run
}

// Interface is one interface with a blocklist.
type Interface struct {
	Name    string    `json:"name"`
	Options           // with DryRun, no list is in force, and this one is only counting
	Entries uint64    `json:"entries"` // as the blocklist was given them, names included
	Loaded  time.Time `json:"loaded"`
	// Trial is a dry run beside the list in force, or nil.
	Trial *Trial `json:"trial"`
	// Detached says that the interface has been deleted, or moved to another network
	// namespace. A new one of the same name has no blocklist until the next load.
	Detached bool `json:"detached"`
	// In and Out run from the interface's first load.
	In  Counts `json:"in"`
	Out Counts `json:"out"`
}

// Trial is a list that judges what the list in force passes, and drops nothing.
type Trial struct {
	Options
	Entries uint64    `json:"entries"`
	Loaded  time.Time `json:"loaded"`
}

// Counts is what became of the packets of one direction.
type Counts struct {
	Passed    uint64 `json:"passed"`
	Dropped   uint64 `json:"dropped"`
	WouldDrop uint64 `json:"would_drop"` // passed only by a dry run, and not among Passed
}

// Ban is a network that is dropped whether or not it is listed.
type Ban struct {
	Network netip.Prefix
	Left    time.Duration // 0 if it has no end
	Tag     string        // its owner, if it has one
}

// Drop is a source whose packets were dropped recently.
type Drop struct {
	Interface string     `json:"interface"`
	Address   netip.Addr `json:"address"`
	// Packets counts back as far as the kernel remembers: 256 changes of source on each CPU.
	Packets uint64    `json:"packets"`
	Last    time.Time `json:"last"`
	Feeds   []string  `json:"feeds"`   // those that list it now
	Banned  bool      `json:"banned"`  // now
	DryRun  bool      `json:"dry_run"` // the packets passed, and a dry run would have dropped them
}

// Verdict says what one interface does with packets from one address, and why.
type Verdict struct {
	Interface string
	Address   netip.Addr
	Ruling            // of the list in force and the bans
	Bans      []Ban   // those that hold the address, narrowest first
	Trial     *Ruling // what a dry run would do, or nil if there is none
}

// Ruling is what one blocklist and the bans make of an address.
type Ruling struct {
	// Dropped says that packets are dropped. Unless the address is banned, that
	// excludes replies and other ports where Options says so.
	Dropped bool
	// Feeds names the lists that hold the address, and then [blocklist.Banned] if the file bans it.
	Feeds []string
	// Allowed and Private say what spares the address. The allowlist is taken out
	// of the feeds when they are compiled, so an allowed address has none.
	Allowed, Private bool
	Options          Options
}
