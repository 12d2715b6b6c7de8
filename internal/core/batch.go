package core

import (
	"runtime"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

// ContainsBatch is Contains for each key, and returns how many may be present.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	t := f.Table
	if f.fusesWords(t, len(keys)) && len(found) >= len(keys) {
		_, hits := containsWords(t.blocks(), f.hasher, unsafe.Pointer(&keys[0]), len(keys), &found[0])
		return t.unlessClosed(hits, found[:len(keys)])
	}
	if f.Table != nil && f.form == word {
		hits := asm.ContainsInts(t.blocks(), t.Lines, f.ints, words(keys), found)
		return t.unlessClosed(hits, found[:len(keys)])
	}
	return f.drive(keys, found, lookUp, nil) + f.FindUndecoded(keys, found, t.Contains)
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
	f.drive(keys, nil, add, nil)
}

// AddBatchAtomic adds keys for any goroutine or process.
func (f *Filter[K]) AddBatchAtomic(keys []K) {
	if f.Table != nil && f.form == word {
		asm.AddIntsAtomic(f.Table.blocks(), f.Table.Lines, f.ints, words(keys))
		runtime.KeepAlive(f.Table)
		return
	}
	f.drive(keys, nil, addAtomic, nil)
}

// AddIfAbsentBatch adds keys in turn, notes which were new, and counts them.
// Without stripes it is for a lone writer.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool, stripes *Stripes) int {
	if t := f.Table; t != nil && f.form == word && stripes == nil {
		fresh := asm.AddIfAbsentInts(t.blocks(), t.Lines, f.ints, words(keys), added)
		return t.noneIfClosed(fresh, added[:len(keys)])
	}
	return f.drive(keys, added, addIfAbsent, stripes)
}

// fewestFusedKeys is one group of the kernels.
const fewestFusedKeys = 8

// fusedKeysPerCall keeps a call into assembly, which cannot be preempted, to tens of microseconds.
const fusedKeysPerCall = 4096

// fusesWords reports whether one call of containsWords or addWords can take a whole batch.
// In a short batch, the Go functions on the way to a kernel would take a third of the time.
func (h *hasher) fusesWords(t *Table, count int) bool {
	return t != nil && h.kernelForm == word && t.Lines == 1 &&
		fewestFusedKeys <= count && count <= fusedKeysPerCall
}

// batchOp names the work of a batch. A func would move the window to the heap.
type batchOp uint8

const (
	add batchOp = iota
	addAtomic
	lookUp
	addIfAbsent
)

// drive is the batch driver. It gives the keys to a fused kernel where there is one, and
// takes whatever that leaves through windows.
func (f *Filter[K]) drive(keys []K, results []bool, op batchOp, stripes *Stripes) (count int) {
	if op >= lookUp && len(results) < len(keys) {
		panic("bloomline: fewer results than keys")
	}
	t := f.Table
	if t == nil {
		for i := range results[:min(len(keys), len(results))] {
			if results[i] = op == lookUp; results[i] {
				count++
			}
		}
		return count
	}
	for done := 0; done < len(keys); {
		rest, restResults := keys[done:], results[min(done, len(results)):]
		n, hits := f.fused(t, op, unsafe.Pointer(&rest[0]), len(rest), restResults)
		if n < min(len(rest), len(Window{})) {
			// The kernel is absent, or met a key that it cannot hash. More of those may follow.
			end := min(len(rest), n+keysPerDetour)
			hits += f.staged(rest[n:end], restResults[min(n, len(restResults)):], op, stripes)
			n = end
		}
		done, count = done+n, count+hits
	}
	if op == lookUp {
		return t.unlessClosed(count, results[:len(keys)])
	}
	runtime.KeepAlive(t)
	return count
}

// keysPerDetour is how many keys go through windows before a fused kernel is tried again.
const keysPerDetour = 4096

// staged hashes a window of keys while their blocks arrive, and then does the work on
// blocks that are in the cache.
func (f *Filter[K]) staged(keys []K, results []bool, op batchOp, stripes *Stripes) (count int) {
	t := f.Table
	var window []uint64 // it has to be zeroed, so a few keys get a small one
	if len(keys) <= textsPerRun {
		window = make([]uint64, textsPerRun)
	} else {
		window = make([]uint64, len(Window{}))
	}
	for done := 0; done < len(keys); done += len(window) {
		switch hashes := f.HashInto(window, keys[done:], t.blocks()); {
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

// words returns keys of the form word as the kernels that hash them take them.
func words[K Key](keys []K) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(keys))), len(keys))
}
