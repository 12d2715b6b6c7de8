package core

import (
	"runtime"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

// ContainsBatch is Contains for each key, and returns how many may be present.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	t := f.Table
	if f.Table != nil && f.form == word {
		hits := asm.ContainsInts(t.blocks(), t.Lines, f.ints, words(keys), found)
		return t.unlessClosed(hits, found[:len(keys)])
	}
	return f.staged(keys, found, lookUp, nil) + f.FindUndecoded(keys, found, t.Contains)
}

// AddBatch adds keys for a lone writer.
func (f *Filter[K]) AddBatch(keys []K) {
	if f.Table != nil && f.form == word {
		asm.AddInts(f.Table.blocks(), f.Table.Lines, f.ints, words(keys))
		runtime.KeepAlive(f.Table)
		return
	}
	f.staged(keys, nil, add, nil)
}

// AddBatchAtomic adds keys for any goroutine or process.
func (f *Filter[K]) AddBatchAtomic(keys []K) {
	if f.Table != nil && f.form == word {
		asm.AddIntsAtomic(f.Table.blocks(), f.Table.Lines, f.ints, words(keys))
		runtime.KeepAlive(f.Table)
		return
	}
	f.staged(keys, nil, addAtomic, nil)
}

// AddIfAbsentBatch adds keys in turn, notes which were new, and counts them.
// Without stripes it is for a lone writer.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool, stripes *Stripes) int {
	if t := f.Table; t != nil && f.form == word && stripes == nil {
		fresh := asm.AddIfAbsentInts(t.blocks(), t.Lines, f.ints, words(keys), added)
		return t.noneIfClosed(fresh, added[:len(keys)])
	}
	return f.staged(keys, added, addIfAbsent, stripes)
}

// batchOp names the work of a batch. A func would move the window to the heap.
type batchOp uint8

const (
	add batchOp = iota
	addAtomic
	lookUp
	addIfAbsent
)

// staged is the batch driver: it hashes a window of keys while their blocks
// arrive, and then does the work on blocks that are in the cache.
func (f *Filter[K]) staged(keys []K, results []bool, op batchOp, stripes *Stripes) (count int) {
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
