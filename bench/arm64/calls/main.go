// Command calls makes the calls whose instructions bench/arm64 counts. For each case it
// prints a tab-separated line with the number of keys, their kind and the call, and runs
// the case between two calls of boundary.
package main

import (
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/concurrent"
)

const keysPerCase = 1024

var (
	capacity = flag.Uint64("capacity", 0, "keys that the filters are sized for")
	only     = flag.String("calls", "", "make only the calls whose names contain this text")
	kernel   = flag.String("kernel", "", "the kernel that must be in use")
)

// This keeps main on the first thread, which is the only one that is counted.
func init() { runtime.LockOSThread() }

//go:noinline
func boundary() {}

func main() {
	flag.Parse()
	if asm.Kernel() != *kernel {
		log.Fatalf("the kernel is %s, want %s", asm.Kernel(), *kernel)
	}
	debug.SetGCPercent(-1)
	cases("`uint64`", func(i uint32) uint64 { return uint64(i) })
	cases("IPv4 address", address)
	cases("28-byte string", email)
	cases("The same, ignoring case", email, blocked.IgnoreCase())
}

func address(i uint32) netip.Addr {
	var raw [4]byte
	binary.BigEndian.PutUint32(raw[:], 10<<24|i)
	return netip.AddrFrom4(raw)
}

func email(i uint32) string {
	key := []byte("Ada.Lovelace....@example.com")
	for digit := range 4 {
		key[12+digit] = 'a' + byte(i>>(4*digit)&15)
	}
	return string(key)
}

// cases runs every call on keys of one kind. Every added key is new, and half of the
// keys that are looked up are present.
func cases[K blocked.Key](kind string, keyAt func(uint32) K, options ...blocked.Option) {
	keys, found := make([]K, keysPerCase), make([]bool, keysPerCase)
	for i := range keys {
		keys[i] = keyAt(uint32(i))
	}
	model, err := blocked.New[K](*capacity, 0.01, append(options, blocked.WithSeed(1))...)
	if err != nil {
		log.Fatal(err)
	}
	empty := func() *blocked.Filter[K] {
		f, err := model.Empty()
		if err != nil {
			log.Fatal(err)
		}
		return f
	}
	run := func(call string, work func()) {
		if !strings.Contains(call, *only) {
			return
		}
		fmt.Printf("%d\t%s\t%s\n", len(keys), kind, call)
		boundary()
		work()
		boundary()
	}

	f := empty()
	f.AddBatch(keys[:len(keys)/2])
	run("`Contains`", func() { containsEach(f, keys, found) })
	run("`ContainsBatch`", func() { f.ContainsBatch(keys, found) })
	f = empty()
	run("`Add`", func() { addEach(f, keys) })
	f = empty()
	run("`AddBatch`", func() { f.AddBatch(keys) })
	shared := concurrent.From(empty())
	run("concurrent `Add`", func() { addEachConcurrently(shared, keys) })
	shared = concurrent.From(empty())
	run("concurrent `AddBatch`", func() { shared.AddBatch(keys) })
}

// The loops are functions of their own, so that they compile as a user's loop does.

//go:noinline
func containsEach[K blocked.Key](f *blocked.Filter[K], keys []K, found []bool) {
	for i, key := range keys {
		found[i] = f.Contains(key)
	}
}

//go:noinline
func addEach[K blocked.Key](f *blocked.Filter[K], keys []K) {
	for _, key := range keys {
		f.Add(key)
	}
}

//go:noinline
func addEachConcurrently[K blocked.Key](f *concurrent.Filter[K], keys []K) {
	for _, key := range keys {
		f.Add(key)
	}
}
