package static

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/linear"
)

const (
	// offeredPerBlock is how many keys a block gets on average. More would leave fewer
	// blocks short of keys, but send more lookups on to the next level.
	offeredPerBlock = 69
	// A unit is the blocks that one solver works on at a time. unitBits gives it 128 to
	// 256 of them, unless the whole level has fewer.
	unitBits = 8
	// keptPerBlock is how many keys a block holds on average, as measured.
	keptPerBlock = 60.5
	// headroom keeps a measured rate under the one that was asked for.
	headroom = 0.98
)

// Rate returns the false-positive rate of a filter of so many keys.
func (s Shape) Rate(keys uint64) float64 {
	if keys == 0 {
		return 0
	}
	wide := float64(s.Width%256) / 256 // the share of blocks with a word more
	byChance := math.Ldexp(1-wide/2, -8-int(s.Width/256))
	sameHash := math.Ldexp(float64(keys), -64)
	return byChance + sameHash
}

// widthFor returns the fewest extra words that give the rate, by binary search.
func widthFor(keys uint64, rate float64) (linear.Width, error) {
	if !(rate > 0 && rate < 1) {
		return 0, core.Invalid(fmt.Sprintf("the false-positive rate must be between 0 and 1, not %g", rate))
	}
	rateAt := func(width linear.Width) float64 { return Shape{Width: width}.Rate(max(keys, 1)) / headroom }
	if least := rateAt(linear.MaxWidth); rate < least {
		return 0, core.Invalid(fmt.Sprintf("a rate of %g is out of reach: "+
			"with 64-bit hashes a static filter of this many keys has at best %.2g", rate, least))
	}
	width := linear.Width(linear.MaxWidth)
	for step := linear.Width(1 << 13); step > 0; step /= 2 {
		if width >= step && rateAt(width-step) <= rate {
			width -= step
		}
	}
	return width, nil
}

// levelFor sizes a level for so many keys, as 2^splits units that have unit blocks each.
// A hash's leading bits then pick its unit, so each range of the spool is exactly one unit.
func levelFor(keys uint64) (unit uint64, splits int) {
	blocks := (keys + offeredPerBlock - 1) / offeredPerBlock
	splits = max(bits.Len64(blocks)-unitBits, 0)
	return (blocks + 1<<splits/2) >> splits, splits
}

// Plan returns the likely shape of a filter of so many keys.
func Plan(keys uint64, rate float64) (s Shape, err error) {
	if _, err := core.Plan(max(keys, 1), rate); err != nil {
		return s, err
	}
	s.Width, err = widthFor(keys, rate)
	for keys > 0 {
		unit, splits := levelFor(keys)
		s.Levels = append(s.Levels, unit<<splits)
		keys -= min(keys, uint64(float64(unit<<splits)*keptPerBlock))
	}
	return s, err
}
