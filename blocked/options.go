package blocked

import (
	"net/netip"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
)

// Key is any type that a filter can hold. There are three kinds: text, int and
// ip. A filter saved with one type opens with any other of its kind.
//
// Strings, slices and arrays of the same bytes are the same text key. A mapped
// IPv4 address counts as IPv4, and an address's zone is ignored. Use hashes of
// your own as integers.
type Key interface {
	~string | ~[]byte | ~[16]byte | ~[20]byte | ~[32]byte |
		~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 |
		netip.Addr
}

// Option changes how a new filter, of any package, hashes its keys.
type Option = core.Option

// Info is how a filter was made.
type Info struct {
	Capacity   uint64  // keys that it was sized for
	Rate       float64 // false-positive rate at that capacity
	Bytes      uint64  // size of its bits
	Lines      int     // blocks that a key takes, each a cache line
	Seed       uint64
	IgnoreCase bool
}

// Errors that errors.Is can tell apart, for filters of every package. Package
// mmap has those of files.
var (
	ErrInvalid  = core.ErrInvalid  // a capacity, rate or option that no filter can have
	ErrTooLarge = mem.ErrTooLarge  // the system would not give the memory
	ErrMismatch = core.ErrMismatch // filters that cannot be combined
)

// WithSeed makes a filter's bits repeatable. Without it the seed is random, so
// that nobody can work out the false positives beforehand.
func WithSeed(seed uint64) Option { return core.WithSeed(seed) }

// IgnoreCase makes text keys that differ only in letter case one key. The
// filter's file records it.
func IgnoreCase() Option { return core.IgnoreCase() }

// HexKeys makes a filter of digests, as `bloomline build --keys hex` does. The
// filter's file records it, so the command reads its input as hexadecimal.
//
// A key is a digest's bytes. A string or slice may also be its text, which is an
// even number of hexadecimal digits from 16 to 128, in either case.
func HexKeys() Option { return core.HexKeys() }

// CapacityFor sizes a filter from a memory budget: it returns the largest
// capacity for which New, at this rate, takes at most so many bytes. It returns
// [ErrInvalid] if the rate is impossible or no key fits.
func CapacityFor(bytes uint64, rate float64) (uint64, error) { return core.CapacityFor(bytes, rate) }
