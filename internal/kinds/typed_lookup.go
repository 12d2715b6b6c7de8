package kinds

import (
	"slices"
	"sync"
)

// Contains reports whether a key may be present.
func (t *Typed[K, S]) Contains(key K) bool {
	switch {
	case t.Plain.Table != nil:
		return t.Plain.Contains(key)
	case t.Static.Table != nil:
		return t.Static.Contains(key)
	case !t.isSet || t.Store.Contains(t.Plain.Hash(key)):
		return true
	case t.byText == nil && t.Plain.Undecoded() == nil:
		return false
	}
	keys, found := [1]K{key}, [1]bool{}
	return t.findRest(keys[:], found[:]) > 0
}

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true.
func (t *Typed[K, S]) ContainsBatch(keys []K, found []bool) (hits int) {
	switch {
	case t.Plain.Table != nil || !t.isSet:
		return t.Plain.ContainsBatch(keys, found)
	case t.Static.Table != nil:
		return t.Static.ContainsBatch(keys, found)
	}
	found = found[:len(keys):len(found)]
	hits, _ = t.InStages(keys, found, func(hashes []uint64, flags []bool) (int, error) {
		return t.Store.ContainsBatch(hashes, flags), nil
	})
	return hits + t.findRest(keys, found)
}

// findRest looks for the keys that their hashes did not find, in the other ways that
// some stores have. It returns how many more it found.
func (t *Typed[K, S]) findRest(keys []K, found []bool) int {
	if t.byText == nil {
		return t.Plain.FindUndecoded(keys, found, t.Store.Contains)
	}
	// The store gets copies. Passing it the caller's own slices would force them onto the heap.
	texts, answers := make([][]byte, len(keys)), slices.Clone(found)
	for i := range keys {
		texts[i] = t.Plain.AppendText(nil, keys[i])
	}
	t.byText(texts, answers)
	hits := 0
	for i, maybe := range answers {
		if maybe && !found[i] {
			found[i] = true
			hits++
		}
	}
	return hits
}

// stageSize is how many keys of a batch go to a store at once. A rolling filter reads the clock once for them.
const stageSize = 1024

// stage is the memory for that many keys.
type stage struct {
	hashes [stageSize]uint64
	flags  [stageSize]bool
}

var stages = sync.Pool{New: func() any { return new(stage) }}

// InStages calls use with the hashes of keys, a stage at a time, and with as many flags. It
// copies those to results unless that is nil, and returns the sum of use's counts. It stops
// at an error, and the results of the keys that it did not reach are false.
func (t *Typed[K, S]) InStages(
	keys []K, results []bool, use func(hashes []uint64, flags []bool) (int, error),
) (count int, err error) {
	clear(results)
	if !t.isSet {
		return 0, errZero
	}
	s := stages.Get().(*stage)
	defer stages.Put(s)
	for done := 0; err == nil && done < len(keys); done += stageSize {
		hashes := t.Plain.HashInto(s.hashes[:], keys[done:], nil)
		var n int
		n, err = use(hashes, s.flags[:len(hashes)])
		count += n
		if results != nil {
			copy(results[done:], s.flags[:len(hashes)])
		}
	}
	return count, err
}
