package keys

import (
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
	run := &hashRun{hasher: hasher, checksText: !literal && hashing.Keys == file.Text, invalid: invalid, sink: sink}
	in.Parses = hasher.Parses()
	in.End = run.endInput
	if err := in.Read(func() Consumer { return &hashConsumer{run: run} }); err != nil {
		return run.lengths, err
	}
	return run.lengths, invalid.RefuseMost(run.taken.Load())
}

// hashRun is what the consumers of one call of Hashes share.
type hashRun struct {
	hasher     *Hasher
	checksText bool // whether lines of feeds and tables are refused as text keys
	invalid    *Invalid
	sink       Sink
	taken      atomic.Uint64 // how many hashes the sink was given

	// Only Commit and endInput use the rest, and they never run at the same time.
	lengths file.Lengths
	input   evidence // of the current input
}

// evidence is what a run of lines shows of its input: whether it is a table, or was cut short.
type evidence struct {
	name      string
	top       []delimiterCounts // of the lines at the input's top
	isPastTop bool
	end       listEnd
}

func (r *hashRun) endInput() error {
	input := r.input
	r.input = evidence{}
	if err := refuseTable(input.name, input.top); err != nil {
		return err
	}
	return input.end.refuseCut()
}

// hashConsumer is one core's share of a hashRun.
type hashConsumer struct {
	run     *hashRun
	hashed  Hashed
	lengths file.Lengths
	pending evidence // since the last Commit
}

func (c *hashConsumer) Take(b *Batch) error {
	r := c.run
	if r.checksText {
		if err := c.checkText(b); err != nil {
			return err
		}
	}
	if err := r.hasher.Hash(&c.hashed, b, nil, r.invalid); err != nil {
		return err
	}
	if d := &c.hashed.digests; len(d.decoded) > 0 {
		c.lengths |= d.lengths
		lastKey := b.Keys[len(b.Keys)-1]
		c.pending.end.extend(listEnd{endings: d.endings, name: b.Name, key: lastKey, unterminated: b.unterminated})
		_ = r.hasher.hashAll(&c.hashed, d.decodedAgain(), nil) // Any bytes are a key.
	}
	if r.sink.Concurrent && len(c.hashed.Hashes) >= hashesAtOnce {
		return c.flush()
	}
	return nil
}

// checkText refuses the lines that are more than a key, and keeps what refuseTable needs.
func (c *hashConsumer) checkText(b *Batch) error {
	if err := refuseMoreThanKeys(b); err != nil {
		return err
	}
	if b.isTop && b.chunk != nil {
		c.pending.name = b.Name
		c.pending.top = append(c.pending.top, countDelimiters(b)...)
	}
	c.pending.isPastTop = !b.isTop
	return nil
}

// flush gives the sink the hashes that have gathered.
func (c *hashConsumer) flush() error {
	hashes := c.hashed.Hashes
	c.hashed.Hashes = hashes[:0]
	c.run.taken.Add(uint64(len(hashes)))
	return c.run.sink.Add(hashes)
}

func (c *hashConsumer) Commit() error {
	input := &c.run.input
	pending := c.pending
	c.pending = evidence{}
	c.run.lengths |= c.lengths
	input.end.extend(pending.end)
	if len(pending.top) > 0 {
		input.name = pending.name
		input.top = append(input.top, pending.top...)
	}
	if pending.isPastTop && !input.isPastTop {
		input.isPastTop = true
		// There is no need to read a long table to its end.
		if err := refuseTable(input.name, input.top); err != nil {
			return err
		}
	}
	return c.flush()
}
