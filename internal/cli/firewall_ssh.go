package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/exact"
)

// sshGuard keeps a load from cutting off the SSH client that runs it.
type sshGuard struct {
	client     netip.Addr // invalid if there is none
	serverPort uint16     // 0 if it is not known
	file       string
	feeds      []string      // those that list the client
	ban        *firewall.Ban // one that holds the client, unless the new list allows it
	loaded     []firewall.Interface
}

func newSSHGuard(set *blocklist.Set, file string, wall firewall.Firewall) (*sshGuard, error) {
	session := sshClient()
	g := &sshGuard{client: session.Addr(), serverPort: session.Port(), file: file}
	if !g.client.IsValid() {
		return g, nil
	}
	g.feeds = set.AddrLists(g.client)
	if len(g.feeds) == 0 {
		// Only an attempt to ban it tells an allowed address from one that is merely unlisted.
		if errors.Is(set.Ban(g.client), blocklist.ErrAllowed) {
			return g, nil
		}
		set.Unban(g.client)
	}
	status, err := wall.Status()
	if err != nil {
		return nil, err
	}
	g.loaded = status.Interfaces
	holdsClient := func(ban firewall.Ban) bool { return ban.Network.Contains(g.client) }
	if i := slices.IndexFunc(status.Bans, holdsClient); i >= 0 {
		g.ban = &status.Bans[i]
	}
	return g, nil
}

// check refuses options that would cut the client off. It only warns if they are forced or on trial.
func (g *sshGuard) check(e *env, name string, opts firewall.Options, force bool) error {
	if !g.client.IsValid() {
		return nil
	}
	if exact.IsPrivate(exact.Host(g.client)) && !opts.DropPrivate {
		return nil
	}
	if err := g.checkBan(e, name, opts, force); err != nil {
		return err
	}
	return g.checkList(e, opts, force)
}

// checkBan looks for a ban that the load would bring to life, as it does if no list was loaded
// before, or if it shortens the allowlist or drops private addresses.
func (g *sshGuard) checkBan(e *env, name string, opts firewall.Options, force bool) error {
	if g.ban == nil {
		return nil
	}
	cause := fmt.Sprintf("the ban of %s holds %s, your SSH client", network{g.ban.Network}, g.client)
	// Beside a list in force, a dry run changes nothing. Without one, it starts to apply the bans.
	hasListInForce := func(i firewall.Interface) bool { return i.Name == name && !i.DryRun && !i.Detached }
	harmless := opts.DryRun && slices.ContainsFunc(g.loaded, hasListInForce)
	if !force && !harmless {
		return fmt.Errorf("%s; unban it, or give --force", cause)
	}
	e.warnf("%s", cause)
	return nil
}

func (g *sshGuard) checkList(e *env, opts firewall.Options, force bool) error {
	// A ban that was saved in the file applies to every port.
	reachesSSH := g.serverPort == 0 || opts.AppliesTo(g.serverPort) || slices.Contains(g.feeds, blocklist.Banned)
	if len(g.feeds) == 0 || !reachesSSH {
		return nil
	}
	cause := fmt.Sprintf("%s holds %s, your SSH client (on %s)", g.file, g.client, strings.Join(g.feeds, " and "))
	if !force && !opts.DryRun {
		return fmt.Errorf("%s; compile it with that address under --allow, or give --force", cause)
	}
	e.warnf("%s", cause)
	return nil
}
