package main

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	sizeList = flag.String("keys", "2e5,1e7", "comma-separated `numbers` of keys in a filter")
	peers    = flag.String("peers", "", "run only the contenders that match this `regexp`, beside bloomline")
	only     = flag.String("only", "", "time only the benchmarks that match this `regexp`")
	rounds   = flag.Int("rounds", 4, "turns that each contender gets at each benchmark")
	turn     = flag.Duration("turn", 8*time.Millisecond, "length of a turn, and of its warm-up")
	poolSize = flag.Int("pool", 1<<23, "integer keys to time, which should outgrow the cache; longer keys get fewer")
	boost    = flag.String("boost", "", "`folder` that holds boost/bloom.hpp, or none to leave Boost out")
)

// minKeys is the least size of a filter or of the pool. It leaves every turn some keys.
const minKeys = 100

// parseFlags checks the command line, and returns the sizes of the filters.
func parseFlags() (sizes []uint64, err error) {
	flag.Parse()
	for _, pattern := range []string{*peers, *only} {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, err
		}
	}
	if *rounds <= 0 || *turn <= 0 || *poolSize < minKeys {
		return nil, fmt.Errorf("-rounds and -turn must be positive, and -pool at least %d", minKeys)
	}
	for field := range strings.SplitSeq(*sizeList, ",") {
		size, err := strconv.ParseFloat(field, 64)
		isValid := err == nil && size >= minKeys && size < 1<<63
		if !isValid {
			return nil, fmt.Errorf("-keys: %q is not a number of at least %d", field, minKeys)
		}
		sizes = append(sizes, uint64(size))
	}
	return sizes, nil
}
