package cli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// shellDrivers print what a shell offers for the command line in $LINE, one candidate to a line.
var shellDrivers = map[string]string{
	"bash": `source /usr/share/bash-completion/bash_completion
		source <(bloomline completion bash)
		COMP_LINE=$LINE COMP_POINT=${#LINE} COMP_TYPE=42
		read -ra COMP_WORDS <<<"$LINE"
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		__start_bloomline
		printf '%s\n' "${COMPREPLY[@]}"`,
	"fish": `bloomline completion fish | source; complete --do-complete $LINE | cut -f1`,
}

func TestShellsComplete(t *testing.T) {
	testenv.SkipIfShort(t)
	cases := map[string]string{
		"bloomline fi":                      "firewall",
		"bloomline firewall un":             "unban unload",
		"bloomline firewall load --no-o":    "--no-outbound",
		"bloomline firewall ban --pi":       "--pin",
		"bloomline build --keys i":          "int ip",
		"bloomline compile --format dnsm":   "dnsmasq",
		"bloomline completion z":            "zsh",
		"bloomline check -v seen.blf --fol": "--follow",
	}
	for shell, driver := range shellDrivers {
		t.Run(shell, func(t *testing.T) {
			path := testenv.Tool(t, shell)
			if _, err := os.Stat("/usr/share/bash-completion/bash_completion"); shell == "bash" && err != nil {
				testenv.Missing(t, "bash-completion")
			}
			home := t.TempDir()
			for line, want := range cases {
				command := exec.Command(path, "-c", driver)
				command.Dir = home
				command.Env = []string{"LINE=" + line, "HOME=" + home, "PATH=" + os.Getenv("PATH")}
				out, err := command.Output()
				testenv.Check(t, err)
				offered := slices.Sorted(strings.FieldsSeq(string(out)))
				if got := strings.Join(offered, " "); got != want {
					t.Errorf("%q offers %q, want %q", line, got, want)
				}
			}
		})
	}
}

func TestFileNamesAreOfferedOnlyForFiles(t *testing.T) {
	// The last line of an answer tells the shell whether to add file names.
	const files, noFiles, folders = ":0", ":4", ":16"
	for line, want := range map[string]string{
		"build -o":                   files,
		"build -p":                   noFiles,
		"check seen.blf a.txt b.txt": files,
		"compile --allow":            files,
		"firewall ban":               noFiles,
		"firewall load --ports":      noFiles,
		"info seen.blf":              noFiles,
		"push":                       files,
		"push seen.blf":              noFiles,
		"scan -w":                    files,
		"serve --dir":                folders,
	} {
		var stdout, stderr bytes.Buffer
		args := append(strings.Fields("__complete "+line), "")
		code := Main(args, nil, &stdout, &stderr)
		if code != exitOK || !strings.HasSuffix(stdout.String(), fmt.Sprintln(want)) {
			t.Errorf("%s: exit code %d and %q, want %s", line, code, stdout.String(), want)
		}
	}
}
