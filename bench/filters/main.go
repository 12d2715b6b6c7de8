// Command filters times Bloomline beside other filters, and prints the results in
// benchstat's format. docs/performance.md describes the method.
//
// The unit of work is a race. It fills one filter from each library, the contenders,
// with the same keys. They then take short turns at each job, such as looking up
// absent keys in batches, so that a busy moment on the machine slows them all alike.
// Each turn prints one line, and ../report picks the best turns.
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/bloomline/bloomline/asm"
)

const (
	usualRate = 0.01
	lowRate   = 1e-6
	// Above largeFilter keys, a contender that is slow to fill gets repeated bits or is left out.
	largeFilter = 10_000_000
)

func main() {
	log.SetFlags(log.Ltime)
	sizes, err := parseFlags()
	if err != nil {
		log.Fatal(err)
	}
	folder := must(os.MkdirTemp("", "bloomline-bench"))
	defer os.RemoveAll(folder)
	boostProgram := boostIfWanted(folder)
	at := func(keys uint64, rate float64) setting {
		return setting{keys: keys, rate: rate, folder: folder, boostProgram: boostProgram}
	}

	printMachine()
	for _, keys := range sizes {
		raceEveryone(at(keys, usualRate), integers)
		raceEveryone(at(keys, usualRate), emails)
		if keys <= largeFilter {
			raceEveryone(at(keys, lowRate), integers)
		}
	}
	for _, keys := range sizes {
		if keys > largeFilter {
			continue
		}
		s := at(keys, usualRate)
		raceForm(s, integers32)
		raceForm(s, ipv4)
		raceForm(s, ipv6)
		raceForm(s, uuids)
		raceForm(s, mixedCase)
		raceForm(s, urls)
	}
	for _, keys := range []uint64{slices.Min(sizes), 4 * min(slices.Max(sizes), largeFilter)} {
		raceNewKeys(at(keys, usualRate))
	}
}

// printMachine prints the header of the results.
func printMachine() {
	fmt.Printf("goos: %s\ngoarch: %s\ngo: %s\n", runtime.GOOS, runtime.GOARCH, runtime.Version())
	fmt.Printf("cpu: %s (family %d)\n", cpuid.CPU.BrandName, cpuid.CPU.Family)
	fmt.Printf("cpus: %d\nkernel: %s\n", runtime.GOMAXPROCS(0), asm.Kernel())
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
