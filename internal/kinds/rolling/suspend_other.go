//go:build !linux && !darwin

package rolling

import "time"

// systemTimeSuspended adds nothing here. On Windows, Go's monotonic clock counts that time already.
func systemTimeSuspended() (atLeast, atMost time.Duration) { return 0, 0 }
