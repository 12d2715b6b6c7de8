package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
)

type firewallWhyCmd struct {
	Address network `arg:"" help:"An IP address."`
}

func (*firewallWhyCmd) Help() string {
	return `It answers for each interface, from the kernel's copy of the list. The exit code is 0 if any interface
drops the address, 1 if none does, and 2 on an error.`
}

func (c *firewallWhyCmd) Run(e *env, parent *firewallCmd) error {
	if !c.Address.IsSingleIP() {
		return fmt.Errorf("%s is a network; name one address", c.Address)
	}
	var text strings.Builder
	verdicts, err := parent.wall().Why(c.Address.Addr())
	if errors.Is(err, firewall.ErrNotLoaded) {
		fmt.Fprintf(&text, "%s is not dropped: %v\n", c.Address, err)
	} else if err != nil {
		return err
	}
	dropped := false
	for _, v := range verdicts {
		dropped = dropped || v.Dropped
		describeVerdict(&text, v)
	}
	if _, err := io.WriteString(e.stdout, text.String()); err != nil {
		return err
	}
	if !dropped {
		return errNothingSelected
	}
	return nil
}

// describeVerdict writes a line for the list in force, and another for a dry run.
func describeVerdict(text *strings.Builder, v firewall.Verdict) {
	fate := "is not dropped"
	why := reasons(v.Ruling, v.Bans)
	if v.Dropped {
		fate = "is dropped"
	} else if v.Options.DryRun {
		why = "no list is in force"
	}
	fmt.Fprintf(text, "%s %s on %s: %s\n", v.Address, fate, v.Interface, why)
	if v.Trial == nil {
		return
	}
	trialFate := "would pass it"
	if v.Trial.Dropped {
		trialFate = "would drop it"
	}
	fmt.Fprintf(text, "  The dry run %s: %s\n", trialFate, reasons(*v.Trial, v.Bans))
}

// reasons names the feeds and bans that hold an address, and what spares it from them.
func reasons(r firewall.Ruling, bans []firewall.Ban) string {
	var parts []string
	if len(r.Feeds) > 0 {
		parts = append(parts, "listed by "+feedNames(r.Feeds))
	}
	for _, ban := range bans {
		parts = append(parts, fmt.Sprintf("banned as %s (%s)", network{ban.Network}, banTerms(ban)))
	}
	banned := len(bans) > 0 || slices.Contains(r.Feeds, blocklist.Banned)
	switch {
	case r.Allowed:
		parts = append(parts, "spared by the allowlist")
	case len(parts) == 0:
		parts = append(parts, "neither listed nor banned")
	case r.Private:
		parts = append(parts, "spared as a private address, without --drop-private")
	case !banned:
		parts = append(parts, listLimits(r.Options)...)
	}
	return strings.Join(parts, "; ")
}

// listLimits names the settings that let some packets of a listed address pass.
func listLimits(opts firewall.Options) (limits []string) {
	if opts.Ports != "" {
		limits = append(limits, "only to ports "+opts.Ports)
	}
	if opts.Replies {
		limits = append(limits, "replies pass")
	}
	return limits
}

func feedNames(feeds []string) string {
	names := make([]string, len(feeds))
	for i, feed := range feeds {
		names[i] = printable(feed)
	}
	return strings.Join(names, ", ")
}
