package core

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// poissonBlockRate is the model as it is usually written.
func poissonBlockRate(load float64) (rate float64) {
	for i := 0.0; i < 2000; i++ {
		logFactorial, _ := math.Lgamma(i + 1)
		rate += math.Exp(i*math.Log(load)-load-logFactorial) * math.Pow(1-math.Pow(63.0/64, i), 8)
	}
	return rate
}

func TestBlockRateIsThePoissonSum(t *testing.T) {
	for load := 0.01; load < 1000; load *= 1.7 {
		if got, want := blockRate(load), poissonBlockRate(load); math.Abs(got-want) > 1e-13+1e-10*want {
			t.Errorf("load %g: %g, want %g", load, got, want)
		}
	}
}

// Filters made with the same arguments must combine, on any CPU and in any release.
func TestShapesAreFixed(t *testing.T) {
	for _, want := range []Shape{
		{15542, 1, 1e6, 0.03}, {19725215, 1, 1e9, 0.01}, {30713, 1, 1e6, 0.001},
		{39451, 2, 1e6, 1e-4}, {61424951, 2, 1e9, 1e-6}, {92137, 3, 1e6, 1e-9},
	} {
		if got, err := Plan(want.Capacity, want.Rate); err != nil || got != want {
			t.Errorf("Plan = %v, %v, want %v", got, err, want)
		}
	}
}

func TestPlanKeepsTheRateInLittleSpace(t *testing.T) {
	const capacity = 100_000
	for rate := 0.999; rate > 1e-12; rate *= 0.8 {
		s, err := Plan(capacity, rate)
		testenv.Check(t, err)
		load := capacity * float64(s.Lines) / float64(s.Blocks)
		if got := math.Pow(poissonBlockRate(load), float64(s.Lines)); got > rate {
			t.Errorf("rate %g: %+v gives %g", rate, s, got)
		}
		classic := -capacity * math.Log(rate) / (math.Ln2 * math.Ln2)
		if ratio := float64(s.Blocks-1) * 512 / classic; rate <= 0.03 && ratio > 1.10 || rate > 0.03 && s.Lines != 1 {
			t.Errorf("rate %g: %+v is %.3f times a classic filter", rate, s, ratio)
		}
	}
}

func TestExtremeRatesPlanOrFail(t *testing.T) {
	rates := []float64{math.Nextafter(1, 0), 1e-15, 1e-19, 1e-40, 1e-100, 1e-300, math.SmallestNonzeroFloat64}
	for _, rate := range rates {
		if s, err := PlanLayer(1000, rate); err == nil && (s.Blocks == 0 || s.Lines < 1 || s.Lines > MaxLines) {
			t.Errorf("rate %g: %+v", rate, s)
		}
	}
}

func TestCapacityForFillsTheBudget(t *testing.T) {
	for _, budget := range []uint64{64, 1000, 1 << 20, 1 << 34} {
		for _, rate := range []float64{0.1, 0.001, 1e-6} {
			capacity, err := CapacityFor(budget, rate)
			testenv.Check(t, err)
			fits, _ := Plan(capacity, rate)
			over, _ := Plan(capacity+1, rate)
			if fits.Blocks*BlockSize > budget || over.Blocks*BlockSize <= budget {
				t.Errorf("%d bytes at %g: %+v", budget, rate, fits)
			}
		}
	}
	if _, err := CapacityFor(63, 0.01); err == nil {
		t.Error("less than a block held a key")
	}
}

func TestFillBracketsTheCount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		capacity := 1 + random.Uint64N(1<<random.UintN(14))
		s, err := Plan(capacity, math.Pow(10, -0.5-8*random.Float64()))
		testenv.Check(t, err)
		table, err := NewTable(s)
		testenv.Check(t, err)
		keys := random.Uint64N(2 * capacity)
		for range keys {
			table.Add(random.Uint64())
		}
		fill, slack := table.Fill(), 4+2*math.Sqrt(float64(keys))
		countError := math.Abs(float64(fill.Count) - float64(keys))
		if fill.MinCount > keys || countError > slack || float64(keys-fill.MinCount) > 4*slack {
			t.Errorf("%d keys in %+v: %+v", keys, s, fill)
		}
	}
	s, _ := Plan(1000, 0.01)
	if full := s.FillOf(s.Blocks * 512); full.MinCount <= s.Capacity || full.Rate < 0.99 {
		t.Errorf("with every bit set: %+v", full)
	}
}
