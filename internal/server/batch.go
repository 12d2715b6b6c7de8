package server

import (
	"errors"
	"slices"
	"time"

	"github.com/bloomline/bloomline/internal/server/store"
)

const (
	// fullBatch is enough items to share a lock and a journal write, and few enough to stay in the cache.
	fullBatch = 2048
	// keptItems is the largest batch whose memory is kept.
	keptItems = 16 << 10
)

// batch is a run of lookups, or of adds, on one filter. It takes the store's lock, calls the
// filter and writes to the journal once, however many commands and sessions brought its items.
//
// For example, three pipelined BF.EXISTS on one name make a batch of three items and three
// requests. A command for another name, or of another kind, first runs the batch so far.
type batch struct {
	access traits     // reads or writes
	spec   store.Spec // of a filter that an add has to make
	db     store.DB
	name   []byte

	items    [][]byte
	requests []request
	answers  []bool
	scratch  store.Scratch
}

// request is one command's share of a batch.
type request struct {
	from  *session
	cmd   *commandEntry
	items int32
	array bool // whether the reply is an array, as for BF.MEXISTS
}

func (b *batch) memory() int {
	const itemSize, requestSize = 24, 24
	return itemSize*cap(b.items) + requestSize*cap(b.requests) + cap(b.answers)
}

// join puts the running command's items into the session's batch. Its reply is written when the batch runs.
func (s *session) join(access traits, spec *store.Spec, name []byte, items [][]byte, array bool) {
	b := s.batch
	if len(b.items) == 0 || len(b.items) >= fullBatch ||
		access != b.access || *spec != b.spec || s.db != b.db || string(name) != string(b.name) {
		b.run()
		b.access = access
		b.spec = *spec
		b.db = s.db
		b.name = name
	}
	if array {
		b.items = append(b.items, items...)
	} else {
		b.items = append(b.items, items[0]) // This is quicker than copying a slice of one.
	}
	b.requests = append(b.requests, request{from: s, cmd: s.running, items: int32(len(items)), array: array})
}

// run answers and empties the batch. It must be called before any other reply to its sessions, to
// keep replies in order, and before they read more input, since the items point into their buffers.
func (b *batch) run() {
	if len(b.requests) == 0 {
		return
	}
	b.answers = slices.Grow(b.answers[:0], len(b.items))[:len(b.items)]
	first := b.requests[0].from
	first.lock(b.access)
	began := first.uptime()
	wrote := b.access == writes && first.wrote
	if b.access == reads {
		first.countLookups(b.name, len(b.requests))
	}
	done, _ := b.ask(b.items, b.answers)
	at := 0
	for _, r := range b.requests {
		end := at + int(r.items)
		var err error
		if end > done {
			// The batch stopped at an error. From there on, each command is tried alone and gets its own error.
			var more int
			done = max(done, at)
			more, err = b.ask(b.items[done:end], b.answers[done:end])
			done += more
		}
		r.from.wrote = r.from.wrote || wrote
		r.answer(b.answers[at:min(done, end)], err)
		at = end
	}
	first.unlock(b.access)
	b.countCalls(first.uptime() - began)
	b.reset()
}

// reset empties the batch, and keeps its memory unless that is large.
func (b *batch) reset() {
	if len(b.items) > keptItems {
		*b = batch{}
	}
	clear(b.items) // They would keep an outgrown input buffer alive.
	clear(b.requests)
	b.name = nil
	b.items = b.items[:0]
	b.requests = b.requests[:0]
}

func (b *batch) ask(items [][]byte, answers []bool) (done int, err error) {
	if b.access == writes {
		return b.db.Add(b.name, b.spec, items, answers, &b.scratch)
	}
	return b.db.Contains(b.name, items, answers, &b.scratch)
}

// countCalls divides the batch's time among its commands, in proportion to their items.
// It updates the shared counters only once for each run of the same command.
func (b *batch) countCalls(took time.Duration) {
	var calls, items int64
	for i, r := range b.requests {
		calls++
		items += int64(r.items)
		if i+1 == len(b.requests) || b.requests[i+1].cmd != r.cmd {
			r.cmd.calls.Add(calls)
			r.cmd.nanoseconds.Add(int64(took) * items / int64(len(b.items)))
			calls, items = 0, 0
		}
	}
}

func (r request) answer(answers []bool, err error) {
	out := &r.from.out
	switch {
	case err == nil:
		if r.array {
			out.Array(len(answers))
		}
		out.Bools(answers)
		return
	case r.array && errors.Is(err, store.ErrFull):
		// RedisBloom puts this error at the end of the array. Other errors
		// replace the array, because clients overlook an error inside it.
		out.Array(len(answers) + 1)
		out.Bools(answers)
	}
	r.from.fail(err)
	r.cmd.failed.Add(1)
}
