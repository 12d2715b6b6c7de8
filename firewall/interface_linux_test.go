package firewall

import (
	"testing"

	"golang.org/x/sys/unix"
)

// Few kernels that run the tests have these tunnels. Package bpf tests their framing.
func TestWhichTunnelsAreAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		device   device
		accepted bool
	}{
		"sit":        {device{hardware: unix.ARPHRD_SIT}, true},
		"ipip":       {device{hardware: unix.ARPHRD_TUNNEL}, true},
		"gre":        {device{hardware: unix.ARPHRD_IPGRE, flags: unix.IFF_POINTOPOINT}, true},
		"mesh gre":   {device{hardware: unix.ARPHRD_IPGRE}, false},
		"group gre":  {device{hardware: unix.ARPHRD_IPGRE, flags: unix.IFF_POINTOPOINT | unix.IFF_BROADCAST}, false},
		"InfiniBand": {device{hardware: unix.ARPHRD_INFINIBAND}, false},
	} {
		bare, err := c.device.carriesBareIP()
		if want := c.accepted && kernelAtLeast(5, 14); (bare && err == nil) != want {
			t.Errorf("%s: bare IP is %v, %v", name, bare, err)
		}
	}
}
