package blocklist

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/exact/addrset"
)

// banTable is a hash set of addresses whose readers take no lock. IPv4 addresses are stored
// in their mapped IPv6 form.
//
// Each bucket is a linked list, or chain, whose nodes never change. To add a key, a writer puts
// a new node at the head. To remove one, it copies the chain without that key. To grow, it builds
// all the buckets anew. Each ends in one atomic store, so a reader sees either the old or the new.
//
// A small bitmap, the marks, rules out most addresses before they are hashed. Addresses share
// marks, so a removal cannot clear one. The buckets are rebuilt once many marks are stale.
type banTable struct {
	buckets atomic.Pointer[banBuckets] // nil while it is empty
	mu      sync.Mutex                 // held by writers; guards the rest
	len     int
	stale   int // keys removed since the last rebuild, whose marks are still set
}

type banBuckets struct {
	marks  addrset.Marks             // rules out most addresses before they are hashed
	chains []atomic.Pointer[banNode] // their number is a power of two
	secret addrset.V6                // seeds the hash, since an attacker chooses the keys
}

type banNode struct {
	key  addrset.V6
	next *banNode
}

// chain returns the head of the chain that key belongs in.
func (b *banBuckets) chain(key addrset.V6) *atomic.Pointer[banNode] {
	hi, lo := bits.Mul64(key.Hi^b.secret.Hi, key.Lo^b.secret.Lo)
	hi, lo = bits.Mul64(hi^b.secret.Hi, lo^b.secret.Lo)
	return &b.chains[(hi^lo)&uint64(len(b.chains)-1)]
}

// screen returns the marks, for a batch lookup to test, or nil if there are no bans.
func (b *banBuckets) screen() *addrset.Marks {
	if b == nil {
		return nil
	}
	return &b.marks
}

// mayHold tests only the marks. Like contains, it is false if b is nil.
func (b *banBuckets) mayHold(key addrset.V6) bool { return b != nil && b.marks.Passes(key) }

func (b *banBuckets) contains(key addrset.V6) bool {
	if b.mayHold(key) {
		for node := b.chain(key).Load(); node != nil; node = node.next {
			if node.key == key {
				return true
			}
		}
	}
	return false
}

func (b *banBuckets) push(key addrset.V6) {
	head := b.chain(key)
	head.Store(&banNode{key: key, next: head.Load()})
	b.marks.Add(key)
}

// current returns nil for a table that is empty or nil.
func (t *banTable) current() *banBuckets {
	if t == nil {
		return nil
	}
	return t.buckets.Load()
}

func (t *banTable) add(key addrset.V6) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current().contains(key) {
		return
	}
	// Keep three quarters of the chains empty. Most searches then end at once, on a branch that the CPU predicts.
	b := t.current()
	if b == nil || t.len >= len(b.chains)/4 {
		t.rebuild()
	}
	t.current().push(key)
	t.len++
}

// rebuild replaces the buckets with ones that suit the number of keys, and have no stale marks.
// The caller holds mu.
func (t *banTable) rebuild() {
	b := &banBuckets{
		chains: make([]atomic.Pointer[banNode], max(1024, 4<<bits.Len(uint(t.len)))),
		secret: addrset.V6{Hi: rand.Uint64(), Lo: rand.Uint64()},
	}
	for _, key := range t.appendTo(nil) {
		b.push(key)
	}
	t.buckets.Store(b)
	t.stale = 0
}

// remove reports whether the key was there.
func (t *banTable) remove(key addrset.V6) bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.current().contains(key) {
		return false
	}
	head := t.current().chain(key)
	var rest *banNode
	for node := head.Load(); node != nil; node = node.next {
		if node.key != key {
			rest = &banNode{key: node.key, next: rest}
		}
	}
	head.Store(rest)
	t.len--
	t.stale++
	if t.len == 0 {
		t.buckets.Store(nil)
	} else if t.stale > t.len+1024 {
		t.rebuild()
	}
	return true
}

func (t *banTable) appendTo(keys []addrset.V6) []addrset.V6 {
	if b := t.current(); b != nil {
		for i := range b.chains {
			for node := b.chains[i].Load(); node != nil; node = node.next {
				keys = append(keys, node.key)
			}
		}
	}
	return keys
}
