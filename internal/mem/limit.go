package mem

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
)

// headroom is the memory that Alloc leaves free for the Go runtime, which ends the
// program when it cannot get any.
const headroom = 16 << 20

// system is the file system from which limits are read. Tests replace it.
var system = os.DirFS("/")

// Limit returns the most memory that the process may have, by its cgroup and by
// `ulimit -d`, or math.MaxUint64.
func Limit() uint64 { return min(cgroupLimit(), dataLimit()) }

// cgroupLimit returns the lowest memory limit of the process's cgroup and its ancestors.
func cgroupLimit() uint64 {
	least := uint64(math.MaxUint64)
	groups, _ := fs.ReadFile(system, "proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		controllers, group := fields[1], fields[2]
		switch {
		case controllers == "": // version 2
			least = min(least, lowestLimit("sys/fs/cgroup", group, "memory.max"))
		case slices.Contains(strings.Split(controllers, ","), "memory"): // version 1
			least = min(least, lowestLimit("sys/fs/cgroup/memory", group, "memory.limit_in_bytes"))
		}
	}
	return least
}

// lowestLimit reads the named file in each folder from the group's up to top. Missing ones
// are skipped: a container may see its own limit at the top, and none of the other folders.
func lowestLimit(top, group, name string) uint64 {
	least := uint64(math.MaxUint64)
	for folder := path.Join(top, group); strings.HasPrefix(folder, top); folder = path.Dir(folder) {
		text, _ := fs.ReadFile(system, path.Join(folder, name))
		// "No limit" is written as "max", or in version 1 as a number near 2^63. Neither parses in 62 bits.
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 62); err == nil {
			least = min(least, limit)
		}
	}
	return least
}

// heapBytes returns one of the runtime's figures.
func heapBytes(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
