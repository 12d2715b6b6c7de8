//go:build !linux

package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"time"

	"github.com/bloomline/bloomline/blocklist"
)

// pins is never made on this system. Its fields stand in for the methods that it has on Linux.
type pins struct {
	load     func(*blocklist.Set, func(string, *Options) error, []string) error
	unload   func(string) error
	ban      func([]netip.Prefix, time.Duration, string) error
	unban    func([]netip.Prefix, string, []bool) error
	unbanAll func(string) error
	status   func() (Status, error)
	why      func([]netip.Addr) ([]Verdict, error)
}

func (Firewall) withPins(folderMode, func(*pins) error) error {
	return fmt.Errorf("%w: the firewall needs Linux, and this is %s", errors.ErrUnsupported, runtime.GOOS)
}
