package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/spool"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/mmap"
)

const (
	defaultRate = 0.001
	// One block holds this many at the default rate, so fewer would save nothing.
	leastCapacity = 32
	// A scalable filter that starts smaller soon has many layers to ask.
	leastGrowingCapacity = 4096
)

type buildCmd struct {
	Output     string  `short:"o" required:"" placeholder:"FILE" help:"The filter to write, or - for standard output."`
	Rate       rate    `short:"p" placeholder:"RATE" help:"${build_rate}"`
	Capacity   *number `short:"n" placeholder:"N" help:"${build_capacity}"`
	Keys       *string `enum:"text,int,ip,hex" placeholder:"KIND" help:"${build_keys}"`
	IgnoreCase bool    `short:"i" help:"Ignore letter case. Use this for e-mail addresses."`
	Seed       *number `placeholder:"N" help:"The hash seed, for a reproducible file. Default: random."`
	Like       string  `placeholder:"FILE" help:"Copy another filter's settings, so that the two can be merged."`
	Grow       bool    `xor:"kind,memory" help:"Build a filter that grows as needed, and keeps its rate."`
	Counting   bool    `xor:"kind,memory" help:"Build a filter that can remove keys, in twice the space."`
	Static     bool    `xor:"kind" help:"Build a read-only filter, in two thirds of the space."`
	MaxMemory  size    `xor:"memory" placeholder:"SIZE" help:"${build_max_memory}"`
	newKeyFlags
}

var buildFlagHelp = kong.Vars{
	"build_rate":     "The false-positive rate when the filter is full, such as 0.01, 1e-6 or 1%. Default: 0.1%.",
	"build_capacity": "How many distinct keys to make room for. Default: 25% more than the input has.",
	"build_keys":     "The kind of key: text, int, ip, or hex for digests. Default: text.",
	"build_max_memory": "Stay within this much memory, such as 500MB, by keeping the keys on disk. For plain and " +
		"static filters.",
}

func (*buildCmd) Help() string {
	return `Each line is a key, without the white space around it. Blank lines are skipped. With --keys int, ip or
hex, so are comments that start with "#", ";" or "//". An existing file is replaced only when the new filter is
complete.

Examples:

    bloomline build -o users.blf -i emails.txt.gz
    bloomline build -o users.blf -i --column email customers.csv
    cut -f1 ipsum.txt | bloomline build -o bad.blf --keys ip -p 1e-6
    bloomline build -o ids.blf --keys int -n 1e9 -p 1% ids-*.zst
    bloomline build -o breached.blf --static --keys hex hashes.txt
    bloomline build -o seen.blf --grow /dev/null`
}

func (c *buildCmd) Run(e *env) error {
	out, err := e.beginOutput(c.Output, c.Inputs)
	if err != nil {
		return err
	}
	defer out.Abort()
	err = c.build(e, out)
	if full, ok := errors.AsType[*kinds.FullError](err); ok {
		advice := "give a larger -n, or none to have the keys counted"
		if c.Like != "" {
			advice = fmt.Sprintf("that comes from %s, so build that with a larger -n first", c.Like)
		}
		return fmt.Errorf("the input has more distinct keys than the capacity of %s, so nothing was written; %s",
			grouped(full.Capacity), advice)
	}
	if errors.Is(err, spool.ErrScratch) {
		return fmt.Errorf("%w; the keys wait there, at 8 bytes each, and TMPDIR names another place", err)
	}
	return err
}

// refuseEmpty fails unless a filter with no keys is what the user asked for, and not a failed download.
func (c *buildCmd) refuseEmpty(out *output) error {
	sized := c.Capacity != nil || c.Grow
	switch {
	case !sized && c.Like == "" && !c.Static:
		return errors.New("the input has no keys, so nothing was written; " +
			"to make an empty filter, give its capacity with -n")
	case slices.Equal(c.Inputs, []string{os.DevNull}), sized && !out.replaces:
		return nil
	}
	return fmt.Errorf("the input has no keys, so nothing was written; "+
		"to make %s an empty filter, name %s as the input", c.Output, os.DevNull)
}

func (c *buildCmd) build(e *env, out *output) error {
	limit, done := c.limit()
	defer done()
	if c.MaxMemory != 0 {
		e.inputs.Memory = limit.Memory / 2 // the keys or the filter fill at most the other half meanwhile
	}
	h, shape, err := c.settings()
	switch {
	case err != nil:
		return err
	case c.Static:
		return c.buildStatic(e, out, h, limit)
	case shape.Blocks > 0 && fits(shape, limit):
		return c.fill(out, h, shape, func(f *kinds.Filter) error {
			lengths, err := c.addTo(e, f)
			f.Lengths = lengthsToRecord(h.Keys, lengths)
			return err
		})
	}
	return c.buildFromSpool(e, out, h, shape, limit)
}

// lengthsToRecord returns the lengths that a new filter records. An empty one is left
// for programs to fill, with digests of any length.
func lengthsToRecord(kind file.KeyKind, seen file.Lengths) file.Lengths {
	if kind == file.Hex && seen == 0 {
		return file.AnyLength
	}
	return seen
}

// fill makes the filter in memory, and writes it.
func (c *buildCmd) fill(out *output, h file.Header, shape core.Shape, addKeys func(*kinds.Filter) error) error {
	f, err := kinds.New(h.Kind, h.Hashing, shape)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := addKeys(f); err != nil {
		return err
	}
	if err := f.CheckCapacity(); err != nil {
		return err
	}
	if f.Count == 0 {
		if err := c.refuseEmpty(out); err != nil {
			return err
		}
	}
	if h.Kind == file.Filter && shape.Blocks*core.BlockSize > countedBytes {
		f.Count = 0 // See countedBytes.
	}
	return out.Commit(f)
}

// withFlags returns h with the flags that were given.
func (c *buildCmd) withFlags(h file.Header) file.Header {
	h.Rate = cmp.Or(float64(c.Rate), h.Rate)
	h.IgnoreCase = h.IgnoreCase || c.IgnoreCase
	if c.Capacity != nil {
		h.Capacity = uint64(*c.Capacity)
	}
	if c.Keys != nil {
		h.Keys = keyKinds[*c.Keys]
	}
	if c.Seed != nil {
		h.Seed = uint64(*c.Seed)
	}
	if c.Grow {
		h.Kind = file.Scalable
	} else if c.Counting {
		h.Kind = file.Counting
	}
	return h
}

// settings returns what to build. The shape is zero if the keys are to be counted first.
func (c *buildCmd) settings() (h file.Header, shape core.Shape, err error) {
	if c.Like != "" {
		return c.settingsOfModel()
	}
	hashing, err := core.NewHashing[string](nil)
	if err != nil {
		return h, shape, err
	}
	h = c.withFlags(file.Header{Kind: file.Filter, Hashing: hashing, Capacity: 1, Rate: defaultRate})
	if h.IgnoreCase && h.Keys != file.Text {
		return h, shape, errors.New("-i is for text keys: no other kind has a letter case to ignore")
	}
	shape, err = core.Plan(h.Capacity, h.Rate) // Without -n, this only checks the rate.
	if c.Capacity == nil {
		shape = core.Shape{}
	}
	return h, shape, err
}

// settingsOfModel returns the settings of the filter that --like names.
func (c *buildCmd) settingsOfModel() (h file.Header, shape core.Shape, err error) {
	if err := refuseStatic(c.Like); err != nil {
		return h, shape, err
	}
	model, err := kinds.Open(c.Like, mmap.SkipVerify()) // only its header is used
	if err != nil {
		return h, shape, err
	}
	defer model.Close()
	if err := core.Match(model.Header, c.withFlags(model.Header)); err != nil {
		return h, shape, fmt.Errorf("the other flags contradict --like %s: %w", c.Like, err)
	}
	if model.Kind == file.Rolling {
		return h, shape, fmt.Errorf("%s holds a %s, and only `bloomline dedupe --window` makes those",
			c.Like, model.Kind)
	}
	if c.MaxMemory != 0 && model.Kind != file.Filter {
		return h, shape, fmt.Errorf("--max-memory is for plain and static filters, and %s holds a %s",
			c.Like, model.Kind)
	}
	return model.Header, model.FirstShape(), nil
}

// buildFromSpool reads all the keys first: to count them, or since the filter is
// too large for the limit.
func (c *buildCmd) buildFromSpool(e *env, out *output, h file.Header, shape core.Shape, limit spool.Limit) error {
	spooled := spool.New(spool.Limit{Dir: limit.Dir, Memory: cmp.Or(limit.Memory/2, countingMemory)})
	defer spooled.Close()
	// A small filter's file counts its keys. That count depends on their order, which must then not vary.
	anyOrder := shape.Blocks*core.BlockSize > countedBytes
	lengths, err := c.hashes(e, h.Hashing, keys.Sink{Add: spooled.Add, Concurrent: anyOrder})
	if err != nil {
		return err
	}
	h.Lengths = lengthsToRecord(h.Keys, lengths)
	if shape.Blocks == 0 {
		shape, err = core.Plan(c.capacityFor(spooled.Distinct()), h.Rate)
		if err != nil {
			return err
		}
	}
	if !fits(shape, limit) {
		if spooled.Len() == 0 {
			if err := c.refuseEmpty(out); err != nil {
				return err
			}
		}
		return out.Commit(kinds.Ranged{Hashing: h.Hashing, Shape: shape, Keys: spooled, Limit: limit})
	}
	return c.fill(out, h, shape, func(f *kinds.Filter) error {
		defer spooled.Close() // This frees the spool before the file is written.
		bar := input.NewProgress(e.inputs.Progress, "adding", int64(spooled.Len()*8))
		defer bar.Close()
		return spooled.Replay(func(hashes []uint64) error {
			_, _ = bar.Write(mem.Bytes(hashes))
			return f.Add(hashes)
		})
	})
}

// capacityFor returns the capacity for keys that were counted, which is a quarter more than they need.
func (c *buildCmd) capacityFor(distinct uint64) uint64 {
	capacity := distinct + (distinct+3)/4
	if c.Grow {
		return max(capacity, leastGrowingCapacity)
	}
	return max(capacity, leastCapacity)
}
