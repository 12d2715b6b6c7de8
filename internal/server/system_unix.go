//go:build unix

package server

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// freeDescriptors returns how many more files the process may open. Go has already raised its limit.
func freeDescriptors() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	open, _ := os.ReadDir("/dev/fd") // If this fails, ownDescriptors covers the usual ones.
	return int(min(limit.Cur, math.MaxInt32)) - len(open)
}

// writeNow writes as much as the socket takes at once, which spares most
// replies a goroutine. An error is left for the write that waits.
func writeNow(raw syscall.RawConn, p []byte) (n int) {
	_ = raw.Write(func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), p)
		return true
	})
	return max(n, 0)
}

func cpuFields() []field {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return nil
	}
	inSeconds := func(t syscall.Timeval) string { return fmt.Sprintf("%d.%06d", t.Sec, t.Usec) }
	return []field{{"used_cpu_sys", inSeconds(usage.Stime)}, {"used_cpu_user", inSeconds(usage.Utime)}}
}
