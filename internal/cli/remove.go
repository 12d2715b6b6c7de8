package cli

import (
	"fmt"

	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
)

type removeCmd struct {
	File  string `arg:"" help:"A filter made by build --counting."`
	Force bool   `help:"Continue even if most of the keys are not in the filter."`
	changeFlags
}

func (*removeCmd) Help() string {
	return `Each line undoes one add, so a key that was added twice needs two removals. A key that is not in the
filter is reported, and changes nothing.

Counters saturate at 15, so a key that was added 15 times or more cannot be removed.

Remove only keys that were added. Removing a false positive can remove other keys too. For that reason, if you give
several keys and most are absent, nothing is removed without --force.

Examples:

    bloomline build -o bad.blf --counting --keys ip addresses.txt
    echo 203.0.113.9 | bloomline remove bad.blf`
}

func (c *removeCmd) Run(e *env) error {
	var absent absences
	err := e.update(c.File, func(f *kinds.Filter) error { return c.removeFrom(e, f, &absent) })
	if err == nil && absent.count > 0 {
		e.warnf("keys not in the filter, and so not removed: %s; the first is %s", grouped(absent.count), absent.first)
	}
	return err
}

// removeFrom removes all keys from f, and counts those that it did not have.
func (c *removeCmd) removeFrom(e *env, f *kinds.Filter, absent *absences) error {
	if f.Kind != file.Counting {
		return fmt.Errorf("%s holds a %s, from which keys cannot be removed; "+
			"make one that allows it with `bloomline build --counting`", c.File, f.Kind)
	}
	hasher, err := keys.NewHasher(f.Hashing)
	if err != nil {
		return err
	}
	err = c.read(e, e.inputs, func(in keys.Inputs, invalid *keys.Invalid) error {
		in.Parses = hasher.Parses()
		in.OnlyRows = true // A key that is removed by mistake is lost.
		newRemover := func() keys.Consumer {
			return &remover{filter: f, hasher: hasher, invalid: invalid, absent: absent}
		}
		if err := in.Read(newRemover); err != nil {
			return err
		}
		return invalid.RefuseMost(absent.asked)
	})
	if err != nil {
		return err
	}
	// One absent key is no wrong list, and harms nothing: scripts remove a key without asking first.
	if !c.Force && absent.count > max(1, absent.asked/2) {
		return fmt.Errorf("%s of %s keys are not in %s, so this may be the wrong list, and nothing was removed; "+
			"the first is %s; --force goes on", grouped(absent.count), grouped(absent.asked), c.File, absent.first)
	}
	return nil
}

// absences counts the keys that were not in the filter. Only Commit changes it.
type absences struct {
	count uint64
	asked uint64 // all keys, absent or not
	first string // names the first absent key, and its line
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

func (r *remover) Take(b *keys.Batch) error {
	err := r.hasher.Hash(&r.hashed, b, nil, r.invalid)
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
		r.absent.count++
		if r.absent.count == 1 {
			r.absent.first = r.describeKey(i)
		}
	}
	r.hashed.Hashes = r.hashed.Hashes[:0]
	r.batches = r.batches[:0]
	return nil
}

// describeKey names key i, counting through all batches since the last Commit.
func (r *remover) describeKey(i int) string {
	batches := r.batches
	for i >= len(batches[0].Keys) {
		i -= len(batches[0].Keys)
		batches = batches[1:]
	}
	return fmt.Sprintf("%.80q at %s", batches[0].Keys[i], batches[0].Where(i))
}
