package rolling

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// eventFilter holds the keys 0 to 99 as of noon, and 100 to 109 as of 20 minutes later.
func eventFilter(t *testing.T) *Filter[int] {
	f, err := NewEventTime[int](time.Hour, 1000, 1e-9, blocked.WithSeed(1))
	testenv.Check(t, err)
	testenv.Check(t, errors.Join(
		f.AddBatch(span(0, 50)), f.Advance(noon), f.AddBatch(span(50, 50)),
		f.Advance(noon.Add(20*time.Minute)), f.Advance(noon), f.AddBatch(span(100, 10))))
	return f
}

func TestOnlyEventsMoveTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := eventFilter(t)
		golden := testenv.Golden(t, "testdata/events-v2.blf", f)
		if !bytes.Equal(testenv.Bytes(t, f), golden) {
			t.Error("the filter no longer writes its golden file")
		}
		time.Sleep(1000 * time.Hour)
		read, err := Read[int](bytes.NewReader(golden))
		testenv.Check(t, err)
		for _, step := range []struct {
			after time.Duration
			want  int
		}{
			{0, 110}, {75*time.Minute - 1, 110}, {75 * time.Minute, 10},
			{95*time.Minute - 1, 10}, {95 * time.Minute, 0},
		} {
			testenv.Check(t, errors.Join(f.Advance(noon.Add(step.after)), read.Advance(noon.Add(step.after))))
			if a, b := countFound(f, span(0, 1000)), countFound(read, span(0, 1000)); a != step.want || b != step.want {
				t.Errorf("after %v the filter finds %d keys and its copy %d, not %d", step.after, a, b, step.want)
			}
		}
	})
}

func TestAdvanceRefusesWhatCannotBeRight(t *testing.T) {
	f, newest := eventFilter(t), noon.Add(20*time.Minute)
	for at, want := range map[time.Time]error{
		newest.Add(-time.Hour):     nil,
		newest.Add(-time.Hour - 1): ErrLate,
		{}:                         blocked.ErrInvalid,
		noon.AddDate(500, 0, 0):    blocked.ErrInvalid,
	} {
		if err := f.Advance(at); !errors.Is(err, want) || countFound(f, span(0, 110)) != 110 {
			t.Errorf("%v: %v", at, err)
		}
	}
	if err := newFilter(t, 10, 0.01).Advance(noon); !errors.Is(err, blocked.ErrInvalid) {
		t.Errorf("on the machine's clock: %v", err)
	}
}
