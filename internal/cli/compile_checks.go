package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/mmap"
)

// vet refuses a blocklist that looks like the work of a poisoned feed or a failed download.
func (c *compileCmd) vet(info blocklist.Info) error {
	if c.Force {
		return nil
	}
	old := c.replacedInfo()
	if len(c.Allow) == 0 {
		old.Allowlist = blocklist.Coverage{} // it was left out on purpose
	}
	err := cmp.Or(info.Check(), info.CheckAgainst(old))
	if info.Entries == 0 && len(c.Where) == 0 { // any other empty feed has been refused
		err = fmt.Errorf("%w, only comments", err)
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was written, and --force would go on", err)
	}
	return nil
}

// replacedInfo describes the blocklist that the output replaces, if there is one.
func (c *compileCmd) replacedInfo() blocklist.Info {
	if c.Output == "-" || !isBlocklist(c.Output) {
		return blocklist.Info{}
	}
	old, err := blocklist.OpenMapped(c.Output, mmap.SkipVerify())
	if err != nil {
		return blocklist.Info{} // a damaged file is no standard to hold a new one to
	}
	defer old.Close()
	return old.Info()
}

// privateNotes returns a line of the report for each list that would cut a host off from its own network.
func privateNotes(built *blocklist.Builder, info blocklist.Info) (notes []string) {
	for _, list := range info.Lists {
		var networks []string
		for _, network := range exact.Private {
			if built.List(list.Name).Overlaps(network) {
				networks = append(networks, network.String())
			}
		}
		if len(networks) > 0 {
			const note = "%s: lists private or loopback addresses, in %s\n"
			notes = append(notes, fmt.Sprintf(note, printable(list.Name), strings.Join(networks, ", ")))
		}
	}
	return notes
}
