package bpf

import (
	"cmp"
	"errors"
	"net/netip"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// MaxBans is how many bans can be in force at once.
const MaxBans = 1 << 20

// Bans is networks that are listed until some time. Its maps outlast the
// programs that read them, so their layout is stored data. Writers must take turns.
type Bans struct {
	Trie   *ebpf.Map // from banKey to banValue
	Screen *ebpf.Map // one banScreen
	Owners *ebpf.Map // from ownerKey to owner; no program reads it
}

type banKey struct {
	Bits    uint32 // of Family and Address
	Family  uint32
	Address [ipv6]byte
}

type banValue struct {
	Ends uint64 // of the network's longest ban, in nanoseconds since boot
	Bits uint64 // as in its key, which a lookup does not return
}

const familyBits = 32

// banScreen spares most packets the trie, which is slower than all the rest.
// Bits are set before a ban is added, and cleared only by a sweep.
type banScreen struct {
	swept uint64 // when
	inUse [2]uint32
	bits  [2][1 << screenBits / 8]byte
}

const screenBits = 20

// screenWindow says which screen a family has, and which of an address's first 32
// bits pick a bit of it. In IPv6 the very first are the same nearly everywhere.
func (f family) screenWindow() (screen, shift int32) {
	if f == ipv4 {
		return 0, 32 - screenBits
	}
	return 1, 0
}

func familyOf(addr netip.Addr) family { return family(addr.BitLen() / 8) }

// OpenBans gets each of the three maps from open.
func OpenBans(open func(*ebpf.MapSpec) (*ebpf.Map, error)) (*Bans, error) {
	trie := func(name string, keySize, valueSize uintptr) *ebpf.MapSpec {
		return &ebpf.MapSpec{
			Name: name, Type: ebpf.LPMTrie, MaxEntries: MaxBans, Flags: unix.BPF_F_NO_PREALLOC,
			KeySize: uint32(keySize), ValueSize: uint32(valueSize),
		}
	}
	var b Bans
	var errs [3]error
	b.Trie, errs[0] = open(trie("bl_bans", unsafe.Sizeof(banKey{}), unsafe.Sizeof(banValue{})))
	b.Owners, errs[1] = open(trie("bl_ban_owners", unsafe.Sizeof(ownerKey{}), unsafe.Sizeof(owner{})))
	b.Screen, errs[2] = open(&ebpf.MapSpec{
		Name: "bl_ban_screen", Type: ebpf.Array, MaxEntries: 1, Flags: unix.BPF_F_MMAPABLE,
		KeySize: 4, ValueSize: uint32(unsafe.Sizeof(banScreen{})),
	})
	return &b, cmp.Or(errs[:]...)
}

// unlessInBans jumps unless the address is banned now.
func (a *assembler) unlessInBans(f family, absent string) {
	b, next, found := a.Bans, a.newLabel(), a.newLabel()
	screen, shift := f.screenWindow()
	a.emit(
		asm.LoadMapValue(asm.R0, b.Screen.FD(), uint32(unsafe.Offsetof(banScreen{}.inUse))),
		asm.LoadMem(asm.R1, asm.R0, int16(4*screen), asm.Word), asm.JEq.Imm(asm.R1, 0, absent),
		asm.LoadMapValue(asm.R0, b.Screen.FD(), uint32(unsafe.Offsetof(banScreen{}.bits))+uint32(screen)<<screenBits/8),
	)
	a.word(asm.R1, 0)
	a.emit(
		asm.RSh.Imm(asm.R1, shift), asm.And.Imm(asm.R1, 1<<screenBits-1),
		asm.Mov.Reg(asm.R2, asm.R1), asm.RSh.Imm(asm.R2, 3), asm.Add.Reg(asm.R0, asm.R2), asm.LoadMem(asm.R2, asm.R0, 0, asm.Byte),
		asm.And.Imm(asm.R1, 7), asm.RSh.Reg(asm.R2, asm.R1), asm.And.Imm(asm.R2, 1), asm.JEq.Imm(asm.R2, 0, absent),
		asm.StoreImm(asm.RFP, stackFamily, int64(f), asm.Word),
	)
	for at := int16(f); at < int16(ipv6); at += 4 {
		a.emit(asm.StoreImm(asm.RFP, stackAddress+at, 0, asm.Word))
	}
	// A ban that has ended may hide a wider one that has not.
	a.emit(asm.Mov.Imm(asm.R8, familyBits+8*int32(f)), asm.Mov.Imm(asm.R7, 8*int32(f)))
	a.place(next)
	a.emit(asm.StoreMem(asm.RFP, stackBits, asm.R8, asm.Word))
	a.lookup(b.Trie, stackBits, absent)
	a.emit(
		asm.LoadMem(asm.R9, asm.R0, int16(unsafe.Offsetof(banValue{}.Ends)), asm.DWord),
		asm.LoadMem(asm.R8, asm.R0, int16(unsafe.Offsetof(banValue{}.Bits)), asm.DWord),
		asm.FnKtimeGetBootNs.Call(), asm.JLT.Reg(asm.R0, asm.R9, found),
		asm.Sub.Imm(asm.R8, 1), asm.Sub.Imm(asm.R7, 1), asm.JSGE.Imm(asm.R7, 0, next),
	)
	a.jump(absent)
	a.place(found)
}

func keyOf(network netip.Prefix) banKey {
	key := banKey{Bits: familyBits + uint32(network.Bits()), Family: uint32(familyOf(network.Addr()))}
	copy(key.Address[:], network.Addr().AsSlice())
	return key
}

func (k *banKey) network() netip.Prefix {
	addr, _ := netip.AddrFromSlice(k.Address[:min(k.Family, uint32(ipv6))])
	return netip.PrefixFrom(addr, int(k.Bits)-familyBits)
}

func (s *banScreen) mark(network netip.Prefix) {
	screen, shift := familyOf(network.Addr()).screenWindow()
	first := be.Uint32(network.Addr().AsSlice()) >> shift
	for i := range uint32(1) << min(screenBits, max(0, 32-int(shift)-network.Bits())) {
		bit := (first + i) % (1 << screenBits)
		s.bits[screen][bit/8] |= 1 << (bit % 8)
	}
	s.inUse[screen] = 1
}

func (b *Bans) withScreen(use func(*banScreen) error) (err error) {
	mapErr := withMemory(b.Screen, func(memory []byte) { err = use((*banScreen)(unsafe.Pointer(&memory[0]))) })
	return errors.Join(err, mapErr)
}

// Add bans masked networks for a time, or with 0 for good. A ban replaces an earlier
// one of the same network and tag, except that one with no tag shortens nothing.
func (b *Bans) Add(networks []netip.Prefix, d time.Duration, tag string) error {
	return b.withScreen(func(screen *banScreen) error {
		if sinceBoot()-screen.swept > uint64(time.Minute) {
			if err := b.sweep(screen); err != nil {
				return err
			}
		}
		for _, network := range networks {
			r, err := b.read(keyOf(network))
			if err != nil {
				return err
			}
			ban := owner{Ends: never, Tag: paddedTag(tag)}
			if d > 0 {
				ban.Ends = r.readAt + uint64(d)
			}
			r.set(ban)
			screen.mark(network)
			if err := b.write(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// Remove lifts the ban of just that network with that tag, or with no tag all
// of its bans. It reports whether any was in force.
func (b *Bans) Remove(network netip.Prefix, tag string) (bool, error) {
	r, err := b.read(keyOf(network))
	if err != nil {
		return false, err
	}
	lifted := r.lift(tag)
	return lifted, b.write(r)
}

// RemoveAll is Remove for every network.
func (b *Bans) RemoveAll(tag string) error {
	networks, err := b.networks()
	if err != nil {
		return err
	}
	for network := range networks {
		if _, err := b.Remove(network, tag); err != nil {
			return err
		}
	}
	return b.withScreen(b.sweep)
}

// InForce returns every ban, in no order.
func (b *Bans) InForce() (bans []Ban, err error) {
	networks, err := b.networks()
	if err != nil {
		return nil, err
	}
	for network := range networks {
		r, err := b.read(keyOf(network))
		if err != nil {
			return nil, err
		}
		bans = r.appendTo(bans)
	}
	return bans, nil
}

// Covering returns the bans that hold addr, narrowest first.
func (b *Bans) Covering(addr netip.Addr) (bans []Ban, err error) {
	for bits := addr.BitLen(); bits >= 0; bits-- {
		var value banValue
		key := keyOf(netip.PrefixFrom(addr, bits))
		if err := b.Trie.Lookup(&key, &value); errors.Is(err, ebpf.ErrKeyNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		bits = int(value.Bits) - familyBits
		r, err := b.read(keyOf(netip.PrefixFrom(addr, bits).Masked()))
		if err != nil {
			return nil, err
		}
		bans = r.appendTo(bans)
	}
	return bans, nil
}

// Any reports whether some ban is in force.
func (b *Bans) Any() (bool, error) {
	var key banKey
	var value banValue
	entries := b.Trie.Iterate()
	for entries.Next(&key, &value) {
		if value.Ends > sinceBoot() {
			return true, nil
		}
	}
	return false, entries.Err()
}

// networks returns each network in the trie, with the time at which its last ban ends.
func (b *Bans) networks() (map[netip.Prefix]uint64, error) {
	var key banKey
	var value banValue
	ends, entries := map[netip.Prefix]uint64{}, b.Trie.Iterate()
	for entries.Next(&key, &value) {
		ends[key.network()] = value.Ends
	}
	return ends, entries.Err()
}

// sweep forgets the networks whose bans have all ended.
func (b *Bans) sweep(screen *banScreen) error {
	networks, err := b.networks()
	if err != nil {
		return err
	}
	fresh := &banScreen{swept: sinceBoot()}
	for network, ends := range networks {
		if ends > fresh.swept {
			fresh.mark(network)
		} else if _, err := b.Remove(network, ""); err != nil {
			return err
		}
	}
	// The bits of every ban in force are set in both, so a packet may meet any mix of the two.
	*screen = *fresh
	return nil
}
