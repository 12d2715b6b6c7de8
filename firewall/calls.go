package firewall

import (
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact"
)

// A folderMode says what a call does if the folder of pins does not exist.
type folderMode int

const (
	readAsEmpty folderMode = iota
	createFolder
)

// Load puts set in force on the named interfaces of the caller's network namespace,
// in place of their earlier blocklists and options. Each packet meets the whole
// old list or the whole new one, and after an error the old lists are in force.
// Bans and counters stay. The kernel has its own copy, so set may then be closed.
//
// With [Options.DryRun] a list in force stays, and set runs beside it until the next load.
//
// Its errors are [ErrOptions], [ErrBridge], [ErrBusy], [ErrOldLoad] for a dry run, those of
// [blocklist.Set.Intact], and [io/fs.ErrNotExist] for a name that no interface has.
func (f Firewall) Load(set *blocklist.Set, opts Options, name string, more ...string) error {
	replace := func(_ string, current *Options) error {
		*current = opts
		return nil
	}
	return f.Update(set, replace, name, more...)
}

// Update is [Firewall.Load], except that each interface keeps its options unless change
// alters them. Only File and DryRun start out empty. A nil change alters nothing.
// It runs under the firewall's lock, so it must not call f.
//
// Its errors are those of [Firewall.Load], and any that change returns, which stops the load.
func (f Firewall) Update(
	set *blocklist.Set, change func(name string, opts *Options) error, name string, more ...string,
) error {
	names := append([]string{name}, more...)
	return f.withPins(createFolder, func(p *pins) error { return p.load(set, change, names) })
}

// Unload takes the blocklist off an interface, which forgets its options and counters, or
// returns [ErrNotLoaded]. The bans stay, and apply again from the next load.
func (f Firewall) Unload(name string) error {
	return f.withPins(readAsEmpty, func(p *pins) error { return p.unload(name) })
}

// Ban is [Firewall.BanMany] for one network, with no tag. It has the same errors.
func (f Firewall) Ban(network netip.Prefix, d time.Duration) error {
	return f.BanMany([]netip.Prefix{network}, d, "")
}

// BanMany drops networks on every loaded interface for a time, or with 0 until they are unbanned.
//
// The tag names the bans' owner, in up to 64 bytes of printable text. An address is dropped
// while any of its bans is in force. A ban replaces only one of the same network and tag,
// and a ban with an empty tag never shortens another.
//
// The allowlist wins, and private addresses pass unless [Options.DropPrivate] is in force.
// A ban that would have no effect for that reason is refused with [blocklist.ErrAllowed] or
// [ErrPrivate], and the others are still made. With [blocklist.ErrInvalid] for a bad
// argument, none is made.
//
// If no interface is filtered, all the bans are made and the error is [ErrNotLoaded].
// They drop nothing until the next load, and their time runs meanwhile.
func (f Firewall) BanMany(networks []netip.Prefix, d time.Duration, tag string) error {
	if d < 0 {
		return fmt.Errorf("%w: cannot ban for %v", blocklist.ErrInvalid, d)
	}
	if err := checkTag(tag); err != nil {
		return err
	}
	canonical := make([]netip.Prefix, len(networks))
	for i, network := range networks {
		if !network.IsValid() {
			return fmt.Errorf("%w: cannot ban %v", blocklist.ErrInvalid, network)
		}
		canonical[i] = exact.Canonical(network)
	}
	return f.withPins(createFolder, func(p *pins) error { return p.ban(canonical, d, tag) })
}

const maxTag = 64

func checkTag(tag string) error {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if len(tag) > maxTag || !utf8.ValidString(tag) || strings.ContainsFunc(tag, unprintable) {
		return fmt.Errorf("%w: the tag %.80q is not printable text of up to %d bytes",
			blocklist.ErrInvalid, tag, maxTag)
	}
	return nil
}

// Unban lifts every ban of just that network, and reports whether there was any.
// Its errors are those that any method has: [io/fs.ErrPermission], [errors.ErrUnsupported] and the kernel's.
func (f Firewall) Unban(network netip.Prefix) (lifted bool, err error) {
	each, err := f.UnbanMany([]netip.Prefix{network}, "")
	if err != nil {
		return false, err
	}
	return each[0], nil
}

// UnbanMany lifts the bans of just those networks that have the tag, or all their bans if it is
// empty. It reports for each network whether it had any. A bad tag is [blocklist.ErrInvalid].
func (f Firewall) UnbanMany(networks []netip.Prefix, tag string) (lifted []bool, err error) {
	if err := checkTag(tag); err != nil {
		return nil, err
	}
	lifted = make([]bool, len(networks))
	err = f.withPins(readAsEmpty, func(p *pins) error { return p.unban(networks, tag, lifted) })
	return lifted, err
}

// UnbanAll lifts every ban that has the tag, or every ban if it is empty. A bad tag is [blocklist.ErrInvalid].
func (f Firewall) UnbanAll(tag string) error {
	if err := checkTag(tag); err != nil {
		return err
	}
	return f.withPins(readAsEmpty, func(p *pins) error { return p.unbanAll(tag) })
}

// Status describes what is in force, which may be nothing.
// Its errors are those that any method has: [io/fs.ErrPermission], [errors.ErrUnsupported] and the kernel's.
func (f Firewall) Status() (status Status, err error) {
	err = f.withPins(readAsEmpty, func(p *pins) (err error) {
		status, err = p.status()
		return err
	})
	return status, err
}

// Why returns a verdict for each address on each loaded interface, in the order of the
// addresses. It reads the kernel's copy of the list, and not the file. Its errors are
// [ErrNotLoaded], [ErrOldLoad], and [blocklist.ErrInvalid] for the zero Addr.
func (f Firewall) Why(addrs ...netip.Addr) (verdicts []Verdict, err error) {
	canonical := make([]netip.Addr, len(addrs))
	for i, addr := range addrs {
		if !addr.IsValid() {
			return nil, fmt.Errorf("%w: the zero address", blocklist.ErrInvalid)
		}
		canonical[i] = addr.Unmap().WithZone("")
	}
	err = f.withPins(readAsEmpty, func(p *pins) (err error) {
		verdicts, err = p.why(canonical)
		return err
	})
	return verdicts, err
}
