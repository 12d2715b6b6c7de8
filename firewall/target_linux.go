package firewall

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf"

	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// A target is an interface that is about to be loaded.
type target struct {
	label            // as it will be
	fresh   *list    // the part of the label that this load brings
	old     attached // zero before a first load
	bareIP  bool
	in, out *ebpf.Program // out is nil if no list needs it
}

// newTarget settles an interface's options, and whether its list is replaced or gets a trial beside it.
func newTarget(name string, change func(string, *Options) error, all []*attached) (*target, error) {
	dev, err := findDevice(name)
	if err != nil {
		return nil, err
	}
	t := &target{label: label{Name: name, Place: dev.place}}
	var opts Options
	for _, a := range all {
		if a.Place == t.Place && !a.detached {
			t.old, opts = *a, a.Options
			break
		}
		if a.detached && a.Name == name { // it has been made again, as ppp0 is for each session
			opts = a.Options
		}
	}
	opts.File, opts.DryRun = "", false
	if change != nil {
		if err := change(name, &opts); err != nil {
			return nil, err
		}
	}
	if err := t.settle(dev, opts); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

func (t *target) settle(dev device, opts Options) (err error) {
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

	t.fresh = &t.list
	if opts.DryRun && isLoaded && !t.old.Options.DryRun {
		if t.old.isOld {
			return ErrOldLoad
		}
		t.list, t.Trial = t.old.list, new(list)
		t.fresh = t.Trial
	}
	t.fresh.Options = opts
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
	if t.Options.watchesOutbound() || t.fresh.Options.watchesOutbound() {
		config.Outbound = true
		t.out, err = p.program(config)
	}
	return err
}

func (o Options) watchesOutbound() bool { return o.Outbound || o.Replies }

func (p *pins) configure(t *target) (*bpf.Config, error) {
	folder := filepath.Join(p.dir, t.Place.folder())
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
	if c.InForce, err = p.policy(&t.list); err != nil || !t.fresh.Options.DryRun {
		return c, err
	}

	trial := c.InForce
	if t.Trial == nil { // no list is in force, and the bans still are
		c.InForce.BansOnly, c.InForce.Ports, c.InForce.Flows = true, nil, nil
	} else if trial, err = p.policy(t.Trial); err != nil {
		return nil, err
	}
	c.Trial = &trial
	return c, bpf.ForgetTrial(c.Recent)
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
