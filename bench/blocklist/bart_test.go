package blocklist_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gaissmai/bart"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

// BenchmarkAgainstBart times a set beside bart. Every contender must find as many listed probes as bart does.
func BenchmarkAgainstBart(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			var lite *bart.Lite
			var liteBytes uint64
			p := w.prepare(b, func(lists [][]netip.Prefix) func(netip.Addr) bool {
				lite, liteBytes = liteOf(b, lists)
				return lite.Contains
			})
			set := setOf(b, p.lists)
			contenders := []contender{
				{"bart", func() (n int) {
					for _, addr := range p.probes {
						if lite.Contains(addr) {
							n++
						}
					}
					return n
				}},
				{"single", p.singly(set)},
				{"burst32", p.inBursts(32, set.ContainsAddrs)},
				{"burst256", p.inBursts(256, set.ContainsAddrs)},
			}
			if len(p.lists[0]) < hostCount {
				contenders = append(contenders, contender{"netipx", p.oneByOne(union(b, p.lists).Contains)})
			}
			p.race(b, contenders...)
			reportSize(b, "bart", liteBytes)
			reportSize(b, "set", set.Info().Bytes)
		})
	}
}

func (p prepared) singly(set *blocklist.Set) func() int {
	return func() (n int) {
		for _, addr := range p.probes {
			if set.ContainsAddr(addr) {
				n++
			}
		}
		return n
	}
}

// liteOf gives bart the fewest prefixes that cover the same addresses. Scattered hosts cannot be merged.
func liteOf(b *testing.B, lists [][]netip.Prefix) (*bart.Lite, uint64) {
	prefixes := lists[0]
	if len(prefixes) < hostCount {
		prefixes = union(b, lists).Prefixes()
	}
	before, lite := heapInUse(), new(bart.Lite)
	for _, prefix := range prefixes {
		lite.Insert(prefix)
	}
	size := heapInUse() - before
	runtime.KeepAlive(prefixes)
	runtime.KeepAlive(lists)
	return lite, size
}

func heapInUse() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func setOf(b *testing.B, lists [][]netip.Prefix) *blocklist.Set {
	builder := blocklist.NewBuilder()
	for i, prefixes := range lists {
		list := builder.List(fmt.Sprint(i))
		for _, prefix := range prefixes {
			if err := list.AddPrefix(prefix); err != nil {
				b.Fatal(err)
			}
		}
	}
	return throughFile(b, builder)
}

// throughFile gives the set that a program has after `bloomline compile`.
func throughFile(b *testing.B, builder *blocklist.Builder) *blocklist.Set {
	built, err := builder.Build()
	testenv.Check(b, err)
	defer built.Close()
	path := filepath.Join(b.TempDir(), "set.blf")
	testenv.Check(b, mmap.Save(path, built))
	set, err := blocklist.OpenMapped(path)
	testenv.Check(b, err)
	b.Cleanup(func() { set.Close() })
	return set
}
