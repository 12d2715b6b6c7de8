package walkthrough

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

// checkout stands for the ~/bloomline of the pages.
var checkout = strconv.Quote(testenv.Root())

func TestBlocklistWalkthrough(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	feed := testenv.Shared(t, "blocklists/ipsum.txt")
	testenv.Tool(t, "ip")
	steps := readPage(t, "walkthrough-blocklist.md",
		"curl -fsSO https://raw.githubusercontent.com/stamparm/ipsum/master/ipsum.txt", "cp "+strconv.Quote(feed)+" .",
		"~/bloomline", checkout,
		"sudo ", "",
	)

	// The shell runs in a host with no way out. Its pins and its named namespaces are on private mounts.
	host := testnet.NewHost(t)
	host.Must(func() error {
		return errors.Join(
			syscall.Mount("bpf", "/sys/fs/bpf", "bpf", 0, ""),
			syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""),
		)
	})
	inHost := func(bash *exec.Cmd) error { return host.Do(bash.Start) }
	newShell(t, inHost).follow(steps,
		`File: +/\S*/bad.blf`, `Loaded: .*`, `\d+ passed`, `\S+ ago`,
	)
}

// largeFilterFigures vary from run to run. Fewer than 100 of the 1,000 new IDs are false positives.
var largeFilterFigures = []string{`new IDs found: \d\d?\n`, `[1-9]\d* lookups`}

func TestLargeFilterWalkthrough(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	steps := readPage(t, "walkthrough-large-filter.md",
		"~/bloomline", checkout,
		"1000000000", "1000000",
		"1000001000", "1001000",
		"1,000,000,000", "1,000,000",
		"1.26 GB", "1.26 MB",
		"19,725,215", "19,726",
	)
	newShell(t, (*exec.Cmd).Start).follow(steps, largeFilterFigures...)
}

func TestBenchmarkWalkthrough(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	steps := readPage(t, "walkthrough-benchmark.md",
		"~/bloomline", checkout,
		"-keys 1e7", "-keys 2e3 -pool 16384 -turn 1us -rounds 1",
		"10 million", "2 thousand",
	)
	reader := newShell(t, (*exec.Cmd).Start)
	// Go reports each module that it downloads, which a page cannot show.
	reader.run("go list -C " + checkout + "/bench -deps ./filters ./report")
	reader.follow(steps,
		`(?m)^(goarch|go|cpu|cpus): .+`,
		`kernel: (avx512|avx2|neon|purego)`,
		`(\| [\d.,]+ ){3}\|`,
		`\d+ [\d.]+ ns/op 1\d\.\d+ bits/key 0\.0[01]\d*`,
	)
}
