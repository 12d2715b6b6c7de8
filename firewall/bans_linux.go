package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/cilium/ebpf"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// The kernel must have room for every tag that checkTag accepts.
var _ [bpf.MaxTag - maxTag]struct{}

// bans opens the maps of bans, and makes those that are missing.
func (p *pins) bans() (*bpf.Bans, error) {
	return bpf.OpenBans(func(spec *ebpf.MapSpec) (*ebpf.Map, error) { return p.pinnedMap(p.dir, spec) })
}

// withBans calls use unless the folder has no maps of bans.
func (p *pins) withBans(use func(*bpf.Bans) error) error {
	if p.dir == "" || isMissing(filepath.Join(p.dir, bansPin)) {
		return nil
	}
	bans, err := p.bans()
	if err != nil {
		return err
	}
	return use(bans)
}

func (p *pins) ban(networks []netip.Prefix, d time.Duration, tag string) error {
	lists, err := p.listsThatApplyBans()
	if err != nil {
		return err
	}
	var useful []netip.Prefix
	var refusals []error
	for _, network := range networks {
		if cause := sparedEverywhere(network, lists); cause != nil {
			refusals = append(refusals, fmt.Errorf("cannot ban %s: %w", network, cause))
		} else {
			useful = append(useful, network)
		}
	}
	bans, err := p.bans()
	if err != nil {
		return err
	}
	if err := bans.Add(useful, d, tag); err != nil {
		return errors.Join(append(refusals, err)...)
	}
	if len(lists) == 0 {
		// Keeping these bans unchecked is safe, since the program itself spares allowed and private addresses.
		return fmt.Errorf("%w, so bans are kept, but drop nothing until the next load", ErrNotLoaded)
	}
	return errors.Join(refusals...)
}

// listsThatApplyBans opens the list of each interface on which a ban would drop packets now.
func (p *pins) listsThatApplyBans() ([]*listView, error) {
	all, err := p.attached()
	if err != nil {
		return nil, err
	}
	var lists []*listView
	for _, a := range all {
		// The dry run of an older version only counts banned packets.
		onlyCounts := a.isOld && a.Options.DryRun
		if a.detached || onlyCounts {
			continue
		}
		list, err := p.viewList(&a.list)
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// sparedEverywhere says why every list spares the whole network. It returns nil if one does not, or if there is none.
func sparedEverywhere(network netip.Prefix, lists []*listView) (cause error) {
	for _, list := range lists {
		switch {
		case list.view.Allows(network):
			cause = blocklist.ErrAllowed
		case list.sparesAsPrivate(network):
			cause = ErrPrivate
		default:
			return nil
		}
	}
	return cause
}

// unban sets lifted[i] if networks[i] had a ban to lift.
func (p *pins) unban(networks []netip.Prefix, tag string, lifted []bool) error {
	return p.withBans(func(bans *bpf.Bans) (err error) {
		for i, network := range networks {
			if !network.IsValid() {
				continue
			}
			lifted[i], err = bans.Remove(exact.Canonical(network), tag)
			if err != nil {
				return err
			}
		}
		return p.removeUnused()
	})
}

func (p *pins) unbanAll(tag string) error {
	return p.withBans(func(bans *bpf.Bans) error {
		if err := bans.RemoveAll(tag); err != nil {
			return err
		}
		return p.removeUnused()
	})
}

func publicBans(stored []bpf.Ban) (bans []Ban) {
	for _, ban := range stored {
		bans = append(bans, Ban(ban))
	}
	return bans
}
