package redisfilter

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
)

// A shard is a Redis string of records, followed by a tally (see tally.go). A record is
// a marker byte, and then one block as a filter's file has it.
//
// Markers detect an evicted shard. A missing key reads as zeros, and the next add would
// create it again, nearly empty. But only an upload sets markers, so such a shard has none.
// With a marker beside each block, a lookup can be one GETRANGE, which costs Redis half as
// much as a BITFIELD_RO of the block's eight bits.
const (
	recordSize = 1 + core.BlockSize
	marker     = 0x80

	// A shard's first marker also has this bit once a push is about to replace the shard.
	// Its six lower bits mean nothing. Writes other than adds change them, so that WAIT
	// has something to wait for.
	doomed = 0x40

	// With its tally a shard is just under 4 MiB. For one byte over, Redis would allocate 5 MiB.
	maxShardBlocks = 63 << 10
)

// probe is the bits that a key has in one block.
type probe struct {
	shard, block int
	bits         [8]uint8 // one for each word
}

// isIn reports whether all the probe's bits are set in a record.
func (p *probe) isIn(record string) bool {
	for word, bit := range p.bits {
		if record[1+8*word+int(bit/8)]>>(bit%8)&1 == 0 {
			return false
		}
	}
	return true
}

// appendProbes appends the g.Lines probes of one key.
func (g *generation) appendProbes(probes []probe, hash uint64) []probe {
	for range g.Lines {
		block, bits := asm.Locate(g.Blocks, hash)
		probes = append(probes, probe{shard: int(block / g.ShardBlocks), block: int(block % g.ShardBlocks), bits: bits})
		hash = asm.NextLine(hash)
	}
	return probes
}

// roundProbes bounds a pipeline, and so the time for which it occupies a node.
const roundProbes = 1024

func (s *store) shardKey(id string, shard int) string {
	return s.name + keyInfix + id + ":" + strconv.Itoa(shard)
}

func lostShard(key string) error {
	return fmt.Errorf("%w: shard %q; push the filter again, or delete it and fill a new one", ErrLost, key)
}

func isRecord(record string) bool { return len(record) == recordSize && record[0]&marker != 0 }

func getRecords(ctx context.Context, key string, first, count int) *redis.StringCmd {
	return redis.NewStringCmd(ctx, "getrange", key, first*recordSize, (first+count)*recordSize-1)
}

// testProbes looks up keys, which have h.Lines probes each, and writes the answers to found.
// One pipeline reads the tallies of their shards, then their blocks, then one first marker.
func (s *store) testProbes(ctx context.Context, h *history, probes []probe, found []bool) error {
	var audits []audit
	var auditCmds []redis.Cmder
	keys := map[int]string{}
	cmds := make([]redis.Cmder, len(probes))
	for i, p := range probes {
		key, audited := keys[p.shard]
		if !audited {
			a := s.audit(ctx, h, p.shard)
			key = keyOf(a)
			keys[p.shard] = key
			audits = append(audits, a)
			auditCmds = append(auditCmds, a.StringCmd)
		}
		cmds[i] = getRecords(ctx, key, p.block, 1)
	}
	// A push dooms every shard before it switches, so any one speaks for all.
	first := getRecords(ctx, keyOf(cmds[0]), 0, 1)
	if err := s.query(ctx, slices.Concat(auditCmds, cmds, []redis.Cmder{first})...); err != nil {
		return err
	}
	if !isRecord(first.Val()) {
		return lostShard(keyOf(first))
	}
	for i, p := range probes {
		record := cmds[i].(*redis.StringCmd).Val()
		if !isRecord(record) {
			return lostShard(keyOf(cmds[i]))
		}
		passedSoFar := i%h.Lines == 0 || found[i/h.Lines]
		found[i/h.Lines] = passedSoFar && p.isIn(record)
	}
	for _, a := range audits {
		if _, err := s.checkAudit(ctx, h, a); err != nil {
			return err
		}
	}
	return s.confirm(ctx, h.generation, first.Val()[0])
}

// upload writes every shard of g. Without bits, they are empty.
func (s *store) upload(ctx context.Context, g *generation, bits []byte) error {
	shards := g.shards()
	err := inParallel(shards.Count, func(shard int) error {
		first, blocks := g.span(shard)
		value := make([]byte, blocks*recordSize+tallySize)
		for i := range blocks {
			record := value[i*recordSize:][:recordSize]
			record[0] = marker
			if bits != nil {
				copy(record[1:], bits[(first+i)*core.BlockSize:])
			}
		}
		// NX, so that a command that timed out and lands late wipes no adds.
		return s.write(ctx, redis.NewIntCmd(ctx, "setnx", s.shardKey(g.ID, shard), value))
	})
	if err != nil {
		return err
	}
	// The later shards may have evicted the earlier ones.
	if err := s.writeEach(ctx, g, func(args []any, _ int) []any { return args }); err != nil {
		return fmt.Errorf("checking the upload: %w", err)
	}
	return nil
}

// download fills bits from every shard of g.
func (s *store) download(ctx context.Context, g *generation, bits []byte) error {
	return inParallel(g.shards().Count, func(shard int) error {
		first, blocks := g.span(shard)
		key := s.shardKey(g.ID, shard)
		get := redis.NewStringCmd(ctx, "getrange", key, 0, g.tallyAt(shard)+tallySize-1)
		if err := s.query(ctx, get); err != nil {
			return err
		}
		value := get.Val()
		if len(value) < g.tallyAt(shard) {
			return lostShard(key)
		}
		for i := range blocks {
			record := value[i*recordSize:][:recordSize]
			if !isRecord(record) {
				return lostShard(key)
			}
			copy(bits[(first+i)*core.BlockSize:], record[1:])
		}
		if t := parseTally(value[g.tallyAt(shard):]); t.awaitsRefill() {
			return errWentBack
		}
		return nil
	})
}

// doom makes every call that uses the shards ask the descriptor too. It is never
// undone, since a rival push may be relying on it.
func (s *store) doom(ctx context.Context, sets []shardSet) error {
	return s.writeToShards(ctx, sets, func(key string, _ int) redis.Cmder {
		return redis.NewIntSliceCmd(ctx, append(s.readMarker(key), "set", "u1", "1", "1")...)
	})
}

func (s *store) unlink(ctx context.Context, sets []shardSet) error {
	return s.writeToShards(ctx, sets, func(key string, _ int) redis.Cmder {
		return redis.NewIntCmd(ctx, "unlink", key)
	})
}

// A shardCommand returns the command to send to one shard.
type shardCommand func(key string, shard int) redis.Cmder

func (s *store) writeToShards(ctx context.Context, sets []shardSet, command shardCommand) error {
	for _, shards := range sets {
		for cmds := range s.forShards(shards, command) {
			if err := s.write(ctx, cmds...); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeEach sends a BITFIELD to each shard of g, and fails if one is lost.
func (s *store) writeEach(ctx context.Context, g *generation, appendArgs func(args []any, shard int) []any) error {
	bitfield := func(key string, shard int) redis.Cmder {
		return redis.NewIntSliceCmd(ctx, appendArgs(s.readMarker(key), shard)...)
	}
	for cmds := range s.forShards(g.shards(), bitfield) {
		if err := s.writeMarked(ctx, g, cmds); err != nil {
			return err
		}
	}
	return nil
}

// forShards yields a command for each shard, a pipeline's worth at a time.
func (s *store) forShards(shards shardSet, command shardCommand) iter.Seq[[]redis.Cmder] {
	return func(yield func([]redis.Cmder) bool) {
		for first := 0; first < shards.Count; first += roundProbes {
			cmds := make([]redis.Cmder, min(roundProbes, shards.Count-first))
			for i := range cmds {
				cmds[i] = command(s.shardKey(shards.ID, first+i), first+i)
			}
			if !yield(cmds) {
				return
			}
		}
	}
}
