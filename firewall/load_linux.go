package firewall

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// A load has three phases, so that a failure leaves the old lists in force. First it settles each
// interface's options and has the kernel verify the new programs, which no packet notices. Then it swaps
// the programs in, and swaps them back if any step fails. Last it removes what is no longer wanted.

// An undoLog holds, for each change that a load has made so far, the function that takes it back.
type undoLog []func() error

func (p *pins) load(set *blocklist.Set, change func(string, *Options) error, names []string) (err error) {
	defer func() { err = errors.Join(err, p.removeUnused()) }()
	all, err := p.attached()
	if err != nil {
		return err
	}
	targets, err := newTargets(names, change, all)
	if err != nil {
		return err
	}
	var replaced []*attached // interfaces that are gone, and whose name a target has now
	for _, a := range all {
		switch {
		case !a.detached:
		case hasTarget(targets, a.ID):
			// Its index has been given out again, so its folder is in the way.
			if err := a.remove(); err != nil {
				return err
			}
		case slices.Contains(names, a.Name):
			replaced = append(replaced, a)
		}
	}
	if err := p.install(set, targets); err != nil {
		return err
	}

	// These removals come last, since they cannot be taken back.
	for _, t := range targets {
		if t.out == nil {
			err = errors.Join(err, t.old.out.remove())
		}
	}
	for _, a := range replaced {
		err = errors.Join(err, a.remove())
	}
	return err
}

// install puts set on all the targets, or after an error on none.
func (p *pins) install(set *blocklist.Set, targets []*target) error {
	tables, err := bpf.NewTables(set)
	if err != nil {
		return fmt.Errorf("copying the blocklist into the kernel: %w", err)
	}
	p.closeLater(tables)
	for _, t := range targets {
		t.incoming.Entries = set.Info().Entries
		t.incoming.Layout = &tables.Layout
		if err := p.prepare(t); err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	var changes undoLog
	for _, t := range targets {
		if err := p.activate(t, &changes); err != nil {
			err = fmt.Errorf("%s: %w", t.Name, err)
			for _, undo := range slices.Backward(changes) {
				err = errors.Join(err, undo())
			}
			return err
		}
	}
	return nil
}

// activate makes the target's programs the ones that packets meet.
func (p *pins) activate(t *target, changes *undoLog) error {
	folder := filepath.Join(p.dir, t.ID.folder())
	var in, out link.Link // new links, which end with this call unless they are pinned
	var err error
	if t.old.in == nil {
		if in, err = t.attachIn(); err != nil {
			return err
		}
		p.closeLater(in)
	}
	if t.old.out == nil && t.out != nil {
		if out, err = t.attachOut(); err != nil {
			return err
		}
		p.closeLater(out)
	}
	t.incoming.Loaded = time.Now()
	if err := p.bindLabel(t.in, t.label); err != nil {
		return err
	}
	if err := changes.swapOrPin(t.old.in, t.in, in, filepath.Join(folder, inPin)); err != nil {
		return err
	}
	if t.out == nil {
		return nil
	}
	return changes.swapOrPin(t.old.out, t.out, out, filepath.Join(folder, outPin))
}

// swapOrPin makes an old hook run the program. If there is none, it pins the new link that already does.
func (u *undoLog) swapOrPin(old *hook, program *ebpf.Program, newLink link.Link, pin string) error {
	if old == nil {
		*u = append(*u, (&hook{link: newLink}).remove)
		return newLink.Pin(pin)
	}
	if err := old.link.Update(program); err != nil {
		return err
	}
	*u = append(*u, func() error { return old.link.Update(old.program) })
	return nil
}

// attachIn attaches the inbound program, in the driver if it can and otherwise as generic XDP.
// It cannot displace another program, since the kernel refuses a link that would.
func (t *target) attachIn() (link.Link, error) {
	opts := link.XDPOptions{Program: t.in, Interface: int(t.ID.Index), Flags: link.XDPDriverMode}
	if t.Options.Generic {
		opts.Flags = link.XDPGenericMode
	}
	l, err := link.AttachXDP(opts)
	switch {
	case errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EEXIST):
		return nil, ErrBusy
	case err != nil && !t.Options.Generic: // drivers have many ways to say that they cannot
		t.Options.Generic = true
		return t.attachIn()
	}
	return l, err
}

func (t *target) attachOut() (link.Link, error) {
	// Ours goes first in the chain, since a program before it could keep packets from reaching it.
	l, err := link.AttachTCX(link.TCXOptions{
		Program: t.out, Interface: int(t.ID.Index), Attach: ebpf.AttachTCXEgress, Anchor: link.Head(),
	})
	if errors.Is(err, ebpf.ErrNotSupported) {
		return nil, fmt.Errorf("%w: outbound filtering and replies need tcx, from Linux 6.6", errors.ErrUnsupported)
	}
	return l, err
}
