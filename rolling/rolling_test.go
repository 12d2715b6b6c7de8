package rolling

import (
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

const (
	window  = time.Hour
	quarter = window / 4
)

func newFilter(t *testing.T, capacity uint64, rate float64) *Filter[int] {
	t.Helper()
	f, err := New[int](window, capacity, rate, blocked.WithSeed(1))
	testenv.Check(t, err)
	return f
}

func span(from, count int) []int {
	keys := make([]int, count)
	for i := range keys {
		keys[i] = from + i
	}
	return keys
}

func countFound(f interface{ ContainsBatch([]int, []bool) int }, keys []int) int {
	return f.ContainsBatch(keys, make([]bool, len(keys)))
}

// model knows when each key was last added.
type model struct {
	*testing.T
	added map[int]time.Time
}

func (m model) judge(key int, found bool) {
	m.Helper()
	at, known := m.added[key]
	if age := time.Since(at); found && (!known || age >= window+quarter) || !found && known && age <= window {
		m.Fatalf("key %d, added: %v, %v ago; found: %v", key, known, age, found)
	}
}

func (m model) claim(key int, isNew bool) {
	m.Helper()
	if m.judge(key, !isNew); isNew {
		m.added[key] = time.Now()
	}
}

func TestAMonthAgainstAMapOfTimes(t *testing.T) {
	month := 31 * 24 * time.Hour
	if testing.Short() {
		month /= 15
	}
	synctest.Test(t, func(t *testing.T) {
		f, m, random := newFilter(t, 100, 1e-12), model{t, map[int]time.Time{}}, rand.New(rand.NewPCG(1, 2))
		// Whole minutes land on the very ends of windows, and the rare long pauses empty the filter.
		pauses := []time.Duration{0, 1, time.Second, time.Minute, time.Minute, time.Minute, 5 * time.Minute}
		for end := time.Now().Add(month); time.Now().Before(end); {
			time.Sleep(pauses[random.IntN(len(pauses))])
			keys := make([]int, 1+random.IntN(20))
			switch random.IntN(500) {
			case 0:
				keys = make([]int, 2000)
			case 1:
				time.Sleep(time.Duration(random.IntN(7)) * quarter)
			case 2, 3:
				data, err := f.MarshalBinary()
				testenv.Check(t, errors.Join(err, f.Close()))
				time.Sleep(time.Duration(random.IntN(50)) * time.Minute)
				testenv.Check(t, f.UnmarshalBinary(data))
			}
			for i := range keys {
				keys[i] = random.IntN(1000)
			}
			playOneCall(m, f, keys, random.IntN(6))
		}
	})
}

func playOneCall(m model, f *Filter[int], keys []int, call int) {
	answers := make([]bool, len(keys))
	var err error
	switch call {
	case 0:
		err = f.AddBatch(keys)
	case 1:
		_, err = f.AddIfAbsentBatch(keys, answers)
	case 2:
		f.ContainsBatch(keys, answers)
	}
	for i, key := range keys {
		switch call {
		case 3:
			err = f.Add(key)
		case 4:
			answers[i], err = f.AddIfAbsent(key)
		case 5:
			answers[i] = f.Contains(key)
		}
		switch testenv.Check(m, err); call % 3 {
		case 0:
			m.added[key] = time.Now()
		case 1:
			m.claim(key, answers[i])
		case 2:
			m.judge(key, answers[i])
		}
	}
}

func TestTheEndsOfAWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFilter(t, 100, 1e-9)
		testenv.Check(t, f.Add(1))
		time.Sleep(quarter - 1)
		testenv.Check(t, f.Add(2))
		if time.Sleep(window); !f.Contains(2) {
			t.Error("a key is forgotten one window after its add")
		}
		if time.Sleep(time.Nanosecond); f.Contains(1) || f.Info().Bytes != 0 {
			t.Errorf("a key is held 1.25 windows after its add: %+v", f.Info())
		}
	})
}

// traffic adds so many new keys over one window, and returns the most memory in use.
func traffic(t *testing.T, f *Filter[int], next *int, keys int) (peak uint64) {
	const steps = 20
	for range steps {
		_, err := f.AddIfAbsentBatch(span(*next, keys/steps), make([]bool, keys/steps))
		testenv.Check(t, err)
		*next += keys / steps
		peak = max(peak, f.Info().Bytes)
		time.Sleep(window / steps)
	}
	return peak
}

func TestMemoryIsFlatAndComesBackAfterABurst(t *testing.T) {
	testenv.SkipIfShort(t)
	const capacity, rate, probes = 20_000, 0.001, 1_000_000
	plain, err := blocked.New[int](capacity, rate)
	testenv.Check(t, err)
	synctest.Test(t, func(t *testing.T) {
		f, next := newFilter(t, capacity, rate), 0
		wantRate := func(when string) {
			if n := countFound(f, span(-probes, probes)); n > probes*rate || n == 0 || f.EstimatedRate() > rate {
				t.Errorf("%s: %d of %d absent keys are found, and the estimate is %g",
					when, n, probes, f.EstimatedRate())
			}
		}
		traffic(t, f, &next, capacity)
		steady := traffic(t, f, &next, capacity)
		for range 100 {
			if peak := traffic(t, f, &next, capacity); peak != steady || peak > 2*plain.Info().Bytes {
				t.Fatalf("%d bytes, after %d; a plain filter has %d", peak, steady, plain.Info().Bytes)
			}
		}
		t.Logf("%.2f times a plain filter", float64(steady)/float64(plain.Info().Bytes))
		wantRate("steady")

		for name, burst := range map[string]func(){
			"at once":    func() { testenv.Check(t, f.AddBatch(span(1<<30, 10*capacity))) },
			"that lasts": func() { traffic(t, f, &next, 10*capacity); traffic(t, f, &next, 10*capacity) },
		} {
			burst()
			wantRate("in a burst " + name)
			if bytes := f.Info().Bytes; bytes > 25*steady {
				t.Errorf("a burst %s takes %d bytes, and steady traffic %d", name, bytes, steady)
			}
			traffic(t, f, &next, capacity)
			traffic(t, f, &next, capacity)
			if peak := traffic(t, f, &next, capacity); peak != steady {
				t.Errorf("%d bytes after a burst %s, and %d before", peak, name, steady)
			}
		}
	})
}

// The clock moves on while the rivals are in the midst of their calls.
func TestOneWinnerAcrossRotations(t *testing.T) {
	const rivals, keys = 4, 30_000
	f, err := New[int](2*time.Millisecond, 100, 1e-12)
	testenv.Check(t, err)
	var wins [rivals][keys]win
	var front atomic.Int64
	var group sync.WaitGroup
	for rival := range rivals {
		group.Go(func() {
			for key := 0; key < keys; key = max(key+1, int(front.Load())) {
				front.Store(int64(key))
				from := time.Now()
				added, err := addIfAbsent(f, key, rival%2 == 1)
				if added {
					wins[rival][key] = win{from, time.Now()}
				}
				if err != nil || f.Contains(-1) {
					t.Errorf("a dropped generation answered, or %v", err)
					return
				}
			}
		})
	}
	group.Wait()
	for key := range keys {
		var ofKey []win
		for rival := range rivals {
			if w := wins[rival][key]; !w.from.IsZero() {
				ofKey = append(ofKey, w)
			}
		}
		checkOneWinner(t, key, ofKey, f.Info().Window)
	}
}

// win is the start and end of a call that found its key new.
type win struct{ from, to time.Time }

func addIfAbsent(f *Filter[int], key int, asBatch bool) (bool, error) {
	if !asBatch {
		return f.AddIfAbsent(key)
	}
	added := []bool{false}
	_, err := f.AddIfAbsentBatch([]int{key}, added)
	return added[0], err
}

func checkOneWinner(t *testing.T, key int, wins []win, window time.Duration) {
	if len(wins) == 0 {
		t.Fatalf("key %d has no winner", key)
	}
	for i, a := range wins {
		for _, b := range wins[:i] {
			// A rival that the machine held up for a window rightly wins again.
			if max(a.to.Sub(b.from), b.to.Sub(a.from)) <= window {
				t.Fatalf("key %d has two winners", key)
			}
		}
	}
}

func TestClosed(t *testing.T) {
	testenv.CallZero[Filter[int]](t)
	testenv.CallZero[Reader[int]](t)
	closed := newFilter(t, 100, 0.01)
	testenv.Check(t, errors.Join(closed.Add(1), closed.Close()))
	for _, f := range []*Filter[int]{closed, {}} {
		_, addErr := f.AddIfAbsent(2)
		_, batchErr := f.AddIfAbsentBatch([]int{2}, []bool{true})
		_, saveErr := f.MarshalBinary()
		for _, err := range []error{addErr, batchErr, saveErr, f.Add(2), f.AddBatch([]int{2})} {
			if !errors.Is(err, mmap.ErrClosed) {
				t.Errorf("got %v", err)
			}
		}
		if !f.Contains(2) || countFound(f, span(0, 300)) != 300 || f.EstimatedRate() != 1 {
			t.Error("a closed filter says no")
		}
	}
}

func TestImpossibleSettings(t *testing.T) {
	for _, c := range []Info{
		{Window: 0, Capacity: 1, Rate: 0.1},
		{Window: 3600, Capacity: 1, Rate: 0.1}, // seconds were meant
		{Window: 1<<63 - 1, Capacity: 1, Rate: 0.1},
		{Window: window, Capacity: 0, Rate: 0.1},
		{Window: window, Capacity: 1, Rate: 1},
		{Window: window, Capacity: 1 << 63, Rate: 0.9},
	} {
		if _, err := New[int](c.Window, c.Capacity, c.Rate); !errors.Is(err, blocked.ErrInvalid) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
