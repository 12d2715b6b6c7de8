//go:build !race

package mem

import (
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"unsafe"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func held() uint64 {
	pressure.Lock()
	defer pressure.Unlock()
	return pressure.held
}

func TestAllocIsAlignedAndCloseBlanks(t *testing.T) {
	alignments := map[uint64]uintptr{1: 64, 100: 64, HugePage - 1: 64, HugePage: HugePage, 3*HugePage + 1: HugePage}
	for size, alignment := range alignments {
		r, err := Alloc(size)
		testenv.Check(t, err)
		b := r.Bytes()
		if uint64(len(b)) != size || uintptr(unsafe.Pointer(&b[0]))%alignment != 0 || r.Closed() {
			t.Errorf("%d bytes: got %d at %p", size, len(b), &b[0])
		}
		b[size-1] = 1
		testenv.Check(t, r.Close())
		if size >= HugePage && b[size-1] != 0 || !r.Closed() {
			t.Errorf("%d bytes were not given back", size)
		}
	}
}

func TestRegionsThatNobodyClosesAreCollected(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // only the allocator can start a collection
	const size = 32 << 20
	var allocated uint64
	testenv.Eventually(t, "a collection", func() bool {
		_, err := Alloc(size)
		testenv.Check(t, err)
		allocated += size
		return held() < allocated/10
	})
}

func TestLargeRegionsAskForHugePages(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil {
		testenv.Missing(t, "transparent huge pages")
	}
	if testenv.Emulated() {
		t.Skip("the emulator drops the advice")
	}
	r, err := Alloc(4 * HugePage)
	testenv.Check(t, err)
	defer r.Close()
	maps, err := os.ReadFile("/proc/self/smaps")
	testenv.Check(t, err)
	if !strings.Contains(string(maps), " hg ") {
		t.Error("no mapping has the advice")
	}
}

func allocAndClose(t *testing.T, size uint64) {
	t.Helper()
	r, err := Alloc(size)
	testenv.Check(t, err)
	testenv.Check(t, r.Close())
}

func TestAClosedRegionWeighsUntilItIsCollected(t *testing.T) {
	Collect()
	r, err := Alloc(HugePage)
	testenv.Check(t, err)
	testenv.Check(t, r.Close())
	if Collect(); held() == 0 || r.Bytes()[0] != 0 {
		t.Error("a closed region's addresses would never start a collection")
	}
	runtime.KeepAlive(r)
	if Collect(); held() != 0 {
		t.Errorf("%d bytes outlived their regions", held())
	}
}

func TestARefusalIsRetriedOnceTheDeadAreReleased(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	Collect()
	allocAndClose(t, HugePage)
	_, err := obtain(func() (*pages, error) {
		if held() > 0 {
			return nil, ErrTooLarge
		}
		return nil, nil
	})
	testenv.Check(t, err)
}
