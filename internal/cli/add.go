package cli

import (
	"errors"
	"fmt"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/kinds"
)

type addCmd struct {
	File string `arg:"" help:"The filter to change."`
	newKeyFlags
}

func (*addCmd) Help() string {
	return `If there is an error, no key is added. The file records its kind of key and whether it ignores case, so
you need no flags for those. Commands that change the same file wait for each other.

Examples:

    bloomline add users.blf new-emails.txt
    echo 203.0.113.9 | bloomline add bad.blf`
}

func (c *addCmd) Run(e *env) error {
	err := e.update(c.File, func(f *kinds.Filter) error {
		wasEmpty := f.Keys == file.Hex && f.IsEmpty()
		lengths, err := c.addTo(e, f)
		if err != nil {
			return err
		}
		if wasEmpty {
			f.Lengths = lengthsToRecord(f.Keys, lengths)
		} else {
			f.Lengths = f.Lengths.With(lengths)
		}
		return f.CheckCapacity()
	})
	if full, ok := errors.AsType[*kinds.FullError](err); ok {
		return fmt.Errorf("%s would go past its capacity of %s keys, so it is unchanged; "+
			"build it again from all the keys, with a larger -n or with --grow", c.File, grouped(full.Capacity))
	}
	return err
}

// update lets change work on a private copy of the filter at path, and stores the
// result unless change fails.
func (e *env) update(path string, change func(*kinds.Filter) error) error {
	if isBlocklist(path) {
		return fmt.Errorf("%s holds a %s, which does not change; run `bloomline compile` again with the new lists",
			path, file.Blocklist)
	}
	if err := refuseStatic(path); err != nil {
		return err
	}
	out, err := e.takeTurn(path)
	if errors.Is(err, disk.ErrInUse) {
		return kinds.UpdateShared(path, change)
	}
	if err != nil {
		return err
	}
	defer out.Abort()
	f, err := kinds.Load(path, e.inputs)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := change(f); err != nil {
		return err
	}
	return out.Commit(f)
}
