package bpf

import (
	"cmp"
	"errors"
	"net/netip"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// MaxBans is how many bans can be in force at once.
const MaxBans = 1 << 20

// Bans is a set of networks, each of which is dropped until some time. Its maps outlast the programs
// that read them, so their layout is stored data. Programs may read them at any moment, but
// writers must take turns: package firewall holds its folder's lock.
type Bans struct {
	Trie   *ebpf.Map // from banKey to banValue
	Screen *ebpf.Map // one banScreen
	Owners *ebpf.Map // from ownerKey to owner; no program reads it
}

// A banKey has the family before the address, so that one trie can hold both families.
type banKey struct {
	Bits    uint32 // the prefix length, counted from the start of Family
	Family  uint32
	Address [ipv6]byte
}

type banValue struct {
	Ends uint64 // of the network's longest ban, in nanoseconds since boot
	Bits uint64 // as in its key, which a lookup does not return
}

const familyBits = 32

// A banScreen is a bitmap for each family that the program tests before the trie, which is slower
// than all the rest of it. A clear bit means that no address with that bit is banned.
// Bits are set before a ban is added, and cleared only by a sweep.
type banScreen struct {
	swept uint64    // the time of the last sweep, in nanoseconds since boot
	inUse [2]uint32 // 1 if the family has any bit set
	bits  [2][screenBytes]byte
}

const (
	screenBits  = 20 // how many bits of an address pick its bit of the screen
	screenBytes = 1 << screenBits / 8
)

// screenWindow returns the number of a family's screen, and how far to shift an address's first
// 32 bits so that the low ones pick its bit. IPv4 uses the first 20 bits. IPv6 uses the last 20 of
// the 32, since its very first bits are the same nearly everywhere.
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

func keyOf(network netip.Prefix) banKey {
	key := banKey{Bits: familyBits + uint32(network.Bits()), Family: uint32(familyOf(network.Addr()))}
	copy(key.Address[:], network.Addr().AsSlice())
	return key
}

func (k *banKey) network() netip.Prefix {
	addr, _ := netip.AddrFromSlice(k.Address[:min(k.Family, uint32(ipv6))])
	return netip.PrefixFrom(addr, int(k.Bits)-familyBits)
}

// mark sets the bits of all the addresses in a network.
func (s *banScreen) mark(network netip.Prefix) {
	screen, shift := familyOf(network.Addr()).screenWindow()
	first := be.Uint32(network.Addr().AsSlice()) >> shift
	freeBits := max(0, 32-int(shift)-network.Bits()) // those of the window that the network leaves open
	for i := range uint32(1) << min(screenBits, freeBits) {
		bit := (first + i) % (1 << screenBits)
		s.bits[screen][bit/8] |= 1 << (bit % 8)
	}
	s.inUse[screen] = 1
}

func (b *Bans) withScreen(use func(*banScreen) error) (err error) {
	mapErr := withMemory(b.Screen, func(memory []byte) { err = use((*banScreen)(unsafe.Pointer(&memory[0]))) })
	return errors.Join(err, mapErr)
}

// Add bans masked networks for a time, or with 0 until they are removed. A ban replaces an earlier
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
		err := b.Trie.Lookup(&key, &value)
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		bits = int(value.Bits) - familyBits // the loop goes on from the network that was found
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
	ends := map[netip.Prefix]uint64{}
	entries := b.Trie.Iterate()
	for entries.Next(&key, &value) {
		ends[key.network()] = value.Ends
	}
	return ends, entries.Err()
}

// sweep forgets the networks whose bans have all ended, and rebuilds the screen from the others.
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
