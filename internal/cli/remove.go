package cli

import (
	"cmp"
	"fmt"

	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
)

type removeCmd struct {
	File  string `arg:"" help:"A filter made by build --counting."`
	Force bool   `help:"Go on even if most of the keys are not in the filter."`
	changeFlags
}

func (*removeCmd) Help() string {
	return `Each line takes back one add, so a key that was added twice needs two removals. A key that is not in the
filter changes nothing, and is reported.

Counters stop at 15, so a key that was added 15 times or more stays for good.

Remove only keys that were added. One that never was, but is a false positive, can take other keys with it.
So a run of several keys, most of them absent, is taken for the wrong list, and changes nothing.

Examples:

    bloomline build -o bad.blf --counting --keys ip addresses.txt
    echo 203.0.113.9 | bloomline remove bad.blf`
}

func (c *removeCmd) Run(e *env) error {
	var absent absences
	err := e.update(c.File, func(f *kinds.Filter) error {
		if f.Kind != file.Counting {
			return fmt.Errorf("%s holds a %s, from which keys cannot be removed; make one that allows it with `bloomline build --counting`", c.File, f.Kind)
		}
		hasher, err := keys.NewHasher(f.Hashing)
		if err != nil {
			return err
		}
		err = c.read(e, e.inputs, func(in keys.Inputs, invalid *keys.Invalid) error {
			in.Parses, in.OnlyRows = hasher.Parses(), true // a key that is removed by mistake is lost
			err := in.Read(func() keys.Consumer { return &remover{filter: f, hasher: hasher, invalid: invalid, absent: &absent} })
			return cmp.Or(err, invalid.RefuseMost(absent.asked))
		})
		// A lone absent key is no list, and harms nothing: scripts remove one without asking first.
		if err == nil && !c.Force && absent.count > max(1, absent.asked/2) {
			return fmt.Errorf("%s of %s keys are not in %s, so this may be the wrong list, and nothing was removed; the first is %s; --force goes on",
				grouped(absent.count), grouped(absent.asked), c.File, absent.first)
		}
		return err
	})
	if err == nil && absent.count > 0 {
		e.warnf("keys not in the filter, and so not removed: %s; the first is %s", grouped(absent.count), absent.first)
	}
	return err
}

type absences struct {
	count, asked uint64
	first        string
}

// remover keeps each key beside its hash, to name the first that is absent.
type remover struct {
	filter  *kinds.Filter
	hasher  *keys.Hasher
	invalid *keys.Invalid
	absent  *absences

	batches []*keys.Batch
	hashed  keys.Hashed
}

func (r *remover) Take(b *keys.Batch) (err error) {
	err = r.hasher.Hash(&r.hashed, b, nil, r.invalid)
	r.batches = append(r.batches, b.Clone())
	return err
}

func (r *remover) Commit() error {
	r.absent.asked += uint64(len(r.hashed.Hashes))
	answers, err := r.filter.Remove(r.hashed.Hashes)
	if err != nil {
		return err
	}
	for i, removed := range answers {
		if removed {
			continue
		}
		if r.absent.count++; r.absent.count == 1 {
			rest := r.batches
			for ; i >= len(rest[0].Keys); rest = rest[1:] {
				i -= len(rest[0].Keys)
			}
			r.absent.first = fmt.Sprintf("%.80q at %s", rest[0].Keys[i], rest[0].Where(i))
		}
	}
	r.hashed.Hashes, r.batches = r.hashed.Hashes[:0], r.batches[:0]
	return nil
}
