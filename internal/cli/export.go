package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/parse/domain"
	"github.com/bloomline/bloomline/internal/parse/feed"
)

type exportCmd struct {
	Format      string `enum:"plain,nft,ipset" default:"plain" help:"${export_format}"`
	Name        string `default:"bloomline" help:"The name of the nft table, or the prefix of the ipset sets."`
	DropPrivate bool   `help:"For nft and ipset, include listed loopback and private networks too."`
	Exceptions  string `placeholder:"LIST" help:"${export_exceptions}"`
	File        string `arg:"" help:"A blocklist from bloomline compile."`
}

var exportFlagHelp = kong.Vars{
	"export_format": "The format: plain, nft or ipset. Only plain includes domains and e-mail addresses.",
	"export_exceptions": "Write the allowed names that are under a listed domain to this file, for use with compile " +
		"--allow.",
}

func (*exportCmd) Help() string {
	return `The output is the shortest sorted list of networks that covers the same addresses, and then the names.
Allowed addresses are left out. For nft and ipset, so are loopback and private networks, unless you give
--drop-private.

Examples:

    bloomline export bad.blf >today.txt
    bloomline export --format nft bad.blf | nft -f -
    bloomline export --format ipset bad.blf | ipset restore`
}

func (c *exportCmd) Run(e *env) error {
	if c.Exceptions != "" && c.Format != "plain" {
		return fmt.Errorf("--format %s holds no names, so it has no --exceptions", c.Format)
	}
	set, err := blocklist.Open(c.File)
	if err != nil {
		return err
	}
	defer set.Close()
	write := firewall.WriteNft
	switch c.Format {
	case "plain":
		return c.writePlain(e.stdout, set)
	case "ipset":
		write = firewall.WriteIpset
	}
	err = write(e.stdout, set, firewall.ExportOptions{Name: c.Name, DropPrivate: c.DropPrivate})
	if errors.Is(err, firewall.ErrOptions) {
		return fmt.Errorf("--name: %w", err)
	}
	if err != nil {
		return err
	}
	info := set.Info()
	if names := info.Domains + info.Mailboxes; names > 0 {
		e.warnf("%s takes only addresses; names left out: %s", c.Format, grouped(names))
	}
	return nil
}

func (c *exportCmd) writePlain(w io.Writer, set *blocklist.Set) error {
	if err := c.saveExceptions(set); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error for Flush
	for network := range set.Prefixes() {
		line := exact.AppendNetwork(out.AvailableBuffer(), network)
		_, _ = out.Write(append(line, '\n'))
	}
	return writeNames(out, set.Names())
}

// saveExceptions writes the allowed names that lie under a listed domain. It fails if the export
// and that second list together would not compile to the same set.
func (c *exportCmd) saveExceptions(set *blocklist.Set) error {
	exceptions := slices.Collect(set.Exceptions())
	if c.Exceptions == "" {
		if len(exceptions) > 0 {
			return fmt.Errorf("%s allows %s under a listed domain, which one list cannot say; "+
				"--exceptions LIST writes such names to a second", c.File, exceptions[0])
		}
		return nil
	}
	for name := range set.Names() {
		for _, above := domain.Narrowest([]byte(name), true, true); len(above) > 0; above = domain.Parent(above) {
			if _, excepted := slices.BinarySearch(exceptions, string(above)); excepted {
				return fmt.Errorf("%s lists %s under the exception %s, which even two lists cannot say",
					c.File, name, above)
			}
		}
	}
	if c.Exceptions == "-" || isBlocklist(c.Exceptions) {
		return errors.New("--exceptions needs a text file of its own")
	}
	var text bytes.Buffer
	out := bufio.NewWriter(&text)
	fmt.Fprintln(out, "# Allowed names under listed domains")
	spellErr := writeNames(out, slices.Values(exceptions)) // the other names are still saved
	return errors.Join(spellErr, os.WriteFile(c.Exceptions, text.Bytes(), 0o666))
}

// writeNames leaves out, and then reports, the names that a list has no way to spell.
func writeNames(out *bufio.Writer, names iter.Seq[string]) error {
	var unspelled []string
	for name := range names {
		if line, ok := feed.Spell(name); ok {
			fmt.Fprintln(out, line)
		} else {
			unspelled = append(unspelled, name)
		}
	}
	if err := out.Flush(); err != nil || len(unspelled) == 0 {
		return err
	}
	return fmt.Errorf("a list cannot spell %q; names left out: %d", unspelled[0], len(unspelled))
}
