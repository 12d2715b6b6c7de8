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

// steps is what a load has changed so far, each as the function that takes it back.
type steps []func() error

func (p *pins) load(set *blocklist.Set, change func(string, *Options) error, names []string) (err error) {
	defer func() { err = errors.Join(err, p.tidy()) }()
	all, err := p.attached()
	if err != nil {
		return err
	}
	var targets []*target
	isTarget := func(at place) bool {
		return slices.ContainsFunc(targets, func(t *target) bool { return t.Place == at })
	}
	for _, name := range names {
		t, err := newTarget(name, change, all)
		if err != nil {
			return err
		}
		if !isTarget(t.Place) {
			targets = append(targets, t)
		}
	}
	for _, a := range all {
		if a.detached && isTarget(a.Place) { // its index has been given out again, and its folder is in the way
			if err := a.remove(); err != nil {
				return err
			}
		}
	}
	if err := p.install(set, targets); err != nil {
		return err
	}

	// What is no longer wanted goes last, since that cannot be taken back.
	for _, t := range targets {
		if t.out == nil {
			err = errors.Join(err, t.old.out.remove())
		}
	}
	for _, a := range all {
		if a.detached && slices.Contains(names, a.Name) && !isTarget(a.Place) {
			err = errors.Join(err, a.remove())
		}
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
		t.fresh.Entries, t.fresh.Layout = set.Info().Entries, &tables.Layout
		if err := p.prepare(t); err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	var done steps
	for _, t := range targets {
		if err := p.apply(t, &done); err != nil {
			err = fmt.Errorf("%s: %w", t.Name, err)
			for _, undo := range slices.Backward(done) {
				err = errors.Join(err, undo())
			}
			return err
		}
	}
	return nil
}

func (p *pins) apply(t *target, done *steps) error {
	folder := filepath.Join(p.dir, t.Place.folder())
	var in, out link.Link // those that are new, and end with this process until they are pinned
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
	t.fresh.Loaded = time.Now()
	if err := p.bind(t.in, t.label); err != nil {
		return err
	}
	if err := done.set(t.old.in, t.in, in, filepath.Join(folder, inPin)); err != nil || t.out == nil {
		return err
	}
	return done.set(t.old.out, t.out, out, filepath.Join(folder, outPin))
}

// set gives an old hook the program, or else pins the new link that runs it.
func (s *steps) set(old *hook, program *ebpf.Program, fresh link.Link, pin string) error {
	if old == nil {
		*s = append(*s, (&hook{link: fresh}).remove)
		return fresh.Pin(pin)
	}
	err := old.link.Update(program)
	if err == nil {
		*s = append(*s, func() error { return old.link.Update(old.program) })
	}
	return err
}

// attachIn cannot displace a program: the kernel refuses a link that would.
func (t *target) attachIn() (link.Link, error) {
	opts := link.XDPOptions{Program: t.in, Interface: int(t.Place.Index), Flags: link.XDPDriverMode}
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
	// First, since a program before ours could end the chain.
	l, err := link.AttachTCX(link.TCXOptions{
		Program: t.out, Interface: int(t.Place.Index), Attach: ebpf.AttachTCXEgress, Anchor: link.Head(),
	})
	if errors.Is(err, ebpf.ErrNotSupported) {
		return nil, fmt.Errorf("%w: outbound filtering and replies need tcx, from Linux 6.6", errors.ErrUnsupported)
	}
	return l, err
}
