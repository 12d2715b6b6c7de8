//go:build !nommap && !race

package mem

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func sparseFile(t *testing.T, size int64) *os.File {
	f, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	testenv.Check(t, err)
	_, err = f.WriteAt([]byte{1}, size-1)
	testenv.Check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

// dataSize returns what `ulimit -d` counts.
func dataSize(t *testing.T) (size int64) {
	status, err := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmData:")
	_, scanErr := fmt.Sscan(rest, &size)
	testenv.Check(t, errors.Join(err, scanErr))
	return size << 10
}

func TestAClosedMappingDoesNotCountAsData(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the emulator keeps the limit to itself")
	}
	const size = 500 << 20
	var old unix.Rlimit
	testenv.Check(t, unix.Getrlimit(unix.RLIMIT_DATA, &old))
	testenv.Check(t, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: min(old.Max, 1<<31), Max: old.Max}))
	defer func() { testenv.Check(t, unix.Setrlimit(unix.RLIMIT_DATA, &old)) }()
	for _, writable := range []bool{false, true} {
		before := dataSize(t)
		r, err := Map(sparseFile(t, size), size, writable, 0)
		testenv.Check(t, err)
		testenv.Check(t, r.Close())
		if writable {
			r.Bytes()[size-1] |= 1 // as an add that is under way does
		}
		if grown := dataSize(t) - before; grown > size/2 {
			t.Errorf("writable %t: %d bytes more", writable, grown)
		}
		runtime.KeepAlive(r)
	}
}

func TestAFaultEndsOnlyItsOwnRegion(t *testing.T) {
	if testenv.CatchesBusErrors(t); !SurvivesCuts {
		t.Skip("this CPU has no handler")
	}
	const size = 1 << 16
	var files [5]*os.File
	var regions [5]*Region
	for i := range files {
		var err error
		files[i] = sparseFile(t, size)
		regions[i], err = Map(files[i], size, i == 0, 0)
		testenv.Check(t, err)
		defer regions[i].Close()
	}
	testenv.Check(t, errors.Join(regions[2].Close(), regions[4].Close(), files[0].Truncate(0), files[3].Truncate(100)))
	regions[0].Bytes()[size/2] = 1
	if regions[3].Bytes()[size/2] != 0 || !regions[0].Closed() || regions[1].Closed() || !regions[3].Closed() {
		t.Error("the wrong regions ended")
	}

	foreign, err := unix.Mmap(int(files[0].Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	testenv.Check(t, err)
	if err := Guard(func() error { return fmt.Errorf("read %d", foreign[0]) }); !errors.Is(err, ErrFault) {
		t.Errorf("the runtime did not get the program's own fault: %v", err)
	}
	testenv.Check(t, unix.Munmap(foreign))
}
