package redisfilter

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

const (
	layoutVersion = 1
	keyInfix      = ":blf:" // follows the name in every key but the descriptor's

	maxShards = 1 << 22 // 16 TiB
	idPattern = "[0-9a-f]{16}"
)

var (
	validID  = regexp.MustCompile("^" + idPattern + "$")
	keyKinds = map[string]file.KeyKind{"bytes": file.Text, "integer": file.Int, "address": file.IP, "hex": file.Hex}
)

// descriptor is the JSON under a filter's name. It lists every set of shards
// that may exist, so that whoever comes next can finish a crashed writer's job.
type descriptor struct {
	Version int         `json:"bloomline"`
	Current *generation `json:"current,omitempty"`
	Pending *shardSet   `json:"pending,omitempty"` // being uploaded
	Retired []shardSet  `json:"retired,omitempty"` // being deleted
}

// shardSet names the keys of one generation.
type shardSet struct {
	ID    string `json:"id"`
	Count int    `json:"shards"`
}

// generation is the filter that one creation or push made. Its ID is never used again.
type generation struct {
	ID          string  `json:"id"`
	Pushed      bool    `json:"pushed"`
	Keys        string  `json:"keys"`
	IgnoreCase  bool    `json:"ignore_case"`
	Seed        uint64  `json:"seed,string"` // many JSON readers round large numbers
	Lengths     uint8   `json:"digest_lengths,omitempty"`
	Lines       int     `json:"lines"`
	Blocks      uint64  `json:"blocks"`
	ShardBlocks uint64  `json:"shard_blocks"`
	Capacity    uint64  `json:"capacity"`
	Rate        float64 `json:"rate"`
	Count       uint64  `json:"count"` // as in the pushed file; adds leave it alone

	// Serial orders generations. It is the time in microseconds, so that it rises even if
	// the descriptor was lost. If the clock is behind, it is the last Serial plus one.
	Serial int64 `json:"serial,string"`
}

func randomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func (s *store) newGeneration(shape core.Shape, hashing file.Hashing) *generation {
	g := &generation{
		ID:          randomID(),
		IgnoreCase:  hashing.IgnoreCase,
		Seed:        hashing.Seed,
		ShardBlocks: s.shardBlocks,
		Lines:       shape.Lines,
		Blocks:      shape.Blocks,
		Capacity:    shape.Capacity,
		Rate:        shape.Rate,
		Serial:      time.Now().UnixMicro(),
		// Any handle may add a digest of any length.
		Lengths: uint8(hashing.Lengths.With(file.AnyLength)),
	}
	for name, kind := range keyKinds {
		if kind == hashing.Keys {
			g.Keys = name
		}
	}
	return g
}

func (g *generation) hashing() file.Hashing {
	return file.Hashing{
		Keys:       keyKinds[g.Keys],
		IgnoreCase: g.IgnoreCase,
		Lengths:    file.Lengths(g.Lengths),
		Seed:       g.Seed,
	}
}

func (g *generation) shards() shardSet {
	return shardSet{ID: g.ID, Count: int((g.Blocks-1)/g.ShardBlocks + 1)}
}

// span returns which of the filter's blocks a shard holds.
func (g *generation) span(shard int) (first, count uint64) {
	first = uint64(shard) * g.ShardBlocks
	return first, min(g.ShardBlocks, g.Blocks-first)
}

// satisfies fails unless g has the settings that the caller of New chose. It does not compare
// Lines and Blocks, which another release may plan differently from the same settings.
func (g *generation) satisfies(wanted *generation, seeded bool) error {
	switch {
	case keyKinds[g.Keys].Hashed() != keyKinds[wanted.Keys].Hashed():
		return fmt.Errorf("%w: its kind of key is %s, not %s", ErrMismatch, keyKinds[g.Keys], keyKinds[wanted.Keys])
	case g.Capacity != wanted.Capacity || g.Rate != wanted.Rate:
		return fmt.Errorf("%w: it is for %d keys at a rate of %v, not %d at %v; Open takes it as it is",
			ErrMismatch, g.Capacity, g.Rate, wanted.Capacity, wanted.Rate)
	case g.IgnoreCase != wanted.IgnoreCase:
		return fmt.Errorf("%w: IgnoreCase is %v for it", ErrMismatch, g.IgnoreCase)
	case seeded && g.Seed != wanted.Seed:
		return fmt.Errorf("%w: it has another seed", ErrMismatch)
	}
	return nil
}

func (g *generation) valid() bool {
	_, known := keyKinds[g.Keys]
	return known && validID.MatchString(g.ID) &&
		(g.Lengths == 0 || g.Keys == "hex" && file.Lengths(g.Lengths) == file.AnyLength) &&
		g.Lines >= 1 && g.Lines <= core.MaxLines &&
		g.ShardBlocks >= 1 && g.ShardBlocks <= maxShardBlocks &&
		g.Blocks >= 1 && g.Blocks <= maxShards*g.ShardBlocks &&
		g.Capacity >= 1 && g.Rate > 0 && g.Rate < 1
}

func (set shardSet) invalid() bool {
	return !validID.MatchString(set.ID) || set.Count < 1 || set.Count > maxShards
}

func (d *descriptor) valid() bool {
	if d.Current != nil && !d.Current.valid() {
		return false
	}
	if d.Pending != nil && d.Pending.invalid() {
		return false
	}
	return !slices.ContainsFunc(d.Retired, shardSet.invalid)
}

// parseDescriptor decodes a descriptor. An empty text stands for a key that does not exist.
func parseDescriptor(text string) (d descriptor, err error) {
	if text == "" {
		return descriptor{Version: layoutVersion}, nil
	}
	err = json.Unmarshal([]byte(text), &d)
	switch {
	case d.Version > layoutVersion:
		return d, fmt.Errorf("%w: it has layout %d, and this release knows only %d",
			ErrForeign, d.Version, layoutVersion)
	case d.Version != layoutVersion:
		return d, ErrForeign
	case err != nil || !d.valid():
		return d, fmt.Errorf("%w: its descriptor is damaged", ErrForeign)
	}
	return d, nil
}

// text is the reverse of parseDescriptor.
func (d *descriptor) text() (string, error) {
	if d.Current == nil && d.Pending == nil && len(d.Retired) == 0 {
		return "", nil
	}
	text, err := json.Marshal(d)
	return string(text), err
}

func (d *descriptor) retire(sets ...shardSet) {
	for _, set := range sets {
		if !slices.Contains(d.Retired, set) {
			d.Retired = append(d.Retired, set)
		}
	}
}

func (d *descriptor) retirePending() {
	if d.Pending != nil {
		d.Retired = append(d.Retired, *d.Pending)
		d.Pending = nil
	}
}

// withCurrent returns sets with the current shards among them.
func (d *descriptor) withCurrent(sets []shardSet) []shardSet {
	if d.Current == nil || slices.Contains(sets, d.Current.shards()) {
		return sets
	}
	return append(sets, d.Current.shards())
}

// read returns the descriptor, and the text that Redis holds for it.
func (s *store) read(ctx context.Context) (d descriptor, text string, err error) {
	get := redis.NewStringCmd(ctx, "get", s.name)
	err = s.query(ctx, get)
	text = get.Val()
	if redis.HasErrorPrefix(err, "WRONGTYPE") || err == nil && text == "" {
		return d, "", ErrForeign
	}
	if err != nil && !errors.Is(err, redis.Nil) {
		return d, "", err
	}
	d, err = parseDescriptor(text)
	return d, text, err
}

// update changes the descriptor atomically, by compare-and-swap, and retries until it wins.
// change may see its own result, if the client has repeated a command whose reply was lost.
func (s *store) update(ctx context.Context, change func(*descriptor) error) (descriptor, error) {
	for {
		d, before, err := s.read(ctx)
		if err != nil {
			return d, err
		}
		if err := change(&d); err != nil {
			return d, err
		}
		after, err := d.text()
		if err != nil {
			return d, err
		}
		swapped := swap(ctx, s.name, before, after, 0)
		if err := s.write(ctx, swapped); err != nil || swapped.Val() {
			return d, err
		}
	}
}

// swapScript is a compare-and-swap. Its DEL comes first because Redis, when out of memory,
// lets a script go on once it has written, and a filter must be deletable then.
const swapScript = `
local now = redis.call('GET', KEYS[1]) or ''
if now ~= ARGV[1] and now ~= ARGV[2] then return 0 end
redis.call('DEL', KEYS[1])
if ARGV[2] ~= '' then redis.call('SET', KEYS[1], ARGV[2]) end
if ARGV[3] ~= '0' then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
return 1`

// swap returns a command that sets key to after if it holds before, or already holds
// after. An empty string stands for no key, and a life of 0 for no expiry.
func swap(ctx context.Context, key, before, after string, life time.Duration) *redis.BoolCmd {
	cmd := redis.NewBoolCmd(ctx, "eval", swapScript, 1, key, before, after, life.Milliseconds())
	cmd.SetFirstKeyPos(3)
	return cmd
}
