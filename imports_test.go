package bloomline_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

const module = "github.com/bloomline/bloomline/"

// order has the folders of internal. Each may import those before it.
var order = []string{"mem", "file", "core", "kinds", "exact", "parse", "server", "cli", "test"}

var filterPackages = []string{
	"./asm", "./blocked", "./concurrent", "./mmap", "./scalable", "./counting", "./static", "./rolling", "./guard",
}

// list returns the words of each line that `go list` prints for a system.
func list(t *testing.T, system string, args ...string) (lines [][]string) {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=1")
	out, err := cmd.Output()
	testenv.Check(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}

// rank is a package's place in order, or -1 outside internal.
func rank(pkg string) int {
	return slices.IndexFunc(order, func(folder string) bool {
		return strings.HasPrefix(pkg+"/", "./internal/"+folder+"/")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, system := range []string{"linux", "windows"} {
		for _, words := range list(t, system, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
			pkg, highest := words[0], rank(words[0])
			switch {
			case highest >= 0:
			case strings.HasPrefix(pkg, "./internal/"):
				t.Errorf("%s is in none of %v", pkg, order)
			case strings.HasPrefix(pkg, "./cmd/"):
				highest = rank("./internal/cli")
			default:
				highest = rank("./internal/parse")
			}
			for _, imported := range words[1:] {
				public := strings.HasPrefix(imported, "./") && rank(imported) < 0 && imported != "./asm"
				belowPublic := rank(pkg) >= 0 && rank(pkg) <= rank("./internal/parse")
				if rank(imported) > highest || public && belowPublic || imported == "C" {
					t.Errorf("%s imports %s", pkg, imported)
				}
			}
		}
	}
}

func TestWhatPackagesLink(t *testing.T) {
	testenv.SkipIfShort(t)
	linksOnly := func(allowed []string, packages ...string) {
		const format = `{{if and .Module (not .Module.Main)}}{{.Module.Path}}{{end}}`
		for _, words := range list(t, "linux", append([]string{"-deps", "-f", format}, packages...)...) {
			if !slices.Contains(allowed, words[0]) {
				t.Errorf("%v link %s", packages, words[0])
			}
		}
	}
	engine := []string{"github.com/klauspost/cpuid/v2", "github.com/zeebo/xxh3", "golang.org/x/sys"}
	linksOnly(engine, filterPackages...)
	linksOnly(append(engine, "github.com/twmb/murmur3"), "./guava", "./internal/server/...")
}
