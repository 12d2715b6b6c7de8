package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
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

// runUpdateUnit runs the update unit's ExecStart lines with a shell in place of systemd, and with
// the unit's folders replaced by the working folder.
func runUpdateUnit(t *testing.T, feeds string) (output string, err error) {
	unit, err := os.ReadFile(filepath.Join(testenv.Root(), "packaging", "systemd", "bloomline-update.service"))
	testenv.Check(t, err)
	folder, err := os.Getwd()
	testenv.Check(t, err)
	expand := strings.NewReplacer(
		"\\\n", " ", "$$", "$", "$FEEDS", feeds, "/var/lib/bloomline", folder, "/etc/bloomline", folder,
	)
	script := "export no_proxy='*'\n"
	for line := range strings.Lines(expand.Replace(string(unit))) {
		if command, ok := strings.CutPrefix(line, "ExecStart="); ok {
			script += command
		}
	}
	shell := exec.Command(testenv.Tool(t, "sh"), "-ec", script)
	shell.Dir = t.TempDir()
	out, err := shell.CombinedOutput()
	return string(out), err
}

func TestTheUpdateUnitLosesNoFeed(t *testing.T) {
	testenv.SkipIfShort(t)
	testenv.Tool(t, "curl")
	t.Chdir(t.TempDir())
	testenv.Check(t, os.Mkdir("mirror", 0o777))
	writeLists(t, map[string]string{
		"ours.txt": "203.0.113.1\n", "a.txt": "192.0.2.1\n", "b.txt": "192.0.2.7\n", "mirror/a.txt": "192.0.2.9\n",
	})
	server := httptest.NewServer(http.FileServer(http.Dir(".")))
	defer server.Close()

	// The first update succeeds, and the others must leave its list alone.
	for _, c := range []struct{ second, refusal string }{
		{"/b.txt", ""},
		{"/mirror/a.txt", "a file name of its own"},
		{"/missing.txt", "404"},
	} {
		out, err := runUpdateUnit(t, server.URL+"/a.txt "+server.URL+c.second)
		if (err == nil) != (c.refusal == "") || !strings.Contains(out, c.refusal) {
			t.Errorf("with %s: %v: %s", c.second, err, out)
		}
		if got := succeed(t, "", "export", "bad.blf"); got != "192.0.2.1\n192.0.2.7\n" {
			t.Errorf("with %s, the list is %q", c.second, got)
		}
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
action = bloomline[pin=%[2]s]

[ssh]
bantime = 1h

[mail]
bantime = -1
`

// awaitBans waits for just these bans, each written as its address, its tag and whether it has an end.
func (e edge) awaitBans(want ...string) {
	e.t.Helper()
	testenv.Eventually(e.t, fmt.Sprint("the bans ", want), func() bool {
		var facts firewallFacts
		testenv.Check(e.t, json.Unmarshal([]byte(e.attempt("status --json").stdout), &facts))
		var got []string
		for _, ban := range facts.Bans {
			got = append(got, fmt.Sprint(ban.Network.Addr(), " ", ban.Tag, " ", ban.SecondsLeft != nil))
		}
		return slices.Equal(got, want)
	})
}

func TestTwoFail2banJails(t *testing.T) {
	e := newEdge(t)
	server := testenv.Tool(t, "fail2ban-server")
	e.succeed("load -i edge0 other.blf")
	folder := t.TempDir()
	testenv.Check(t, os.CopyFS(folder+"/action.d", os.DirFS(filepath.Join(testenv.Root(), "packaging", "fail2ban"))))
	failure := func(addr string) string { return fmt.Sprintln(time.Now().Unix(), "failure from", addr) }
	writeLists(t, map[string]string{
		folder + "/fail2ban.conf": fmt.Sprintf(fail2banSettings, folder),
		folder + "/jail.conf":     fmt.Sprintf(fail2banJails, folder, e.Pins),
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

	e.awaitBans("192.0.2.1 mail false", "192.0.2.1 ssh true", "192.0.2.2 mail false", "2001:db8::1 ssh true")
	e.Run("fail2ban-client -c "+folder+" set ssh unbanip 192.0.2.1", "")
	e.awaitBans("192.0.2.1 mail false", "192.0.2.2 mail false", "2001:db8::1 ssh true")
	e.succeed("why 192.0.2.1")
	e.Run("fail2ban-client -c "+folder+" stop mail", "")
	e.awaitBans("2001:db8::1 ssh true")

	// A ban that comes while the firewall's unit restarts is not lost.
	e.succeed("unload -i edge0")
	e.Run("fail2ban-client -c "+folder+" set ssh banip 192.0.2.3", "")
	e.awaitBans("192.0.2.3 ssh true", "2001:db8::1 ssh true")
	e.succeed("load -i edge0 other.blf")
	e.succeed("why 192.0.2.3")
}
