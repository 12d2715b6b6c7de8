package cli

import (
	"cmp"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds/counting"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/static"
)

type planCmd struct {
	Capacity number `short:"n" required:"" placeholder:"N" help:"The number of distinct keys, such as 1e9."`
	Rate     rate   `short:"p" placeholder:"RATE" help:"The false-positive rate, such as 0.01 or 1e-6. Default: 0.1%."`
	Counting bool   `xor:"kind" help:"Plan a counting filter, which can remove keys."`
	Static   bool   `xor:"kind" help:"Plan a static filter, which is read-only."`
	JSON     bool   `help:"Print JSON."`
}

func (*planCmd) Help() string {
	return `The size shown is that of the file, and also of the filter in memory. For a counting filter, it assumes
that each key is added once. Repeated adds make it larger.

Examples:

    bloomline plan -n 1e9 -p 1%
    bloomline plan -n 50_000_000 -p 1e-6 --json
    bloomline plan -n 1e9 --static`
}

func (c *planCmd) Run(e *env) error {
	shape, err := core.Plan(uint64(c.Capacity), cmp.Or(float64(c.Rate), defaultRate))
	if err != nil {
		return err
	}
	if c.Static {
		likely, err := static.Plan(shape.Capacity, shape.Rate)
		if err != nil {
			return err
		}
		planned := kind.Facts{Capacity: shape.Capacity, Rate: shape.Rate, Bytes: likely.Bytes(), Levels: likely.Levels}
		size := staticSize{
			sizeFacts: sizeOf(planned), EstimatedRate: likely.Rate(shape.Capacity), Levels: len(likely.Levels),
		}
		return printFacts(e.stdout, size, c.JSON)
	}
	size := shape.Blocks * core.BlockSize
	if c.Counting {
		size = counting.PlannedSize(shape)
	}
	planned := kind.Facts{Capacity: shape.Capacity, Rate: shape.Rate, Bytes: size, Layers: []core.Shape{shape}}
	plan := planFacts{sizeFacts: sizeOf(planned), RateAtTwice: shape.RateAt(2 * float64(shape.Capacity))}
	return printFacts(e.stdout, plan, c.JSON)
}

type planFacts struct {
	sizeFacts
	RateAtTwice float64 `json:"rate_at_twice_capacity"`
}

func (f planFacts) describe(r *report) {
	f.sizeFacts.describe(r)
	r.add("if overfilled", "a rate of %s with twice the keys", rate(f.RateAtTwice))
}

// sizeFacts is what plan and info both say.
type sizeFacts struct {
	Capacity   uint64  `json:"capacity"`
	Rate       float64 `json:"rate"`
	Bytes      uint64  `json:"bytes"`
	BitsPerKey float64 `json:"bits_per_key"`
	Blocks     uint64  `json:"blocks"`
	Lines      int     `json:"lines"`
}

func sizeOf(f kind.Facts) sizeFacts {
	return sizeFacts{
		Capacity:   f.Capacity,
		Rate:       f.Rate,
		Bytes:      f.Bytes,
		BitsPerKey: float64(f.Bytes) * 8 / float64(max(f.Capacity, 1)),
		Blocks:     f.Blocks(),
		Lines:      f.Lines(),
	}
}

func (f sizeFacts) describe(r *report) {
	r.add("capacity", "%s keys", grouped(f.Capacity))
	r.add("rate", "%s false positives when full", rate(f.Rate))
	r.add("size", "%s (%.1f bits a key)", byteSize(f.Bytes), f.BitsPerKey)
	r.add("blocks", "%d a key, of %s", f.Lines, grouped(f.Blocks))
}
