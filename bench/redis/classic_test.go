package redis_test

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
)

// classic is the usual filter on Redis: one string, with a key's bits scattered.
// Like ours, it uses go-redis and XXH3, and keeps four pipelines in flight.
type classic struct {
	client   *redis.Client
	size     uint64
	hashes   int
	bitfield bool // one BITFIELD for a key, in place of a GETBIT or SETBIT for each bit
}

const (
	classicKey      = "classic"
	classicPipeline = 256 // keys
)

func newClassic(client *redis.Client, rate float64) *classic {
	size := -capacity * math.Log(rate) / (math.Ln2 * math.Ln2)
	return &classic{client: client, size: uint64(size), hashes: int(math.Round(-math.Log2(rate)))}
}

func (c *classic) eachBit(key int, visit func(offset int64)) {
	var buf [8]byte
	binary.LittleEndian.PutUint64(buf[:], uint64(key))
	h := xxh3.Hash128(buf[:])
	for i := range uint64(c.hashes) {
		offset, _ := bits.Mul64(h.Lo+i*h.Hi, c.size)
		visit(int64(offset))
	}
}

// bitmap returns the string of a filter that holds the keys below n.
func (c *classic) bitmap(n int) []byte {
	bitmap := make([]byte, c.size/8+1)
	for key := range n {
		c.eachBit(key, func(offset int64) { bitmap[offset/8] |= 0x80 >> (offset % 8) })
	}
	return bitmap
}

func (c *classic) queue(ctx context.Context, p redis.Pipeliner, key int, add bool) {
	var args []any
	if c.bitfield {
		args = make([]any, 0, 4*c.hashes)
	}
	c.eachBit(key, func(offset int64) {
		switch {
		case c.bitfield && add:
			args = append(args, "set", "u1", offset, "1")
		case c.bitfield:
			args = append(args, "get", "u1", offset)
		case add:
			p.SetBit(ctx, classicKey, offset, 1)
		default:
			p.GetBit(ctx, classicKey, offset)
		}
	})
	if c.bitfield {
		p.BitField(ctx, classicKey, args...)
	}
}

// run sends the commands for keys, and clears found[i] if a bit of keys[i] was unset.
func (c *classic) run(ctx context.Context, keys []int, found []bool, add bool) error {
	var group errgroup.Group
	group.SetLimit(4)
	for first := 0; first < len(keys); first += classicPipeline {
		group.Go(func() error {
			p := c.client.Pipeline()
			for _, key := range keys[first:min(len(keys), first+classicPipeline)] {
				c.queue(ctx, p, key, add)
			}
			cmds, err := p.Exec(ctx)
			for i, cmd := range cmds {
				switch cmd := cmd.(type) {
				case *redis.IntCmd:
					found[first+i/c.hashes] = found[first+i/c.hashes] && cmd.Val() == 1
				case *redis.IntSliceCmd:
					found[first+i] = !slices.Contains(cmd.Val(), 0)
				}
			}
			return err
		})
	}
	return group.Wait()
}

func (c *classic) AddBatch(ctx context.Context, keys []int) error {
	return c.run(ctx, keys, make([]bool, len(keys)), true)
}

func (c *classic) ContainsBatch(ctx context.Context, keys []int, found []bool) (count int, err error) {
	for i := range found {
		found[i] = true
	}
	err = c.run(ctx, keys, found, false)
	for _, hit := range found {
		if hit {
			count++
		}
	}
	return count, err
}
