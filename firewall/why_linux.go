package firewall

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// A listView is a loaded list, with its tables open for lookups.
type listView struct {
	*list
	view *bpf.View
}

func (p *pins) viewList(l *list) (*listView, error) {
	tables, err := bpf.OpenTables(*l.Layout)
	if err != nil {
		return nil, err
	}
	p.closeLater(tables)
	view, err := tables.View()
	if err != nil {
		return nil, err
	}
	p.closeLater(view)
	return &listView{l, view}, nil
}

func (l *listView) sparesAsPrivate(network netip.Prefix) bool {
	return !l.Options.DropPrivate && exact.IsPrivate(network)
}

func (l *listView) feeds(addr netip.Addr) []string {
	feeds := l.view.Lists(addr)
	if l.view.HasSavedBan(addr) {
		feeds = append(feeds, blocklist.Banned)
	}
	return feeds
}

// rule decides as the kernel's program does, for an address that is on those feeds.
func (l *listView) rule(addr netip.Addr, feeds []string, banned bool) Ruling {
	host := exact.Host(addr)
	r := Ruling{Feeds: feeds, Allowed: l.view.Allows(host), Private: l.sparesAsPrivate(host), Options: l.Options}
	r.Dropped = (banned || len(feeds) > 0) && !r.Allowed && !r.Private
	return r
}

// An explainer gives the verdicts of one interface.
type explainer struct {
	name  string
	main  *listView
	trial *listView // nil if there is no dry run; the same as main if the only list is on trial
	bans  *bpf.Bans
}

func (p *pins) explainer(a *attached) (e *explainer, err error) {
	if a.isOld {
		return nil, fmt.Errorf("%s: %w", a.Name, ErrOldLoad)
	}
	e = &explainer{name: a.Name}
	if e.bans, err = p.bans(); err != nil {
		return nil, err
	}
	if e.main, err = p.viewList(&a.list); err != nil {
		return nil, err
	}
	if a.Options.DryRun {
		e.trial = e.main
	} else if a.Trial != nil {
		e.trial, err = p.viewList(a.Trial)
	}
	return e, err
}

func (e *explainer) verdict(addr netip.Addr) (Verdict, error) {
	bans, err := e.bans.Covering(addr)
	if err != nil {
		return Verdict{}, err
	}
	var feedsInForce []string
	if !e.main.Options.DryRun {
		feedsInForce = e.main.feeds(addr)
	}
	v := Verdict{Interface: e.name, Address: addr, Bans: publicBans(bans)}
	v.Ruling = e.main.rule(addr, feedsInForce, len(bans) > 0)
	if e.trial != nil {
		v.Trial = new(e.trial.rule(addr, e.trial.feeds(addr), len(bans) > 0))
	}
	return v, nil
}

func (p *pins) why(addrs []netip.Addr) ([]Verdict, error) {
	all, err := p.attached()
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(a *attached) bool { return a.detached })
	if len(all) == 0 {
		return nil, ErrNotLoaded
	}
	verdicts := make([]Verdict, len(addrs)*len(all))
	for i, a := range all {
		e, err := p.explainer(a)
		if err != nil {
			return nil, err
		}
		for j, addr := range addrs {
			if verdicts[j*len(all)+i], err = e.verdict(addr); err != nil {
				return nil, err
			}
		}
	}
	return verdicts, nil
}
