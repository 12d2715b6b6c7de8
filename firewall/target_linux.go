package firewall

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cilium/ebpf"

	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// A target is an interface that is about to be loaded.
type target struct {
	label             // as it will be
	incoming *list    // the list that this load brings: the label's own, or its Trial
	old      attached // zero before a first load
	bareIP   bool
	in, out  *ebpf.Program // out is nil if no list needs it
}

// newTargets returns one target for each interface, even if it is named twice.
func newTargets(names []string, change func(string, *Options) error, all []*attached) ([]*target, error) {
	var targets []*target
	for _, name := range names {
		t, err := newTarget(name, change, all)
		if err != nil {
			return nil, err
		}
		if !hasTarget(targets, t.ID) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

func hasTarget(targets []*target, id interfaceID) bool {
	return slices.ContainsFunc(targets, func(t *target) bool { return t.ID == id })
}

// newTarget starts from the options that an interface has, and lets change alter them.
func newTarget(name string, change func(string, *Options) error, all []*attached) (*target, error) {
	dev, err := findDevice(name)
	if err != nil {
		return nil, err
	}
	t := &target{label: label{Name: name, ID: dev.id}}
	var opts Options
	for _, a := range all {
		if a.ID == t.ID && !a.detached {
			t.old = *a
			opts = a.Options
			break
		}
		if a.detached && a.Name == name { // it has been made again, as ppp0 is for each session
			opts = a.Options
		}
	}
	opts.File = ""
	opts.DryRun = false
	if change != nil {
		if err := change(name, &opts); err != nil {
			return nil, err
		}
	}
	if err := t.setOptions(dev, opts); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

// setOptions checks the options against the device, and decides whether the new list replaces
// the old one or runs beside it as a trial.
func (t *target) setOptions(dev device, opts Options) (err error) {
	if opts.Outbound && opts.Replies {
		return fmt.Errorf("%w: outbound filtering drops the connections whose replies would pass", ErrOptions)
	}
	if t.bareIP, err = dev.carriesBareIP(); err != nil {
		return err
	}
	if !opts.HostOnly {
		if err := dev.refuseBridge(); err != nil {
			return err
		}
	}
	isLoaded := t.old.in != nil
	switch {
	case !isLoaded:
		// A TUN device accepts a program in its driver, and then runs it only for TAP.
		opts.Generic = opts.Generic || t.bareIP
	case opts.Generic && !t.old.Options.Generic:
		return fmt.Errorf("%w: it has XDP in its driver, and can change to generic only after an unload",
			errors.ErrUnsupported)
	default:
		opts.Generic = t.old.Options.Generic
	}

	t.incoming = &t.list
	hasListInForce := isLoaded && !t.old.Options.DryRun
	if opts.DryRun && hasListInForce {
		if t.old.isOld {
			return ErrOldLoad
		}
		t.list = t.old.list
		t.Trial = new(list)
		t.incoming = t.Trial
	}
	t.incoming.Options = opts
	return nil
}

// prepare has the kernel check the programs, and changes nothing that packets meet.
func (p *pins) prepare(t *target) error {
	config, err := p.configure(t)
	if err != nil {
		return err
	}
	if t.in, err = p.program(config); err != nil {
		return err
	}
	if t.Options.watchesOutbound() || t.incoming.Options.watchesOutbound() {
		config.Outbound = true
		t.out, err = p.program(config)
	}
	return err
}

func (o Options) watchesOutbound() bool { return o.Outbound || o.Replies }

// configure opens or makes the maps that the target's programs use.
func (p *pins) configure(t *target) (*bpf.Config, error) {
	folder := filepath.Join(p.dir, t.ID.folder())
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	c := &bpf.Config{BareIP: t.bareIP, Frags: kernelAtLeast(5, 18)}
	var err error
	if c.Bans, err = p.bans(); err != nil {
		return nil, err
	}
	if c.Counters, err = p.pinnedMap(folder, bpf.CountersSpec()); err != nil {
		return nil, err
	}
	if c.Recent, err = p.pinnedMap(folder, bpf.RecentSpec()); err != nil {
		return nil, err
	}
	if c.Scratch, err = p.newMap(bpf.ScratchSpec()); err != nil {
		return nil, err
	}
	if c.InForce, err = p.policy(&t.list); err != nil {
		return nil, err
	}
	if !t.incoming.Options.DryRun {
		return c, nil
	}
	return c, p.configureTrial(t, c)
}

// configureTrial adds the target's dry run to c, and forgets the sources that earlier ones noted.
func (p *pins) configureTrial(t *target, c *bpf.Config) error {
	if t.Trial == nil {
		// The only list is on trial, so the policy in force keeps nothing but the bans.
		c.Trial = new(c.InForce)
		c.InForce.BansOnly = true
		c.InForce.Ports = nil
		c.InForce.Flows = nil
	} else {
		trial, err := p.policy(t.Trial)
		if err != nil {
			return err
		}
		c.Trial = &trial
	}
	return bpf.ForgetTrial(c.Recent)
}

func (p *pins) policy(l *list) (bpf.Policy, error) {
	policy := bpf.Policy{Outbound: l.Options.Outbound, DropPrivate: l.Options.DropPrivate}
	ports, err := parsePorts(l.Options.Ports)
	if err != nil {
		return policy, err
	}
	for _, r := range ports {
		policy.Ports = append(policy.Ports, bpf.PortRange(r))
	}
	if policy.Tables, err = bpf.OpenTables(*l.Layout); err != nil {
		return policy, err
	}
	p.closeLater(policy.Tables)
	switch {
	case !l.Options.Replies:
	case l.Options.DryRun:
		// In a trial this host still answers listed clients, and those flows must not outlast it.
		policy.Flows, err = p.newMap(bpf.FlowsSpec())
	default:
		// Interfaces share the flows, since a reply may come back by another one.
		policy.Flows, err = p.pinnedMap(p.dir, bpf.FlowsSpec())
	}
	return policy, err
}

// program loads a program into the kernel, and makes its lists' tables last as long as it does.
func (p *pins) program(config *bpf.Config) (*ebpf.Program, error) {
	program, err := ebpf.NewProgram(config.Spec())
	if err != nil {
		return nil, err
	}
	p.closeLater(program)
	if config.Trial != nil {
		if err := config.Trial.Tables.Bind(program); err != nil {
			return nil, err
		}
	}
	return program, config.InForce.Tables.Bind(program)
}
