package cli

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bloomline/bloomline/firewall"
)

type firewallStatusCmd struct {
	JSON       bool `xor:"format" help:"Print JSON."`
	Prometheus bool `xor:"format" help:"Print the counters for node_exporter's textfile collector."`
}

func (*firewallStatusCmd) Help() string {
	return `The exit code is 1 if no blocklist is loaded, or if an interface that had one has been deleted or moved to
another network namespace. With --prometheus the exit code is 0 in those cases too, and the metrics show the problem.`
}

// firewallFacts is what status prints, as text or as JSON.
type firewallFacts struct {
	Interfaces []firewall.Interface `json:"interfaces"`
	Recent     []firewall.Drop      `json:"recent"`
	Bans       []banFacts           `json:"bans"`
}

type banFacts struct {
	Network     netip.Prefix `json:"network"`
	Tag         string       `json:"tag"`
	SecondsLeft *int64       `json:"seconds_left"` // null for a ban with no end

	ban firewall.Ban
}

// newFirewallFacts leaves no slice nil, so that JSON has empty arrays and not nulls.
func newFirewallFacts(status firewall.Status) firewallFacts {
	f := firewallFacts{
		Interfaces: append([]firewall.Interface{}, status.Interfaces...),
		Recent:     []firewall.Drop{},
		Bans:       []banFacts{},
	}
	for _, drop := range status.Recent {
		drop.Feeds = append([]string{}, drop.Feeds...)
		f.Recent = append(f.Recent, drop)
	}
	for _, ban := range status.Bans {
		facts := banFacts{Network: ban.Network, Tag: ban.Tag, ban: ban}
		if ban.Left > 0 {
			facts.SecondsLeft = new(secondsLeft(ban))
		}
		f.Bans = append(f.Bans, facts)
	}
	return f
}

func (c *firewallStatusCmd) Run(e *env, parent *firewallCmd) error {
	status, err := parent.wall().Status()
	if err != nil {
		return err
	}
	if c.Prometheus {
		return printMetrics(e.stdout, status)
	}
	if err := printFacts(e.stdout, newFirewallFacts(status), c.JSON); err != nil {
		return err
	}
	isGone := func(loaded firewall.Interface) bool { return loaded.Detached }
	if len(status.Interfaces) == 0 || slices.ContainsFunc(status.Interfaces, isGone) {
		return errNothingSelected
	}
	return nil
}

func (f firewallFacts) describe(r *report) {
	if len(f.Interfaces) == 0 {
		r.WriteString("No blocklist is loaded.\n")
		if len(f.Bans) == 0 {
			return
		}
		r.WriteString("The bans drop nothing until the next load.\n\n")
	}
	for _, loaded := range f.Interfaces {
		describeInterface(r, loaded)
		f.describeRecent(r, "Recently dropped", loaded.Name, false)
		f.describeRecent(r, "The dry run would have dropped", loaded.Name, true)
		r.WriteString("\n")
	}
	r.add("Bans", "%s", grouped(uint64(len(f.Bans))))
	for _, facts := range f.Bans {
		fmt.Fprintf(r, "  %s  %s\n", network{facts.Network}, banTerms(facts.ban))
	}
}

func describeInterface(r *report, loaded firewall.Interface) {
	r.add("Interface", "%s (%s)", loaded.Name, modeOf(loaded))
	r.add("File", "%s", printable(loaded.File))
	r.add("Entries", "%s", grouped(loaded.Entries))
	r.add("Loaded", "%s (%s)", loaded.Loaded.Local().Format(time.RFC3339), ago(loaded.Loaded))
	var trial firewall.Options
	if loaded.Trial != nil {
		trial = loaded.Trial.Options
		facts := []string{"entries: " + grouped(loaded.Trial.Entries), "loaded " + ago(loaded.Trial.Loaded)}
		r.add("Dry run", "%s (%s)", printable(trial.File), strings.Join(append(facts, settingsOf(trial)...), "; "))
	}
	r.add("Inbound", "%s", tally(loaded.In, loaded.DryRun || trial.DryRun))
	if loaded.Outbound || trial.Outbound {
		r.add("Outbound", "%s", tally(loaded.Out, loaded.DryRun || trial.Outbound))
	}
}

// describeRecent prints the newest sources of one interface.
func (f firewallFacts) describeRecent(r *report, title, name string, dryRun bool) {
	const most = 10
	table := tabwriter.NewWriter(r, 0, 0, 2, ' ', 0)
	shown := 0
	for _, drop := range f.Recent {
		if drop.Interface != name || drop.DryRun != dryRun || shown == most {
			continue
		}
		if shown == 0 {
			r.WriteString(title + ":\n")
		}
		shown++
		unit := "packets"
		if drop.Packets == 1 {
			unit = "packet"
		}
		fmt.Fprintf(table, "  %s\t%s %s\t%s\t%s\n",
			drop.Address, grouped(drop.Packets), unit, ago(drop.Last), causeOf(drop))
	}
	_ = table.Flush() // writing to a report cannot fail
}

func causeOf(drop firewall.Drop) string {
	switch {
	case drop.Banned && len(drop.Feeds) > 0:
		return feedNames(drop.Feeds) + "; banned"
	case drop.Banned:
		return "banned"
	case len(drop.Feeds) > 0:
		return feedNames(drop.Feeds)
	}
	return "no longer listed or banned"
}

func ago(t time.Time) string { return time.Since(t).Truncate(time.Second).String() + " ago" }

func secondsLeft(ban firewall.Ban) int64 { return int64(math.Ceil(ban.Left.Seconds())) }

// banTerms says how long a ban lasts, and who owns it.
func banTerms(ban firewall.Ban) string {
	terms := "until lifted"
	if ban.Left > 0 {
		terms = (time.Duration(secondsLeft(ban)) * time.Second).String() + " left"
	}
	if ban.Tag != "" {
		terms += ", tag " + ban.Tag
	}
	return terms
}

func modeOf(loaded firewall.Interface) string {
	if loaded.Detached {
		return "deleted or moved away: a new interface of this name is NOT filtered until the next load"
	}
	mode := []string{"XDP in the driver"}
	if loaded.Generic {
		mode[0] = "generic XDP"
	}
	mode = append(mode, settingsOf(loaded.Options)...)
	if loaded.DryRun {
		mode = append(mode, "dry run: the list drops nothing")
	}
	return strings.Join(mode, "; ")
}

func settingsOf(opts firewall.Options) []string {
	settings := listLimits(opts)
	if opts.DropPrivate {
		settings = append(settings, "private addresses too")
	}
	if opts.HostOnly {
		settings = append(settings, "not bridged traffic")
	}
	return settings
}

func tally(c firewall.Counts, dryRun bool) string {
	text := grouped(c.Passed) + " passed, " + grouped(c.Dropped) + " dropped"
	if dryRun || c.WouldDrop > 0 {
		text += ", " + grouped(c.WouldDrop) + " would have been dropped"
	}
	return text
}
