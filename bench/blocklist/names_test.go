package blocklist_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// BenchmarkNames times names, 1% of them listed, against a Go map that is asked
// for the name and each domain above it. The map does not have to fold case.
func BenchmarkNames(b *testing.B) {
	mailbox := func(i int) string { return fmt.Sprintf("first.last%d@mail%d.example", i, i%50_000) }
	domain := func(i int) string { return fmt.Sprintf("site%d.example", i) }
	host := func(i int) string { return [...]string{"", "www.", "cdn.static."}[i%3] + domain(i) }
	for _, w := range []struct {
		name         string
		count        int
		entry, probe func(int) string
	}{
		{"mailboxes", 10_000, mailbox, mailbox},
		{"domains", 10_000, domain, host},
		{"mailboxes", 10_000_000, mailbox, mailbox},
	} {
		count, entry, probe := w.count, w.entry, w.probe
		b.Run(fmt.Sprint(w.name, "-", count), func(b *testing.B) {
			before, names := heapInUse(), make(map[string]struct{}, count)
			for i := range count {
				names[entry(i)] = struct{}{}
			}
			mapBytes := heapInUse() - before
			builder := blocklist.NewBuilder()
			list := builder.List("names")
			for i := range count {
				testenv.Check(b, list.AddName(entry(i)))
			}
			set := throughFile(b, builder)

			r := rand.New(rand.NewPCG(1, 2))
			c := course[string]{probes: make([]string, max(1<<17, count/10))}
			for i := range c.probes {
				n := count + r.IntN(count)
				if r.IntN(100) == 0 {
					n -= count
					c.listed++
				}
				c.probes[i] = probe(n)
			}
			runtime.GC()
			c.race(b,
				contender{"map", c.oneByOne(func(name string) bool { return mapCovers(names, name) })},
				contender{"single", c.oneByOne(set.ContainsName)},
				contender{"burst256", c.inBursts(256, set.ContainsNames)})
			reportSize(b, "map", mapBytes)
			reportSize(b, "set", set.Info().Bytes)
		})
	}
}

// mapCovers reports whether the map has the name, or any domain above it.
func mapCovers(names map[string]struct{}, name string) bool {
	for at := strings.IndexByte(name, '@'); name != ""; at = -1 {
		if _, ok := names[name]; ok {
			return true
		}
		if at >= 0 {
			name = name[at+1:]
		} else {
			_, name, _ = strings.Cut(name, ".")
		}
	}
	return false
}
