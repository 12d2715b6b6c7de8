package redisfilter

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Tallies detect that Redis has lost writes.
//
// A restart from a snapshot, or a failover, can put a shard back in time with all its
// markers in place. Lookups would then say "no" to keys that were added. So every shard
// ends in a tally that counts its writes, and a handle remembers the highest counts that
// it has seen. A count that goes down proves a loss.
//
// With a single count, new writes from other handles would soon make up for the lost ones.
// So a tally has 64 counters, called lanes, and each handle writes in one of them:
//
//	lane 0 .. lane 63: | losses, 24 bits | writes, 40 bits |
//	then:              | refilled, 24 bits |
//
// A loss is recorded in the shard itself, for all handles to see. Each add subtracts the
// count that its handle last saw from the whole 64-bit lane, and then adds that count plus
// one to the writes alone. Say that the handle saw 10:
//
//	Redis has 10:  10 - 10 = 0,                         and then  0 + 11 = 11 writes
//	Redis has  7:   7 - 10 borrows one from the losses, and then -3 + 11 =  8 writes
//
// So the very command that would hide a loss, by raising the count, records it. Lookups fail
// while the sum of the lanes' losses differs from refilled. A refill notes that sum, has
// every key added again, and then stores the sum in refilled.
const (
	lanes     = 64
	laneSize  = 8
	tallySize = lanes*laneSize + lossBits/8

	// Losses count downwards, since each is a borrow.
	writeBits = 40
	lossBits  = 64 - writeBits

	// A refill adds this to every lane's writes, to pass any count that a handle saw before the loss.
	refillLeap = 1 << 24
)

// lastLane gives the handles of one process different lanes.
var lastLane atomic.Uint32

func init() { lastLane.Store(rand.Uint32()) }

// tally is the decoded end of a shard. Bytes that are missing there read as zeros.
type tally struct {
	writes   [lanes]uint64
	losses   uint64 // the sum over the lanes
	refilled uint64 // what losses was when the last finished refill began
}

func parseTally(text string) (t tally) {
	var stored [lanes*laneSize + 8]byte
	copy(stored[:tallySize], text)
	for lane := range t.writes {
		word := binary.BigEndian.Uint64(stored[lane*laneSize:])
		t.writes[lane] = word % (1 << writeBits)
		t.losses = (t.losses + word>>writeBits) % (1 << lossBits)
	}
	t.refilled = binary.BigEndian.Uint64(stored[lanes*laneSize:]) >> writeBits
	return t
}

func (t *tally) awaitsRefill() bool { return t.losses != t.refilled }

// tallyAt is the offset in bytes of a shard's tally.
func (g *generation) tallyAt(shard int) int {
	_, blocks := g.span(shard)
	return int(blocks) * recordSize
}

// laneAt is the offset in bits of a lane. The field refilled lies where lane 64 would.
func (g *generation) laneAt(shard, lane int) int { return 8 * (g.tallyAt(shard) + lane*laneSize) }

// history is a generation, and the latest state of it that a handle has seen. Goroutines
// share it with no lock.
type history struct {
	*generation
	lane         int                             // the lane in which this handle counts its writes
	seen         []atomic.Pointer[[lanes]uint64] // each shard's highest counts; arrays are replaced, never changed
	lossSpreadAt atomic.Int64                    // the Unix time at which a loss was last recorded in every shard
}

func newHistory(g *generation) *history {
	h := &history{
		generation: g,
		lane:       int(lastLane.Add(1) % lanes),
		seen:       make([]atomic.Pointer[[lanes]uint64], g.shards().Count),
	}
	nothing := new([lanes]uint64)
	for shard := range h.seen {
		h.seen[shard].Store(nothing)
	}
	return h
}

// observe raises the counts that were seen of a shard, from the given lane on.
func (h *history) observe(shard, lane int, writes ...uint64) {
	for {
		old := h.seen[shard].Load()
		raised := *old
		for i, count := range writes {
			raised[lane+i] = max(raised[lane+i], count)
		}
		if raised == *old || h.seen[shard].CompareAndSwap(old, new(raised)) {
			return
		}
	}
}

// countedWrite is a write that also counts itself. The first value of its reply is the
// shard's first marker, and the third is the lane's new count.
type countedWrite struct {
	*redis.IntSliceCmd
	shard, lane int
	floor       uint64 // the lane's count as seen before the write was sent
}

// startWrite begins a counted write, and appends the BITFIELD arguments that must come
// first in it. The caller sets the write's command.
func (h *history) startWrite(args []any, shard, lane int) (countedWrite, []any) {
	floor := h.seen[shard].Load()[lane]
	at := h.laneAt(shard, lane)
	args = append(args,
		"get", "u8", "0", // the first marker
		"incrby", "i64", at, -int64(floor), // borrows from the losses if writes were lost
		"incrby", "u40", at+lossBits, floor+1, // wraps within the writes
	)
	return countedWrite{shard: shard, lane: lane, floor: floor}, args
}

// countArgs is how many arguments startWrite appends.
const countArgs = 11

// writeCounted sends writes. If they meet a loss, it records that in every shard. The
// writes still succeed, since otherwise no refill would be possible.
func (s *store) writeCounted(ctx context.Context, h *history, writes ...countedWrite) error {
	cmds := make([]redis.Cmder, len(writes))
	for i, w := range writes {
		cmds[i] = w.IntSliceCmd
	}
	if err := s.writeMarked(ctx, h.generation, cmds); err != nil {
		return err
	}
	metLoss := false
	for _, w := range writes {
		count := uint64(w.Val()[2])
		metLoss = metLoss || count <= w.floor
		h.observe(w.shard, w.lane, count)
	}
	if metLoss {
		s.spreadLoss(ctx, h)
	}
	return nil
}

// spreadLoss records a loss in every shard. A server that has gone back in time has lost
// writes in its other shards too, which perhaps no open handle saw. This is costly, and
// once is enough, so a handle does it at most once a second.
func (s *store) spreadLoss(ctx context.Context, h *history) {
	now, last := time.Now().Unix(), h.lossSpreadAt.Load()
	if now != last && h.lossSpreadAt.CompareAndSwap(last, now) {
		_ = s.writeEach(ctx, h.generation, h.appendLoss) // if this fails, one shard still has the record
	}
}

// appendLoss appends the BITFIELD arguments that record a loss in a shard.
func (g *generation) appendLoss(args []any, shard int) []any {
	return append(args, "incrby", "u24", g.laneAt(shard, 0), "-1")
}

// audit is a read of a shard's tally. If it finds no loss, the reads that follow it in
// its pipeline can be trusted.
type audit struct {
	*redis.StringCmd
	shard int
	floor *[lanes]uint64 // as seen before the read was sent
}

func (s *store) audit(ctx context.Context, h *history, shard int) audit {
	at := h.tallyAt(shard)
	get := redis.NewStringCmd(ctx, "getrange", s.shardKey(h.ID, shard), at, at+tallySize-1)
	return audit{StringCmd: get, shard: shard, floor: h.seen[shard].Load()}
}

var errWentBack = fmt.Errorf("%w: Redis went back to an earlier state, as after a restart or a failover; "+
	"refill or push the filter", ErrLost)

// checkAudit returns the tally that a has read, and fails if the shard has lost writes.
func (s *store) checkAudit(ctx context.Context, h *history, a audit) (tally, error) {
	t := parseTally(a.Val())
	h.observe(a.shard, 0, t.writes[:]...)
	if t.awaitsRefill() {
		return t, errWentBack
	}
	for lane, count := range t.writes {
		if count < a.floor[lane] {
			// Record the loss for other handles, if we may write. A write of no bits does
			// that, and records nothing unless the primary too is behind.
			_ = s.writeCounted(ctx, h, s.bitfield(ctx, h, a.shard, lane, nil))
			return t, errWentBack
		}
	}
	return t, nil
}

// auditAll returns each shard's tally, and whether any shard has lost writes.
func (s *store) auditAll(ctx context.Context, h *history) (tallies []tally, wentBack bool, err error) {
	var audits []audit
	startAudit := func(_ string, shard int) redis.Cmder {
		audits = append(audits, s.audit(ctx, h, shard))
		return audits[shard].StringCmd
	}
	for cmds := range s.forShards(h.shards(), startAudit) {
		if err := s.query(ctx, cmds...); err != nil {
			return nil, false, err
		}
	}
	for _, a := range audits {
		t, err := s.checkAudit(ctx, h, a)
		tallies = append(tallies, t)
		wentBack = wentBack || err != nil
	}
	return tallies, wentBack, nil
}

// refill runs fill. If writes had been lost, it then marks the shards as complete again.
func (s *store) refill(ctx context.Context, h *history, fill func() error) error {
	tallies, wentBack, err := s.auditAll(ctx, h)
	if err != nil {
		return err
	}
	if !wentBack {
		return fill()
	}
	// Move every count past what handles remember, and make every shard show a loss
	// until the fill is done.
	err = s.writeEach(ctx, h.generation, func(args []any, shard int) []any {
		for lane := range lanes {
			args = append(args, "incrby", "u40", h.laneAt(shard, lane)+lossBits, refillLeap)
		}
		if tallies[shard].awaitsRefill() { // another loss would void the refills of other instances
			return args
		}
		return h.appendLoss(args, shard)
	})
	if err != nil {
		return err
	}
	// These are the losses that the fill repairs. Any later one needs another refill.
	if tallies, _, err = s.auditAll(ctx, h); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	err = s.writeEach(ctx, h.generation, func(args []any, shard int) []any {
		return append(args, "set", "u24", h.laneAt(shard, lanes), tallies[shard].losses)
	})
	if err != nil {
		return err
	}
	_, wentBack, err = s.auditAll(ctx, h)
	if wentBack {
		return errWentBack // again, during the fill
	}
	return err
}
