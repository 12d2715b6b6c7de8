package core

import (
	"runtime"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

// A batch is fast because it waits for many blocks at once. It takes one of three routes:
//
//  1. 64-bit integers go straight to a kernel that hashes them and probes their blocks.
//  2. Other keys go to a "fused" kernel for their form, if there is one. It too hashes and
//     probes in one loop, but stops at a key that it cannot hash, such as a very long text.
//  3. The remaining keys go through windows. Up to 256 keys are hashed into a Window while
//     their blocks are prefetched, and a kernel of package asm then probes those hashes.
//
// For example, if key 1,003 of 10,000 strings is too long, the fused kernel does the first
// 1,000, which are the whole groups of eight before it. The kernel is then tried on the rest, and
// stops at once. So the next 4,096 keys go through windows, and the kernel gets those after them.
//
// All routes give the same bits and answers. gen/pipeline.go explains the kernels' loop.

// ContainsBatch is Contains for each key, and returns how many may be present.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	t := f.Table
	if f.fusesWords(t, len(keys)) && len(found) >= len(keys) {
		_, hits := containsWords(t.blocks(), f.hasher, unsafe.Pointer(&keys[0]), len(keys), &found[0])
		return t.unlessClosed(hits, found[:len(keys)])
	}
	if t != nil && f.form == word {
		hits := asm.ContainsInts(t.blocks(), t.Lines, f.ints, words(keys), found)
		return t.unlessClosed(hits, found[:len(keys)])
	}
	return f.runBatch(keys, found, lookUp, nil) + f.FindUndecoded(keys, found, t.Contains)
}

// AddBatch adds keys for a lone writer.
func (f *Filter[K]) AddBatch(keys []K) {
	if t := f.Table; f.fusesWords(t, len(keys)) {
		addWords(t.blocks(), f.hasher, unsafe.Pointer(&keys[0]), len(keys))
		runtime.KeepAlive(t)
		return
	}
	if f.Table != nil && f.form == word {
		asm.AddInts(f.Table.blocks(), f.Table.Lines, f.ints, words(keys))
		runtime.KeepAlive(f.Table)
		return
	}
	f.runBatch(keys, nil, add, nil)
}

// AddBatchAtomic adds keys for any goroutine or process.
func (f *Filter[K]) AddBatchAtomic(keys []K) {
	if f.Table != nil && f.form == word {
		asm.AddIntsAtomic(f.Table.blocks(), f.Table.Lines, f.ints, words(keys))
		runtime.KeepAlive(f.Table)
		return
	}
	f.runBatch(keys, nil, addAtomic, nil)
}

// AddIfAbsentBatch adds keys in turn, notes which were new, and counts them.
// Without stripes it is for a lone writer.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool, stripes *Stripes) int {
	if t := f.Table; t != nil && f.form == word && stripes == nil {
		fresh := asm.AddIfAbsentInts(t.blocks(), t.Lines, f.ints, words(keys), added)
		return t.noneIfClosed(fresh, added[:len(keys)])
	}
	return f.runBatch(keys, added, addIfAbsent, stripes)
}

// fewestFusedKeys is the smallest batch that a fused kernel takes: one group.
const fewestFusedKeys = 8

// fusedKeysPerCall keeps a call into assembly, which cannot be preempted, to tens of microseconds.
const fusedKeysPerCall = 4096

// fusesWords reports whether one call of containsWords or addWords can take a whole batch.
// In a short batch, the Go functions on the way to a kernel would take a third of the time.
func (h *hasher) fusesWords(t *Table, count int) bool {
	return t != nil && h.kernelForm == word && t.Lines == 1 &&
		fewestFusedKeys <= count && count <= fusedKeysPerCall
}

// batchOp names the work of a batch. Passing a func instead would move the window to the heap.
type batchOp uint8

const (
	add batchOp = iota
	addAtomic
	lookUp
	addIfAbsent
)

func (op batchOp) hasResults() bool { return op >= lookUp }

// runBatch gives the keys to a fused kernel where there is one, and takes whatever that
// leaves through windows. It returns how many results are true.
func (f *Filter[K]) runBatch(keys []K, results []bool, op batchOp, stripes *Stripes) (count int) {
	if op.hasResults() && len(results) < len(keys) {
		panic("bloomline: fewer results than keys")
	}
	t := f.Table
	if t == nil {
		return closedResults(op, results[:min(len(keys), len(results))])
	}
	for done := 0; done < len(keys); {
		rest, restResults := keys[done:], results[min(done, len(results)):]
		n, hits := f.fused(t, op, unsafe.Pointer(&rest[0]), len(rest), restResults)
		if n < min(len(rest), len(Window{})) {
			// The kernel is absent, or met a key that it cannot hash. More of those may follow.
			end := min(len(rest), n+keysPerDetour)
			hits += f.inWindows(rest[n:end], restResults[min(n, len(restResults)):], op, stripes)
			n = end
		}
		done += n
		count += hits
	}
	if op == lookUp {
		return t.unlessClosed(count, results[:len(keys)])
	}
	runtime.KeepAlive(t)
	return count
}

// closedResults gives a closed filter's results: every key may be present, and none is new.
func closedResults(op batchOp, results []bool) int {
	if op == lookUp {
		return AllFound(results)
	}
	clear(results)
	return 0
}

// keysPerDetour is how many keys go through windows before a fused kernel is tried again.
const keysPerDetour = 4096

// inWindows hashes a window of keys while their blocks arrive, and then does the work on
// blocks that are in the cache.
func (f *Filter[K]) inWindows(keys []K, results []bool, op batchOp, stripes *Stripes) (count int) {
	t := f.Table
	var window []uint64 // it has to be zeroed, so a few keys get a small one
	if len(keys) <= textsPerRun {
		window = make([]uint64, textsPerRun)
	} else {
		window = make([]uint64, len(Window{}))
	}
	for done := 0; done < len(keys); done += len(window) {
		hashes := f.HashInto(window, keys[done:], t.blocks())
		switch {
		case op == add:
			t.AddBatch(hashes)
		case op == addAtomic:
			t.AddBatchAtomic(hashes)
		case op == lookUp:
			count += t.ContainsBatch(hashes, results[done:])
		case stripes == nil:
			count += t.AddIfAbsentBatch(hashes, results[done:])
		default:
			count += stripes.addIfAbsentBatch(t, hashes, results[done:])
		}
	}
	return count
}

// words returns 64-bit integer keys as a slice of uint64, without a copy.
func words[K Key](keys []K) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(keys))), len(keys))
}
