// Command filters times Bloomline beside its peers, and prints the results in
// benchstat's format. docs/performance.md describes the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/bloomline/bloomline/asm"
)

var (
	sizes    = flag.String("keys", "2e5,1e7", "numbers of keys in a filter")
	peers    = flag.String("peers", "", "run only the contenders that match this `regexp`, beside bloomline")
	only     = flag.String("only", "", "time only the benchmarks that match this `regexp`")
	rounds   = flag.Int("rounds", 4, "turns that each contender gets at each benchmark")
	turn     = flag.Duration("turn", 8*time.Millisecond, "length of a turn, and of its warm-up")
	poolSize = flag.Int("pool", 1<<23, "integer probes, which should outgrow every cache; longer keys have fewer")
	boost    = flag.String("boost", "", "`folder` that holds boost/bloom.hpp, if the compiler does not know it; or none")
)

const (
	usualRate, lowRate = 0.01, 1e-6
	// Past this many keys, a contender that is slow to fill gets repeated bits or is left out.
	largest = 10_000_000
)

func main() {
	log.SetFlags(log.Ltime)
	flag.Parse()
	folder := must(os.MkdirTemp("", "bloomline-bench"))
	defer os.RemoveAll(folder)
	boostProgram := compileBoost(folder)
	at := func(keys uint64, rate float64) setting { return setting{keys, rate, folder, boostProgram} }

	fmt.Printf("goos: %s\ngoarch: %s\ngo: %s\ncpu: %s (family %d)\ncpus: %d\nkernel: %s\n", runtime.GOOS, runtime.GOARCH,
		runtime.Version(), cpuid.CPU.BrandName, cpuid.CPU.Family, runtime.GOMAXPROCS(0), asm.Kernel())
	all := numbers(*sizes)
	for _, keys := range all {
		raceEveryone(at(keys, usualRate), integers)
		raceEveryone(at(keys, usualRate), emails)
		if keys <= largest {
			raceEveryone(at(keys, lowRate), integers)
		}
	}
	for _, keys := range all {
		if keys > largest {
			continue
		}
		s := at(keys, usualRate)
		raceForm(s, halfIntegers)
		raceForm(s, ipv4)
		raceForm(s, ipv6)
		raceForm(s, uuids)
		raceForm(s, mixedCase)
		raceForm(s, urls)
	}
	for _, keys := range []uint64{slices.Min(all), 4 * min(slices.Max(all), largest)} {
		raceNewKeys(at(keys, usualRate))
	}
}

// setting is what all the filters of a race have in common.
type setting struct {
	keys         uint64
	rate         float64
	folder       string
	boostProgram string // empty without a compiler or the headers
}

// fitsCache reports whether the filters are small enough to be timed with cached keys too.
func (s setting) fitsCache() bool { return s.rate == usualRate && s.keys <= 500_000 }

func numbers(list string) (values []uint64) {
	for field := range strings.SplitSeq(list, ",") {
		values = append(values, uint64(must(strconv.ParseFloat(field, 64))))
	}
	return values
}

func matches(pattern, name string) bool { return regexp.MustCompile(pattern).MatchString(name) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
