package firewall

import (
	"cmp"
	"slices"
	"time"

	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// maxRecent is how many dropped sources an interface reports.
const maxRecent = 100

func (p *pins) status() (s Status, err error) {
	all, err := p.attached()
	if err != nil {
		return Status{}, err
	}
	for _, a := range all {
		described, err := p.describe(a)
		if err != nil {
			return Status{}, err
		}
		recent, err := p.recent(a)
		if err != nil {
			return Status{}, err
		}
		s.Interfaces = append(s.Interfaces, described)
		s.Recent = append(s.Recent, recent...)
	}
	slices.SortStableFunc(s.Recent, func(a, b Drop) int { return b.Last.Compare(a.Last) })

	err = p.withBans(func(bans *bpf.Bans) error {
		inForce, err := bans.InForce()
		s.Bans = publicBans(inForce)
		return err
	})
	slices.SortFunc(s.Bans, func(a, b Ban) int {
		return cmp.Or(
			a.Network.Addr().Compare(b.Network.Addr()),
			cmp.Compare(a.Network.Bits(), b.Network.Bits()),
			cmp.Compare(a.Tag, b.Tag),
		)
	})
	return s, err
}

func (p *pins) describe(a *attached) (Interface, error) {
	d := Interface{Name: a.Name, Options: a.Options, Entries: a.Entries, Loaded: a.Loaded, Detached: a.detached}
	if a.Trial != nil {
		d.Trial = &Trial{Options: a.Trial.Options, Entries: a.Trial.Entries, Loaded: a.Trial.Loaded}
	}
	if a.out == nil { // a load may have been killed between the two directions
		d.Outbound, d.Replies = false, false
	}
	counters, err := p.pinnedMap(a.folder, bpf.CountersSpec())
	if err != nil {
		return d, err
	}
	for direction, sum := range []*Counts{&d.In, &d.Out} {
		var cpus []bpf.Counts
		if err := counters.Lookup(uint32(direction), &cpus); err != nil {
			return d, err
		}
		for _, cpu := range cpus {
			sum.Passed += cpu.Passed
			sum.Dropped += cpu.Dropped
			sum.WouldDrop += cpu.WouldDrop
		}
	}
	return d, nil
}

// recent returns the sources that an interface dropped last, and those that its dry run would have.
func (p *pins) recent(a *attached) (drops []Drop, err error) {
	if a.isOld {
		return nil, nil // an older version's program records no sources
	}
	rings, err := p.pinnedMap(a.folder, bpf.RecentSpec())
	if err != nil {
		return nil, err
	}
	dropped, wouldDrop, err := bpf.RecentSources(rings)
	if err != nil || len(dropped)+len(wouldDrop) == 0 {
		return nil, err
	}
	now := time.Now()
	e, err := p.explainer(a)
	if err != nil {
		return nil, err
	}
	if e.trial == nil {
		wouldDrop = nil // that trial is over
	}
	dropped, wouldDrop = newest(dropped), newest(wouldDrop)
	for i, source := range slices.Concat(dropped, wouldDrop) {
		v, err := e.verdict(source.Addr)
		if err != nil {
			return nil, err
		}
		drop := Drop{
			Interface: a.Name, Address: source.Addr, Packets: source.Packets, Last: now.Add(-source.Age),
			Feeds: v.Feeds, Banned: len(v.Bans) > 0, DryRun: i >= len(dropped),
		}
		if drop.DryRun {
			drop.Feeds = v.Trial.Feeds
		}
		drops = append(drops, drop)
	}
	return drops, nil
}

// newest sorts the sources by age, and keeps the first maxRecent.
func newest(sources []bpf.Source) []bpf.Source {
	slices.SortFunc(sources, func(a, b bpf.Source) int {
		return cmp.Or(cmp.Compare(a.Age, b.Age), cmp.Compare(b.Packets, a.Packets), a.Addr.Compare(b.Addr))
	})
	return sources[:min(len(sources), maxRecent)]
}
