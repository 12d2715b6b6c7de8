package rolling

import (
	"sync/atomic"
	"time"
)

// machineClock measures the time since it was started, whatever happens to the
// time of day. It adds the time that the machine was suspended, which Go's
// monotonic clock leaves out.
type machineClock struct {
	start       time.Time
	sleptBefore time.Duration // since the boot, at the start; too high if anything
	slept       atomic.Int64  // since the start
	checkedAt   atomic.Int64  // when slept was last brought up to date, by the monotonic clock
}

// checkInterval spares most calls the system calls that ask for the time suspended.
// Going to sleep and waking take longer than this, so no call after them uses an old value.
const checkInterval = time.Millisecond

// timeSuspended returns bounds on how long the machine has been suspended since its boot. Tests replace it.
var timeSuspended = systemTimeSuspended

func (c *machineClock) begin() {
	c.start = time.Now()
	_, c.sleptBefore = timeSuspended()
}

func (c *machineClock) now() time.Duration {
	awake := time.Since(c.start)
	if awake-time.Duration(c.checkedAt.Load()) >= checkInterval {
		c.check(awake)
	}
	return awake + time.Duration(c.slept.Load())
}

// check takes the lower bound, so that no key is ever forgotten early.
func (c *machineClock) check(awake time.Duration) {
	atLeast, _ := timeSuspended()
	slept := int64(atLeast - c.sleptBefore)
	for old := c.slept.Load(); slept > old && !c.slept.CompareAndSwap(old, slept); {
		old = c.slept.Load()
	}
	c.checkedAt.Store(int64(awake))
}
