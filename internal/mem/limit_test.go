package mem

import (
	"errors"
	"io/fs"
	"math"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func pretend(t *testing.T, groups string, limits map[string]string) {
	files := fstest.MapFS{"proc/self/cgroup": {Data: []byte(groups)}}
	for name, text := range limits {
		files["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	var old fs.FS
	old, system = system, files
	t.Cleanup(func() { system = old })
}

func TestCgroupLimit(t *testing.T) {
	const version1 = "5:cpu,cpuacct:/x\n4:memory:/docker/1f\n0::/\n"
	for name, c := range map[string]struct {
		groups string
		limits map[string]string
		want   uint64
	}{
		"none":        {"0::/a\n", map[string]string{"a/memory.max": "max"}, math.MaxUint64},
		"a container": {"0::/\n", map[string]string{"memory.max": "500"}, 500},
		"a parent's": {"0::/a/b:c/d\n", map[string]string{
			"a/b:c/d/memory.max": "900", "a/b:c/memory.max": "700", "a/memory.max": "max",
		}, 700},
		"version 1": {version1, map[string]string{
			"memory/docker/1f/memory.limit_in_bytes": "300", "x/memory.max": "1",
		}, 300},
		"its own at the top": {version1, map[string]string{"memory/memory.limit_in_bytes": "400"}, 400},
		"none in version 1": {version1, map[string]string{
			"memory/memory.limit_in_bytes": "9223372036854771712",
		}, math.MaxUint64},
	} {
		if pretend(t, c.groups, c.limits); cgroupLimit() != c.want {
			t.Errorf("%s: %d, want %d", name, cgroupLimit(), c.want)
		}
	}
}

func TestAllocStaysWithinTheCgroup(t *testing.T) {
	if RaceEnabled {
		t.Skip("memory comes from the heap")
	}
	const size = 60 << 20
	pretend(t, "0::/\n", map[string]string{"memory.max": "104857600"})
	first, err := Alloc(size)
	testenv.Check(t, err)
	if _, err := Alloc(size); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	zeros, err := Zeros(4 * size)
	testenv.Check(t, errors.Join(err, first.Close()))
	for range 3 { // each is dead by the next, but not closed
		_, err = Alloc(size)
		testenv.Check(t, err)
	}
	runtime.KeepAlive(zeros)
}
