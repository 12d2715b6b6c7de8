package walkthrough

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// commandInUse matches the path by which a unit or the fail2ban action runs the command.
var commandInUse = regexp.MustCompile(`(?m)^bloomline = (.*)|([\w/]*bloomline) (?:firewall|compile) `)

func TestInstallAndUninstall(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	destination := t.TempDir()
	runMake := func(target string) {
		t.Helper()
		command := exec.Command(testenv.Tool(t, "make"), target, "PREFIX=/opt/test", "DESTDIR="+destination)
		command.Dir = testenv.Root()
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("make %s: %v\n%s", target, err, out)
		}
	}
	read := func(name string) string {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(destination, "opt/test", name))
		testenv.Check(t, err)
		return string(data)
	}

	runMake("install")
	testenv.Check(t, exec.Command(destination+"/opt/test/bin/bloomline", "--version").Run())
	for name, want := range map[string]string{
		"share/man/man1/bloomline.1":                     ".TH BLOOMLINE 1",
		"share/bash-completion/completions/bloomline":    "__start_bloomline",
		"share/zsh/site-functions/_bloomline":            "#compdef bloomline",
		"share/fish/vendor_completions.d/bloomline.fish": "complete -c bloomline",
		"share/doc/bloomline/copyright":                  "github.com/alecthomas/kong",
		"lib/systemd/system/bloomline-update.timer":      "[Timer]",
	} {
		if !strings.Contains(read(name), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
	comments := regexp.MustCompile(`(?m)^#.*`)
	for _, name := range []string{
		"lib/systemd/system/bloomline-firewall@.service",
		"lib/systemd/system/bloomline-update.service",
		"etc/fail2ban/action.d/bloomline.conf",
	} {
		uses := commandInUse.FindAllStringSubmatch(comments.ReplaceAllString(read(name), ""), -1)
		if len(uses) == 0 {
			t.Errorf("%s does not run the command", name)
		}
		for _, use := range uses {
			if path := use[1] + use[2]; path != "/opt/test/bin/bloomline" {
				t.Errorf("%s runs %s", name, path)
			}
		}
	}

	runMake("uninstall")
	testenv.Check(t, filepath.WalkDir(destination, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s was left behind", path)
		}
		return err
	}))
}
