package bpf

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A network can have several bans, each with its own tag and end. Packets need only the
// latest end, which is in Bans.Trie. The tags are in Bans.Owners, in slots numbered from 0.
//
// The trie has the last word. An end in it that no slot accounts for is a ban with no tag,
// so such a ban needs no slot, and a writer that is killed midway lifts nothing by accident.

// MaxTag is the length of the longest tag, in bytes.
const MaxTag = 64

const never = math.MaxUint64

type ownerKey struct {
	Bits    uint32 // always the key's whole length, so the trie finds only exact matches
	Network banKey
	Slot    uint32
}

type owner struct {
	Ends uint64       // in nanoseconds since boot
	Tag  [MaxTag]byte // padded with zeros
}

func ownerKeyOf(key banKey, slot int) *ownerKey {
	return &ownerKey{Bits: 8 * uint32(unsafe.Sizeof(ownerKey{})-4), Network: key, Slot: uint32(slot)}
}

func paddedTag(tag string) (padded [MaxTag]byte) {
	copy(padded[:], tag)
	return padded
}

// Ban is one ban that is in force.
type Ban struct {
	Network netip.Prefix
	Left    time.Duration // 0 if it has no end
	Tag     string
}

// A record is the bans of one network.
type record struct {
	key    banKey
	owners []owner // those in force when it was read
	slots  int     // how many slots of Bans.Owners it had
	readAt uint64  // in nanoseconds since boot
}

// read finds the bans of just that network.
func (b *Bans) read(key banKey) (*record, error) {
	var value banValue
	if err := b.Trie.Lookup(&key, &value); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
		return nil, err
	}
	if value.Bits != uint64(key.Bits) { // none, or that of a wider network
		value.Ends = 0
	}
	r := &record{key: key, readAt: sinceBoot()}
	var latest uint64 // the latest end in any slot
	for ; ; r.slots++ {
		var o owner
		err := b.Owners.Lookup(ownerKeyOf(key, r.slots), &o)
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		o.Ends = min(o.Ends, value.Ends)
		latest = max(latest, o.Ends)
		r.set(o)
	}
	if latest < value.Ends {
		r.set(owner{Ends: value.Ends})
	}
	return r, nil
}

// set replaces the ban with the same tag. One with no tag only ever grows longer.
func (r *record) set(o owner) {
	i := slices.IndexFunc(r.owners, func(other owner) bool { return other.Tag == o.Tag })
	switch {
	case o.Ends <= r.readAt: // it has ended already
	case i < 0:
		r.owners = append(r.owners, o)
	case o.Tag != paddedTag("") || o.Ends > r.owners[i].Ends:
		r.owners[i] = o
	}
}

// lift removes the ban with that tag, or all of them if it is empty, and reports whether there was any.
func (r *record) lift(tag string) bool {
	before := len(r.owners)
	r.owners = slices.DeleteFunc(r.owners, func(o owner) bool { return tag == "" || o.Tag == paddedTag(tag) })
	return len(r.owners) < before
}

func (r *record) appendTo(bans []Ban) []Ban {
	for _, o := range r.owners {
		ban := Ban{Network: r.key.network(), Tag: unix.ByteSliceToString(o.Tag[:])}
		if o.Ends != never {
			ban.Left = time.Duration(o.Ends - r.readAt)
		}
		bans = append(bans, ban)
	}
	return bans
}

// write stores a record. The network's bits of the screen must be set already.
func (b *Bans) write(r *record) error {
	slots := r.owners
	if len(slots) == 1 && slots[0].Tag == paddedTag("") {
		slots = nil // the trie alone describes a single ban with no tag
	}
	for slot := range slots {
		if err := b.Owners.Put(ownerKeyOf(r.key, slot), &slots[slot]); err != nil {
			return explainFull(err)
		}
	}
	for slot := r.slots - 1; slot >= len(slots); slot-- {
		if err := b.Owners.Delete(ownerKeyOf(r.key, slot)); err != nil {
			return err
		}
	}
	if len(r.owners) == 0 {
		if err := b.Trie.Delete(&r.key); !errors.Is(err, ebpf.ErrKeyNotExist) {
			return err
		}
		return nil
	}
	value := banValue{Bits: uint64(r.key.Bits)}
	for _, o := range r.owners {
		value.Ends = max(value.Ends, o.Ends)
	}
	return explainFull(b.Trie.Put(&r.key, &value))
}

func explainFull(err error) error {
	if errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("there are %d bans already: %w", MaxBans, err)
	}
	return err
}
