package keys

import (
	"cmp"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/file"
)

// Sink takes hashes, some at a time.
type Sink struct {
	Add        func([]uint64) error
	Concurrent bool // any goroutines may call Add at once, in any order
}

// A concurrent sink gets this many hashes at a time, while they are in the cache.
const hashesAtOnce = 4096

// Hashes gives sink the hashes of all keys, and returns the lengths of any digests.
// Unless literal, it refuses text keys that come from a feed of addresses or a table.
func (in Inputs) Hashes(hashing file.Hashing, literal bool, invalid *Invalid, sink Sink) (file.Lengths, error) {
	hasher, err := NewHasher(hashing)
	if err != nil {
		return 0, err
	}
	run := &hashRun{hasher: hasher, wary: !literal && hashing.Keys == file.Text, invalid: invalid, sink: sink}
	in.Parses, in.End = hasher.Parses(), run.endInput
	err = in.Read(func() Consumer { return &hashConsumer{run: run} })
	return run.lengths, cmp.Or(err, invalid.RefuseMost(run.taken.Load()))
}

// hashRun is what the consumers of one call of Hashes share.
type hashRun struct {
	hasher  *Hasher
	wary    bool // of feeds and tables
	invalid *Invalid
	sink    Sink
	taken   atomic.Uint64

	// Only Commit and endInput use the rest.
	lengths file.Lengths
	input   observed
}

// observed is what a run of lines shows of its input.
type observed struct {
	name      string
	shapes    []shape // of the lines at its top
	isPastTop bool
	end       listEnd
}

func (r *hashRun) endInput() error {
	input := r.input
	r.input = observed{}
	return cmp.Or(refuseTable(input.name, input.shapes), input.end.refuseCut())
}

type hashConsumer struct {
	run     *hashRun
	hashed  Hashed
	lengths file.Lengths
	lines   observed // since the last Commit
}

func (c *hashConsumer) Take(b *Batch) error {
	r := c.run
	if r.wary {
		if err := refuseFeeds(b); err != nil {
			return err
		}
		if b.isFirst && b.chunk != nil {
			c.lines.name, c.lines.shapes = b.Name, append(c.lines.shapes, shapesOf(b)...)
		}
		c.lines.isPastTop = !b.isFirst
	}
	if err := r.hasher.Hash(&c.hashed, b, nil, r.invalid); err != nil {
		return err
	}
	if d := &c.hashed.digests; len(d.decoded) > 0 {
		c.lengths |= d.lengths
		c.lines.end.extend(listEnd{d.endings, b.Name, b.Keys[len(b.Keys)-1], b.unterminated})
		_ = r.hasher.hashAll(&c.hashed, d.decodedAgain(), nil) // Any bytes are a key.
	}
	if r.sink.Concurrent && len(c.hashed.Hashes) >= hashesAtOnce {
		return c.flush()
	}
	return nil
}

func (c *hashConsumer) flush() error {
	hashes := c.hashed.Hashes
	c.hashed.Hashes = hashes[:0]
	c.run.taken.Add(uint64(len(hashes)))
	return c.run.sink.Add(hashes)
}

func (c *hashConsumer) Commit() error {
	input, lines := &c.run.input, c.lines
	c.lines = observed{}
	c.run.lengths |= c.lengths
	input.end.extend(lines.end)
	if len(lines.shapes) > 0 {
		input.name, input.shapes = lines.name, append(input.shapes, lines.shapes...)
	}
	if lines.isPastTop && !input.isPastTop {
		input.isPastTop = true
		// There is no need to read a long table to its end.
		if err := refuseTable(input.name, input.shapes); err != nil {
			return err
		}
	}
	return c.flush()
}
