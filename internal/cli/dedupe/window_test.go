package dedupe

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestLineThatKeepsComingIsPrintedOnceAWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := stateless
		o.Window = time.Hour
		in, feed := io.Pipe()
		go func() {
			defer feed.Close()
			for range 10 * 60 {
				_, _ = io.WriteString(feed, "alarm\n")
				time.Sleep(time.Minute)
			}
		}()
		var out strings.Builder
		testenv.Check(t, runOn(t.Context(), in, &out, o))
		if n := strings.Count(out.String(), "alarm\n"); n < 8 || n > 10 {
			t.Errorf("printed %d times in 10 hours", n)
		}
	})
}

func TestTimeBetweenRunsCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := withState(t)
		o.Window = time.Hour
		for _, run := range []struct {
			pause    time.Duration
			in, want string
		}{
			{0, "a\n", "a\n"},
			{time.Hour, "a\nb\n", "b\n"},
			{15 * time.Minute, "a\nb\n", "a\n"},
			{24 * time.Hour, "a\nb\n", "a\nb\n"},
		} {
			time.Sleep(run.pause)
			if got := deduped(t, run.in, o); got != run.want {
				t.Errorf("after %v: printed %q, want %q", run.pause, got, run.want)
			}
		}
	})
}
