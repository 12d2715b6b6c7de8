package rolling

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func hourly(t *testing.T, eventTime bool) *Filter {
	f, err := New(Settings{file.Hashing{Keys: file.Int}, time.Hour, 1000, 1e-9, eventTime})
	testenv.Check(t, err)
	return f
}

func TestTimeSuspendedCounts(t *testing.T) {
	slept := 9 * time.Hour // before the filter is made
	timeSuspended = func() (time.Duration, time.Duration) { return slept, slept }
	defer func() { timeSuspended = systemTimeSuspended }()
	synctest.Test(t, func(t *testing.T) {
		f := hourly(t, false)
		testenv.Check(t, f.Add(1))
		for _, want := range []bool{true, false} {
			slept += 50 * time.Minute
			if time.Sleep(checkInterval); f.Contains(1) != want {
				t.Errorf("after %v asleep, found is %t", slept, !want)
			}
		}
	})
}

func TestTheSystemsBoundsOverlap(t *testing.T) {
	firstLow, firstHigh := systemTimeSuspended()
	low, high := systemTimeSuspended()
	if firstLow > firstHigh || low > high || high < firstLow {
		t.Errorf("%v to %v, and then %v to %v", firstLow, firstHigh, low, high)
	}
}

func TestABatchWithTimesAnswersAsAddsInTurn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps := []time.Duration{0, time.Second, time.Minute, time.Minute, 5 * time.Minute}
	var hashes []uint64
	var times []int64
	var want []bool
	single, now := hourly(t, true), int64(1e18)
	for i := range 5000 {
		if now += int64(steps[random.IntN(len(steps))]); i%700 == 0 {
			now += int64(time.Hour)
		}
		hash := uint64(random.IntN(40)) * 0x9e3779b97f4a7c15
		testenv.Check(t, single.Advance(now))
		isNew, err := single.AddIfAbsent(hash)
		testenv.Check(t, err)
		hashes, times, want = append(hashes, hash), append(times, now), append(want, isNew)
	}
	batched, got := hourly(t, true), make([]bool, len(want))
	_, err := batched.AddIfAbsentAt(hashes, times, got)
	if err != nil || !slices.Equal(got, want) || batched.Newest() != now {
		t.Errorf("the answers or the newest time differ: %v", err)
	}
}
