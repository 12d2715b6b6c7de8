package store

import (
	"container/heap"
	"math"
	"time"

	"github.com/bloomline/bloomline/mmap"
)

// Never is the expiry of a filter that stays. Others are Unix milliseconds.
const Never int64 = math.MaxInt64

// Databases is the number of separate sets of names.
const Databases = 16

// entry is a name's filter: one of the store's own, or a file that it serves.
type entry struct {
	db   uint8
	name string
	owned
	file *mmap.Follower[*served]
	lack
	expiry int64
	memory footprint // beside the name

	slot, rank int // its places in its namespace's slots and the keyspace's expiring
}

// lack is what BF.LOADCHUNK has still to bring.
type lack struct {
	missing int    // pieces, from a dump of ours
	awaited uint64 // bytes, from one of RedisBloom's
}

func (e *entry) loading() bool { return e.lack != lack{} }

// namespace is one database's entries.
type namespace struct {
	byName   map[string]*entry
	slots    []*entry // a name keeps its slot, which makes an index a cursor
	free     []int
	expiring int
}

// keyspace holds the entries, expired ones too: only a record removes one, so
// that a replay does not depend on the clock.
type keyspace struct {
	dbs      [Databases]namespace
	expiring byExpiry
	memory   footprint
	peak     uint64 // of memory
	dropped  uint64 // bytes since the last forced collection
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

// put replaces any entry of the same name, in its slot.
func (k *keyspace) put(e *entry) {
	n := &k.dbs[e.db]
	if old := n.byName[e.name]; old != nil {
		k.drop(old)
	} else if n.byName == nil {
		n.byName = map[string]*entry{}
	}
	if last := len(n.free) - 1; last >= 0 {
		e.slot, n.free = n.free[last], n.free[:last]
	} else {
		e.slot, n.slots = len(n.slots), append(n.slots, nil)
	}
	n.slots[e.slot], n.byName[e.name] = e, e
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
	n.slots[e.slot], n.free = nil, append(n.free, e.slot)
	k.uncount(e)
	if e.expiry != Never {
		heap.Remove(&k.expiring, e.rank)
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

func (k *keyspace) drop(e *entry) {
	k.take(e)
	k.dropped += e.memory.total
	_ = e.Close() // the collector frees what this cannot
}

// remove drops an entry that none replaces.
func (k *keyspace) remove(e *entry) {
	if k.drop(e); len(k.dbs[e.db].byName) == 0 {
		k.dbs[e.db] = namespace{} // neither a map nor the slots ever shrink
	}
}

// remeasure follows a filter's growth.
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
		_ = e.file.Close() // it was only read
	}
}

// Count is the size of a database.
type Count struct{ Filters, Expiring int }

func (k *keyspace) counts() (counts [Databases]Count) {
	for db := range k.dbs {
		counts[db] = Count{len(k.dbs[db].byName), k.dbs[db].expiring}
	}
	// The expired entries are the top of the heap.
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

// begin starts a record about a name, in the store's scratch.
func (d DB) begin(o op, name []byte) []byte { return begin(d.record, o, d.index, name) }

type byExpiry []*entry

func (h byExpiry) Len() int           { return len(h) }
func (h byExpiry) Less(i, j int) bool { return h[i].expiry < h[j].expiry }

func (h byExpiry) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].rank, h[j].rank = i, j
}

func (h *byExpiry) Push(x any) {
	e := x.(*entry)
	e.rank, *h = len(*h), append(*h, e)
}

func (h *byExpiry) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
