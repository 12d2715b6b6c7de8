package cli

import (
	"errors"
	"fmt"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds"
)

type mergeCmd struct {
	Output string   `short:"o" required:"" placeholder:"FILE" help:"The filter to write. It may be an input."`
	Files  []string `arg:"" name:"filter" help:"Plain filters with the same settings and seed."`
}

func (*mergeCmd) Help() string {
	return `Filters can be merged only if they have the same seed, size and kind of key. Build the first one with
enough capacity for all the keys, and the others with build --like.

Examples:

    bloomline build -o monday.blf -n 5e6 monday.txt
    bloomline build --like monday.blf -o tuesday.blf tuesday.txt
    bloomline merge -o week.blf monday.blf tuesday.blf`
}

func (c *mergeCmd) Run(e *env) error {
	if c.Output == "-" {
		return errors.New("merge writes a file; give -o its name")
	}
	if err := refuseStatic(c.Files...); err != nil {
		return err
	}
	out, err := e.beginOutput(c.Output, nil)
	if err != nil {
		return err
	}
	defer out.Abort()
	all, err := kinds.Union(c.Files)
	if full, ok := errors.AsType[*kinds.FullError](err); ok {
		return fmt.Errorf("together the filters hold more keys than their capacity of %s, so nothing was written; "+
			"build the first again with a larger -n, and the others with --like", grouped(full.Capacity))
	}
	if errors.Is(err, core.ErrMismatch) {
		return fmt.Errorf("%w; make the second with `bloomline build --like %s`", err, c.Files[0])
	}
	if err != nil {
		return err
	}
	defer all.Close()
	return out.Commit(all)
}
