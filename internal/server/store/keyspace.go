package store

import (
	"container/heap"
	"math"
	"time"

	"github.com/bloomline/bloomline/mmap"
)

// Never is the expiry of a filter that does not expire. Other expiries are in Unix milliseconds.
const Never int64 = math.MaxInt64

// Databases is the number of separate sets of names.
const Databases = 16

// entry is a name's filter: one of the store's own, or a file that it serves.
type entry struct {
	db     uint8
	name   string
	owned                          // zero if the filter is a served file
	file   *mmap.Follower[*served] // nil unless it is
	lack                           // zero once the filter is whole
	expiry int64
	memory footprint // not counting the name

	slot      int // the index in namespace.slots
	heapIndex int // the index in keyspace.expiring
}

// lack is what BF.LOADCHUNK has yet to deliver of a filter.
type lack struct {
	missingPieces int    // if the dump is Bloomline's
	missingBytes  uint64 // if it is RedisBloom's
}

func (e *entry) loading() bool { return e.lack != lack{} }

// namespace is one database's entries.
type namespace struct {
	byName   map[string]*entry
	slots    []*entry // An entry keeps its slot, so an index can serve as SCAN's cursor.
	free     []int    // the indexes of the slots that are nil
	expiring int      // how many of the entries have an expiry
}

// keyspace holds the entries of all databases. Expired entries stay until a record
// deletes them, so that replaying the journal does not depend on the clock.
type keyspace struct {
	dbs      [Databases]namespace
	expiring byExpiry
	memory   footprint
	peak     uint64 // the most that memory.total has been
	dropped  uint64 // bytes of filters dropped since the last forced garbage collection
	now      int64  // Unix milliseconds; see Store.Lock
}

func (k *keyspace) expired(e *entry) bool { return e.expiry <= k.now }

// overdue reports whether setting the clock could expire an entry.
func (k *keyspace) overdue() bool {
	return len(k.expiring) > 0 && time.Now().UnixMilli() >= max(k.expiring[0].expiry, k.now+1)
}

// all yields every entry. The loop may drop them.
func (k *keyspace) all(yield func(*entry) bool) {
	for db := range k.dbs {
		for _, e := range k.dbs[db].slots {
			if e != nil && !yield(e) {
				return
			}
		}
	}
}

// put adds an entry. If another has the same name, it replaces that one and takes its slot.
func (k *keyspace) put(e *entry) {
	n := &k.dbs[e.db]
	if old := n.byName[e.name]; old != nil {
		k.drop(old)
	} else if n.byName == nil {
		n.byName = map[string]*entry{}
	}
	if last := len(n.free) - 1; last >= 0 {
		e.slot = n.free[last]
		n.free = n.free[:last]
	} else {
		e.slot = len(n.slots)
		n.slots = append(n.slots, nil)
	}
	n.slots[e.slot] = e
	n.byName[e.name] = e
	k.count(e)
	if e.expiry != Never {
		heap.Push(&k.expiring, e)
		n.expiring++
	}
}

// take removes an entry, to be changed and put back. The next put reuses its slot.
func (k *keyspace) take(e *entry) {
	n := &k.dbs[e.db]
	delete(n.byName, e.name)
	n.slots[e.slot] = nil
	n.free = append(n.free, e.slot)
	k.uncount(e)
	if e.expiry != Never {
		heap.Remove(&k.expiring, e.heapIndex)
		n.expiring--
	}
}

func (k *keyspace) count(e *entry) {
	k.memory.total += e.memory.total + uint64(len(e.name))
	k.memory.outside += e.memory.outside
	k.peak = max(k.peak, k.memory.total)
}

func (k *keyspace) uncount(e *entry) {
	k.memory.total -= e.memory.total + uint64(len(e.name))
	k.memory.outside -= e.memory.outside
}

// drop takes an entry out and frees its filter.
func (k *keyspace) drop(e *entry) {
	k.take(e)
	k.dropped += e.memory.total
	_ = e.Close() // The garbage collector frees what this cannot.
}

// remove drops an entry that no other is about to replace.
func (k *keyspace) remove(e *entry) {
	k.drop(e)
	if len(k.dbs[e.db].byName) == 0 {
		k.dbs[e.db] = namespace{} // Neither the map nor the slots would ever shrink.
	}
}

// remeasure updates the memory counts after a filter has grown.
func (k *keyspace) remeasure(e *entry) {
	k.uncount(e)
	e.memory = e.describe().footprint()
	k.count(e)
}

// clear drops the store's own filters from the databases first to last.
func (k *keyspace) clear(first, last uint8) {
	for db := first; db <= last; db++ {
		for _, e := range k.dbs[db].slots {
			if e != nil && e.file == nil {
				k.remove(e)
			}
		}
	}
}

func (k *keyspace) close() {
	k.clear(0, Databases-1)
	for e := range k.all {
		_ = e.file.Close() // It was only read, so nothing can be lost.
	}
}

// Count is the size of a database.
type Count struct{ Filters, Expiring int }

// counts returns the size of each database, without the filters that have expired.
func (k *keyspace) counts() (counts [Databases]Count) {
	for db := range k.dbs {
		counts[db] = Count{Filters: len(k.dbs[db].byName), Expiring: k.dbs[db].expiring}
	}
	// The expired entries form the top of the heap, so the walk can stop at each that is not.
	var discount func(rank int)
	discount = func(rank int) {
		if rank < len(k.expiring) && k.expired(k.expiring[rank]) {
			counts[k.expiring[rank].db].Filters--
			counts[k.expiring[rank].db].Expiring--
			discount(2*rank + 1)
			discount(2*rank + 2)
		}
	}
	discount(0)
	return counts
}

// DB is one database of a store. Its methods need the store's lock.
type DB struct {
	*Store
	index uint8
}

// DB returns a database, by a number below Databases.
func (s *Store) DB(index int) DB { return DB{s, uint8(index)} }

func (d DB) names() *namespace { return &d.keys.dbs[d.index] }

// live returns the entry that clients see under a name, or nil.
func (d DB) live(name []byte) *entry {
	if e := d.names().byName[string(name)]; e != nil && !d.keys.expired(e) {
		return e
	}
	return nil
}

// beginRecord starts a record about a name, in the store's scratch.
func (d DB) beginRecord(o op, name []byte) []byte { return beginRecord(d.record, o, d.index, name) }

// byExpiry is a heap of entries, with the earliest expiry at the top.
type byExpiry []*entry

func (h byExpiry) Len() int           { return len(h) }
func (h byExpiry) Less(i, j int) bool { return h[i].expiry < h[j].expiry }

func (h byExpiry) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *byExpiry) Push(x any) {
	e := x.(*entry)
	e.heapIndex = len(*h)
	*h = append(*h, e)
}

func (h *byExpiry) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return e
}
