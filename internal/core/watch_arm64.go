//go:build !purego && !race

package core

import "sync/atomic"

// orClosed reads the watch through addresses that depend on found. That keeps it
// after this lookup's bits, where a barrier would also hold back the next lookup.
func (t *Table) orClosed(found bool) bool {
	w := t.region.Watch()
	return orBroken(&w.Want, w.Word, &w.Tail.Canary, &w.Tail.Last, found)
}

//go:noescape
func orBroken(want *atomic.Uint64, word, canary, last *uint64, found bool) bool
