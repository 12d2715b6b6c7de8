package dedupe

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/internal/parse/table"
)

func timed(o Options, timeColumn string, columns ...string) Options {
	o.Window = time.Hour
	o.Time = timeColumn
	o.Table = table.Options{Columns: columns, Say: func(string) {}}
	return o
}

func TestTimesAsLogsWriteThem(t *testing.T) {
	const want = 1772357400_250_000_000
	for _, text := range []string{
		"2026-03-01T09:30:00.25Z", "2026-03-01 10:30:00.250+01:00", "2026-03-01t09:30:00.25z",
		"2026-03-01T10:30:00.25+0100", "2026-03-01 07:30:00.25-02",
		"1772357400.25", "1772357400250", "1772357400250.0",
	} {
		if got, err := parseTime([]byte(text)); got != want || err != nil {
			t.Errorf("%s: %d, %v", text, got, err)
		}
	}
	if got, err := parseTime([]byte("2016-12-31T23:59:60Z")); got != 1483228799e9 || err != nil {
		t.Errorf("a leap second: %d, %v", got, err)
	}
	for text, want := range map[string]error{
		"": errTime, "2026-03-01": errTime, "2026-03-01T09:30:00": errTime, "-5": errTime, "1.7e9": errTime,
		"1772357400250000": errTimeRange, "17723574002": errTimeRange, "0001-01-01T00:00:00Z": errTimeRange,
		"20260301": errDate, "202603010930": errDate, "20260301093000": errTimeRange,
	} {
		if _, err := parseTime([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-03-01 10:30:00.250+01:00", "1772357400.25", "9223372036854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := parseTime([]byte(text))
		if err != nil {
			return
		}
		if again, err := parseTime([]byte(formatTime(at))); at < 0 || again != at || err != nil {
			t.Errorf("%q gives %d, and then %d, %v", text, at, again, err)
		}
	})
}

// A row is dropped within a window of its key's last print, and printed after 1.25 windows.
func TestAReplayKeepsToTheRowsTimes(t *testing.T) {
	type event struct{ id, asOf int }
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	var events []event
	log.WriteString("n,id,ts\n")
	for n, newest := 0, 1_700_000_000; n < 60_000; n++ {
		at := newest + random.IntN(3)
		if n > 0 && random.IntN(20) == 0 {
			at = newest - random.IntN(3601)
		}
		newest = max(newest, at)
		events = append(events, event{random.IntN(4000), newest})
		fmt.Fprintf(&log, "%d,%d,%d\n", n, events[n].id, at)
	}
	for _, o := range []Options{timed(stateless, "ts", "id"), timed(stateless, "3", "2")} {
		rest := strings.TrimPrefix(deduped(t, log.String(), o), "n,id,ts\n")
		printedAt := map[int]int{}
		for n, e := range events {
			printed := strings.HasPrefix(rest, fmt.Sprint(n, ","))
			age := e.asOf - printedAt[e.id]
			if printed && age <= 3600 || !printed && age >= 4500 {
				t.Fatalf("row %d, %d s after the last print: printed is %t", n, age, printed)
			}
			if printed {
				_, rest, _ = strings.Cut(rest, "\n")
				printedAt[e.id] = e.asOf
			}
		}
	}
}

func TestWithoutAColumnTheRowIsTheKey(t *testing.T) {
	const a, b = `{"ts":5,"id":1}` + "\n", `{"ts":5,"id":2}` + "\n"
	if got := deduped(t, a+b+a, timed(stateless, "ts")); got != a+b {
		t.Errorf("printed %q", got)
	}
}

func TestTimeBetweenRunsDoesNotCountWithEventTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := timed(withState(t), "ts", "id")
		deduped(t, "id,ts\na,10000\n", o)
		time.Sleep(1000 * time.Hour)
		if got := deduped(t, "id,ts\na,13000\na,15000\n", o); got != "id,ts\na,15000\n" {
			t.Errorf("printed %q", got)
		}
		o.Time = ""
		expectFailure(t, "id\na\n", o, "made with --time")
	})
}

func expectFailure(t *testing.T, in string, o Options, words ...string) (printed string) {
	t.Helper()
	var out strings.Builder
	err := runOn(t.Context(), strings.NewReader(in), &out, o)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%v lacks %q", err, word)
		}
	}
	return out.String()
}

func TestAWildClockIsAnErrorAndSpoilsNoState(t *testing.T) {
	o := timed(withState(t), "ts", "id")
	deduped(t, "id,ts\na,10000\n", o)
	got := expectFailure(t, "id,ts\nb,10001\nc,999999\nd,10002\ne,10003\n", o, "input):4:", "input):3;")
	if got != "id,ts\nb,10001\nc,999999\n" {
		t.Errorf("printed %q", got)
	}
	if got := deduped(t, "id,ts\na,10001\nd,10002\n", o); got != "id,ts\nd,10002\n" {
		t.Errorf("the next run printed %q", got)
	}

	expectFailure(t, "id,ts\nf,10003\ng,6402\n", o, "input):3:", "input):2;")
	expectFailure(t, "id,ts\ng,6402\n", o, "in the state")
	if got := expectFailure(t, "id,ts\nf,10004\nh,\n", o, `input):3: the row has no time in "ts"`); got != "id,ts\n" {
		t.Errorf("after a row that was only late, it printed %q", got)
	}
}

func TestSeveralRowsOfAWildClockSpoilNoState(t *testing.T) {
	o := timed(withState(t), "ts", "id")
	synctest.Test(t, func(t *testing.T) { // in which no periodic save falls due
		deduped(t, "id,ts\na,10000\n", o)
		expectFailure(t, "id,ts\nb,999999\nc,1000000\nd,10002\n", o, "input):4:", "input):3;")
		if got := deduped(t, "id,ts\na,10001\nd,10002\n", o); got != "id,ts\nd,10002\n" {
			t.Errorf("the next run printed %q", got)
		}

		// Here the gap is real, and the last row is the wrong one.
		expectFailure(t, "id,ts\ne,50000\nf,50001\ng,0\n", o, "input):4:")
		if got := deduped(t, "id,ts\nf,50002\n", o); got != "id,ts\n" {
			t.Errorf("after a real gap, it printed %q", got)
		}
	})
}

func TestARunOfOnlyRepeatsSavesItsTime(t *testing.T) {
	o := timed(withState(t), "ts", "id")
	deduped(t, "id,ts\na,10000\n", o)
	deduped(t, "id,ts\na,13500\n", o)
	if got := deduped(t, "id,ts\nb,10001\nb,15000\n", o); got != "id,ts\nb,10001\n" {
		t.Errorf("a late row did not count as of the newest time: %q", got)
	}
}

func TestAShortWindowOfEventTimeStartsSmall(t *testing.T) {
	for window, want := range map[time.Duration]uint64{time.Second: 1000, time.Minute: 6000, time.Hour: 250_000} {
		if got := (Options{Window: window, Time: "ts"}).DefaultCapacity(); got != want {
			t.Errorf("%v: %d", window, got)
		}
	}
}
