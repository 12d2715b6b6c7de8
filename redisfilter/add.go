package redisfilter

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/bloomline/bloomline/internal/core"
)

// There are two ways to set a probe's bits, since Redis cannot OR a part of a string.
//
// BITFIELD sets them one by one. That takes 32 arguments for each probe, and parsing them
// is most of the cost. The other way is a script that writes whole blocks into a temporary
// key, the mask, and ORs that into the shard with BITOP. It takes two arguments for each
// probe, but BITOP passes over the whole shard, which pays only when many probes share it.
const (
	// Putting more probes in one BITFIELD saves time up to about here, and then costs more.
	probesPerCommand = 8

	blocksPerProbe = 128  // the blocks that BITOP covers in the time that a mask saves on one probe
	maxMaskProbes  = 4096 // keeps a script to a few milliseconds
	masksAtOnce    = 16
)

// addProbes sets the bits of probes, each shard's in the cheaper way.
func (s *store) addProbes(ctx context.Context, h *history, probes []probe) error {
	dense, sparse := h.splitDense(probes)
	if err := s.setMasks(ctx, h, dense); err != nil {
		return err
	}
	rounds := slices.Collect(slices.Chunk(sparse, roundProbes))
	return inParallel(len(rounds), func(i int) error { return s.setBits(ctx, h, rounds[i]) })
}

// setMasks sets the bits of each shard's probes through masks of about equal size.
func (s *store) setMasks(ctx context.Context, h *history, dense map[int][]probe) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(masksAtOnce)
	for shard, probes := range dense {
		parts := (len(probes)-1)/maxMaskProbes + 1
		for part := range slices.Chunk(probes, (len(probes)-1)/parts+1) {
			mask := s.mask(ctx, h, shard, part) // while Redis works on the last
			group.Go(func() error {
				err := s.writeCounted(ctx, h, mask)
				if _, refused := errors.AsType[redis.Error](err); refused {
					// A slot that is migrating refuses the second key, and an ACL may forbid
					// scripts. If anything else is wrong, BITFIELD will fail too.
					return s.setBits(ctx, h, part)
				}
				return err
			})
		}
	}
	return group.Wait()
}

// splitDense picks out the shards with enough probes for a mask. The other probes
// keep their order, so that each pipeline of them reaches every node.
func (g *generation) splitDense(probes []probe) (dense map[int][]probe, sparse []probe) {
	enough := 2*probesPerCommand + int(min(g.Blocks, g.ShardBlocks)/blocksPerProbe)
	if len(probes) < enough {
		return nil, probes
	}
	counts := map[int]int{}
	for _, p := range probes {
		counts[p.shard]++
	}
	dense = map[int][]probe{}
	for _, p := range probes {
		count := counts[p.shard]
		if count < enough {
			sparse = append(sparse, p)
			continue
		}
		part := dense[p.shard]
		dense[p.shard] = append(slices.Grow(part, count-len(part)), p)
	}
	return dense, sparse
}

// maskScript ORs blocks into a shard. Its first countArgs arguments are for BITFIELD, and
// the rest are pairs of an offset and a block. The mask's key never outlives the script:
// the first DEL shows that we may remove it, and pcall reaches the second even if BITOP fails.
const maskScript = `
local call, shard, mask = redis.call, KEYS[1], KEYS[2]
if call('GETBIT', shard, 0) == 0 then return {0} end
call('DEL', mask)
for i = 12, #ARGV, 2 do call('SETRANGE', mask, ARGV[i], ARGV[i+1]) end
local result = redis.pcall('BITOP', 'OR', shard, shard, mask)
call('DEL', mask)
if type(result) == 'table' then return result end
return call('BITFIELD', shard, unpack(ARGV, 1, 11))`

// mask returns a command that sets probes, which it reorders.
func (s *store) mask(ctx context.Context, h *history, shard int, probes []probe) countedWrite {
	key := s.shardKey(h.ID, shard)
	// Highest first, so that Redis allocates the mask once.
	slices.SortFunc(probes, func(a, b probe) int { return cmp.Compare(b.block, a.block) })
	sameSlot := s.name + keyInfix + "{" + key + "}"
	args := append(make([]any, 0, 5+countArgs+2*len(probes)), "eval", maskScript, 2, key, sameSlot)
	cmd, args := h.startWrite(args, shard, h.lane)
	blocks := make([][core.BlockSize]byte, len(probes))
	var block []byte
	for i, p := range probes {
		if i == 0 || p.block != probes[i-1].block {
			block = blocks[i][:]
			args = append(args, p.block*recordSize+1, block)
		}
		for word, bit := range p.bits {
			block[8*word+int(bit/8)] |= 1 << (bit % 8)
		}
	}
	cmd.IntSliceCmd = redis.NewIntSliceCmd(ctx, args...)
	cmd.SetFirstKeyPos(3)
	return cmd
}

// setBits sets the bits of probes, which it reorders, in one pipeline.
func (s *store) setBits(ctx context.Context, h *history, probes []probe) error {
	slices.SortFunc(probes, func(a, b probe) int { return cmp.Compare(a.shard, b.shard) })
	var cmds []countedWrite
	for len(probes) > 0 {
		n := 1
		for n < min(len(probes), probesPerCommand) && probes[n].shard == probes[0].shard {
			n++
		}
		cmds = append(cmds, s.bitfield(ctx, h, probes[0].shard, h.lane, probes[:n]))
		probes = probes[n:]
	}
	return s.writeCounted(ctx, h, cmds...)
}

// bitfield returns a command that sets probes, all of one shard.
func (s *store) bitfield(ctx context.Context, h *history, shard, lane int, probes []probe) countedWrite {
	args := append(make([]any, 0, 2+countArgs+4*8*len(probes)), "bitfield", s.shardKey(h.ID, shard))
	cmd, args := h.startWrite(args, shard, lane)
	for _, p := range probes {
		blockAt := 8 * (p.block*recordSize + 1) // in bits, after the marker
		for word, bit := range p.bits {
			// Redis counts the bits of a byte from the top.
			args = append(args, "set", "u1", blockAt+64*word+int(bit^7), "1")
		}
	}
	cmd.IntSliceCmd = redis.NewIntSliceCmd(ctx, args...)
	return cmd
}

// readMarker starts the arguments of an uncounted BITFIELD. They read the shard's first marker.
func (s *store) readMarker(key string) []any {
	args := []any{"bitfield", key, "get", "u8", "0"}
	if s.wait {
		// A command that changes nothing is not replicated, so WAIT would not
		// cover bits that an earlier, unreplicated write has set.
		args = append(args, "incrby", "u6", "2", "1")
	}
	return args
}

// writeMarked sends commands whose replies start with their shard's first marker. It fails
// with ErrLost if a shard has no marker, or if g has been replaced.
func (s *store) writeMarked(ctx context.Context, g *generation, cmds []redis.Cmder) error {
	err := s.write(ctx, cmds...)
	var strays []redis.Cmder
	var markers byte
	for _, cmd := range cmds {
		reply := cmd.(*redis.IntSliceCmd).Val()
		if cmd.Err() != nil || len(reply) == 0 {
			continue
		}
		markers |= byte(reply[0])
		if reply[0]&marker == 0 {
			err = lostShard(keyOf(cmd))
			strays = append(strays, redis.NewIntCmd(ctx, "unlink", keyOf(cmd)))
		}
	}
	// BITFIELD made those keys, and nothing else would remove them. If this
	// fails they only take up space, since they have no markers.
	_ = pipeline(ctx, s.client, strays)
	if err != nil {
		return err
	}
	return s.confirm(ctx, g, markers)
}
