//go:build linux || darwin

package rolling

import (
	"time"

	"golang.org/x/sys/unix"
)

// systemTimeSuspended subtracts a clock that stops during a suspension from one
// that goes on. The two cannot be read at one instant, which is why it returns bounds.
func systemTimeSuspended() (atLeast, atMost time.Duration) {
	var before, total, after unix.Timespec
	if unix.ClockGettime(awakeClock, &before) != nil ||
		unix.ClockGettime(totalClock, &total) != nil ||
		unix.ClockGettime(awakeClock, &after) != nil {
		return 0, 0
	}
	return time.Duration(total.Nano() - after.Nano()), time.Duration(total.Nano() - before.Nano())
}
