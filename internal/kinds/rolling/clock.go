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
	sleptBefore time.Duration // an upper bound on the time suspended between the boot and start
	slept       atomic.Int64  // the time suspended since start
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

// check brings slept up to date. It takes the lower bound, so that no key is ever forgotten early.
func (c *machineClock) check(awake time.Duration) {
	atLeast, _ := timeSuspended()
	slept := int64(atLeast - c.sleptBefore)
	for {
		old := c.slept.Load()
		if slept <= old || c.slept.CompareAndSwap(old, slept) {
			break
		}
	}
	c.checkedAt.Store(int64(awake))
}
