package blocklist_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestRepeatedNamesCostNothing(t *testing.T) {
	for _, distinct := range []int{1, 3000} {
		names := make([]string, distinct)
		for i := range names {
			names[i] = fmt.Sprintf("host-%d.example", i)
		}
		build := func(entries int) (allocated uint64, info blocklist.Info) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			b := blocklist.NewBuilder()
			list := b.List("list")
			for i := range entries {
				testenv.Check(t, list.AddName(names[i%distinct]))
			}
			set := built(t, b)
			runtime.ReadMemStats(&after)
			expect(t, set, true, names[0]+" "+names[distinct-1])
			return after.TotalAlloc - before.TotalAlloc, set.Info()
		}
		onceMemory, once := build(distinct)
		oftenMemory, often := build(60_000)
		if often.Domains != uint64(distinct) || often.Bytes > once.Bytes+16 || oftenMemory > onceMemory+100_000 {
			t.Errorf("%d names, repeated: %d domains in %d bytes, made with %d; once: %d bytes, made with %d",
				distinct, often.Domains, often.Bytes, oftenMemory, once.Bytes, onceMemory)
		}
	}
}

func TestRepeatedAddressesCostLittle(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, first := range []netip.Addr{ip("198.51.100.0"), ip("2001:db8::")} {
		b := blocklist.NewBuilder()
		list, addr := b.List("list"), first
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		for i := range 1 << 20 {
			if addr = addr.Next().Next(); i%100 == 0 {
				addr = first
			}
			if err := list.AddAddr(addr); err != nil {
				t.Fatal(err)
			}
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		held := int64(after.HeapAlloc - before.HeapAlloc)
		networks := slices.Collect(built(t, b).Prefixes())
		if held > 4<<20 || len(networks) != 100 {
			t.Errorf("from %s: %d networks in %d bytes", first, len(networks), held)
		}
	}
}
