package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestSystemdUnitsAreValid(t *testing.T) {
	e := newEdge(t)
	// systemd looks for the command in /usr/local/bin, which only this host sees replaced.
	bin := filepath.Dir(testenv.Tool(t, "bloomline"))
	e.Must(func() error { return syscall.Mount(bin, "/usr/local/bin", "", syscall.MS_BIND, "") })
	testenv.Tool(t, "curl")
	testenv.Check(t, os.CopyFS("units", os.DirFS(filepath.Join(testenv.Root(), "packaging", "systemd"))))
	const units = "units/bloomline-firewall@eth0.service units/bloomline-update.service units/bloomline-update.timer"
	// An unknown setting is only a warning, so the output matters too.
	if out := e.Run("systemd-analyze verify "+units, ""); strings.Contains(out, "bloomline") {
		t.Error(out)
	}
}

const fail2banSettings = `[Definition]
loglevel = INFO
logtarget = %[1]s/fail2ban.log
syslogsocket = auto
socket = %[1]s/socket
pidfile = %[1]s/pid
dbfile = None
allowipv6 = yes
`

const fail2banJails = `[DEFAULT]
enabled = true
backend = polling
filter =
failregex = failure from <ADDR>
datepattern = EPOCH
usedns = no
ignoreself = false
maxretry = 1
logpath = %[1]s/%%(__name__)s.log
action = bloomline[bloomline=%[2]s, pin=%[3]s]

[ssh]
bantime = 1h

[mail]
bantime = -1
`

func TestTwoFail2banJails(t *testing.T) {
	e := newEdge(t)
	server := testenv.Tool(t, "fail2ban-server")
	e.succeed("load -i edge0 other.blf")
	folder := t.TempDir()
	testenv.Check(t, os.CopyFS(folder+"/action.d", os.DirFS(filepath.Join(testenv.Root(), "packaging", "fail2ban"))))
	failure := func(addr string) string { return fmt.Sprintln(time.Now().Unix(), "failure from", addr) }
	writeLists(t, map[string]string{
		folder + "/fail2ban.conf": fmt.Sprintf(fail2banSettings, folder),
		folder + "/jail.conf":     fmt.Sprintf(fail2banJails, folder, testenv.Tool(t, "bloomline"), e.Pins),
		folder + "/ssh.log":       failure("192.0.2.1") + failure("2001:db8::1"),
		folder + "/mail.log":      failure("192.0.2.1") + failure("192.0.2.2"),
	})
	fail2ban := exec.Command(server, "-c", folder, "-f", "start")
	e.Must(fail2ban.Start)
	t.Cleanup(func() {
		testenv.Kill(fail2ban)
		if log, _ := os.ReadFile(folder + "/fail2ban.log"); t.Failed() || strings.Contains(string(log), "ERROR") {
			t.Errorf("fail2ban's log:\n%s", log)
		}
	})

	await := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint("the bans ", want), func() bool {
			var got []string
			for _, ban := range e.facts().Bans {
				got = append(got, fmt.Sprint(ban.Network.Addr(), " ", ban.Tag, " ", ban.SecondsLeft != nil))
			}
			return slices.Equal(got, want)
		})
	}
	await("192.0.2.1 mail false", "192.0.2.1 ssh true", "192.0.2.2 mail false", "2001:db8::1 ssh true")
	e.Run("fail2ban-client -c "+folder+" set ssh unbanip 192.0.2.1", "")
	await("192.0.2.1 mail false", "192.0.2.2 mail false", "2001:db8::1 ssh true")
	e.succeed("why 192.0.2.1")
	e.Run("fail2ban-client -c "+folder+" stop mail", "")
	await("2001:db8::1 ssh true")
}
