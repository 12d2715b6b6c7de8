package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/spool"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/static"
	"github.com/bloomline/bloomline/internal/mem"
)

const (
	leastMemory = 64_000_000
	// staticMemory is the limit of a static build that is given none.
	staticMemory = 400_000_000
	// countingMemory holds the hashes of a build without limit while they are counted.
	countingMemory = 32 << 20

	// programMemory is what the program takes beside the hashes and the bits.
	programMemory = 20 << 20
	// coreMemory is what each core takes to read keys.
	coreMemory = 3 << 20

	// countedBytes is the size up to which a plain filter's file records a count
	// of keys. A larger one may be built by ranges, which cannot count them, and
	// its file must be the same either way. Its bits tell the number closely.
	countedBytes = 8 << 20
)

// Validate is called by kong.
func (c *buildCmd) Validate() error {
	switch {
	case c.Static && (c.Capacity != nil || c.Like != ""):
		return errors.New("a static filter takes just the space that its keys need, and does not merge; " +
			"leave out -n and --like")
	case c.MaxMemory != 0 && c.MaxMemory < leastMemory:
		return fmt.Errorf("--max-memory must be at least %s", byteSize(leastMemory))
	}
	return nil
}

// limit returns what the hashes and the bits may take. It holds the rest of the
// process to the rest of --max-memory until done is called.
func (c *buildCmd) limit() (limit spool.Limit, done func()) {
	// The spool goes beside the output by default, since /tmp is often in memory.
	limit.Dir = cmp.Or(os.Getenv("TMPDIR"), filepath.Dir(c.Output))
	memory := uint64(c.MaxMemory)
	if memory == 0 && c.Static {
		memory = max(min(staticMemory, mem.Limit()/2), leastMemory)
	}
	if memory == 0 {
		return limit, func() {}
	}
	cores := min(uint64(runtime.GOMAXPROCS(0)), memory/8/coreMemory)
	limit.Memory = memory - programMemory - cores*coreMemory
	coresBefore := runtime.GOMAXPROCS(int(cores))
	percentBefore := debug.SetGCPercent(25)
	return limit, func() {
		runtime.GOMAXPROCS(coresBefore)
		debug.SetGCPercent(percentBefore)
	}
}

// fits reports whether a plain filter may be whole in memory, beside a spool.
func fits(shape core.Shape, limit spool.Limit) bool {
	return limit.Share(1, 2).Allows(shape.Blocks * core.BlockSize)
}

func (c *buildCmd) buildStatic(e *env, out *output, h file.Header, limit spool.Limit) error {
	b, err := static.NewBuilder(h.Hashing, h.Rate, limit)
	if err != nil {
		return err
	}
	defer b.Close()
	lengths, err := c.hashes(e, h.Hashing, keys.Sink{Add: b.Add, Concurrent: true})
	if err != nil {
		return err
	}
	b.SetLengths(lengthsToRecord(h.Keys, lengths))
	if b.Len() == 0 {
		if err := c.refuseEmpty(out); err != nil {
			return err
		}
	}
	likely, err := b.Plan()
	if err != nil {
		return err
	}
	// The bar refuses to pass its end, and the plan may be a little short.
	bar := input.NewProgress(e.inputs.Progress, "solving", int64(likely.Bytes()+likely.Bytes()/100))
	err = b.Solve(bar)
	bar.Close()
	if err != nil {
		return err
	}
	return out.Commit(b)
}
