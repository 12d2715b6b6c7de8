package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/file"
)

var le, be = binary.LittleEndian, binary.BigEndian

// A family is the number of bytes in an address.
type family int16

const (
	ipv4 family = 4
	ipv6 family = 16
)

var families = []family{ipv4, ipv6}

const (
	fullBitmap = 1 << 32 / 8 // the size of a table that has a bit for each IPv4 address
	nodeBits   = 10
	nodeSize   = 1 << nodeBits     // of the IPv6 trie
	recordSize = 1 + int(ipv6) + 2 // a stored IPv6 host is its length, its address and two more bytes

	// maxBucket bounds the program's loop over a bucket of IPv6 hosts. Only a malformed file comes near
	// it: with a random seed, the fullest bucket has fewer than 30.
	maxBucket = 1000
)

// The names of the arrays.
const (
	ranges4Name  = "bl_ranges4"
	screen4Name  = "bl_screen4"
	filter4Name  = "bl_filter4"
	index4Name   = "bl_index4"
	saved4Name   = "bl_saved4"
	allow4Name   = "bl_allow4"
	ranges6Name  = "bl_ranges6"
	trie6Name    = "bl_trie6"
	filter6Name  = "bl_filter6"
	buckets6Name = "bl_buckets6"
	hosts6Name   = "bl_hosts6"
	saved6Name   = "bl_saved6"
	allow6Name   = "bl_allow6"
	listsName    = "bl_lists" // which lists hold an address; no program reads it
)

// Layout is all that a later process needs to use the same Tables. It is stored data.
type Layout struct {
	Arrays                  map[string]ebpf.MapID
	Seed                    uint64 // of the hashes of single hosts
	ScreenShift, IndexShift int32  // turn an IPv4 address into its place in the screen and the index
	FullestBucket           int32  // the most IPv6 hosts in one bucket
	Lists                   []ListLayout
}

// ListLayout describes a list's two sections, which follow those of the list before it.
type ListLayout struct {
	Name                 string
	Size4, Size6         int
	Inverted4, Inverted6 bool
}

// AllowlistLayout describes only the allowlist among a program's maps, which are given by name.
func AllowlistLayout(maps map[string]ebpf.MapID) Layout {
	layout := Layout{Arrays: map[string]ebpf.MapID{}}
	for _, name := range []string{allow4Name, allow6Name} {
		if id, ok := maps[name]; ok {
			layout.Arrays[name] = id
		}
	}
	return layout
}

// Tables is a blocklist's arrays in the kernel. Each is nil if it would be empty.
type Tables struct {
	Layout

	ranges4, bans4, allow4 plain
	screen4                *ebpf.Map
	filter4                *ebpf.Map
	index4                 *ebpf.Map // for each network, the first and last range that may hold it

	ranges6, bans6, allow6 plain
	trie6                  *ebpf.Map
	filter6                *ebpf.Map
	buckets6               *ebpf.Map // where each starts and ends in hosts6
	hosts6                 *ebpf.Map

	arrays map[string]*ebpf.Map
	err    error // the first, after which no array is made
}

// plain is a set with no index: sorted ranges, or a bit for each IPv4 address.
type plain struct {
	*ebpf.Map
	family   family
	isBitmap bool
}

// NewTables copies a blocklist into the kernel.
func NewTables(set exact.Blocklist) (*Tables, error) {
	t := &Tables{Layout: Layout{Arrays: map[string]ebpf.MapID{}}, arrays: map[string]*ebpf.Map{}}
	err := exact.Lend(set, func(stored *exact.Tables) error {
		t.Seed = stored.Seed
		t.copyIPv4(stored.IPv4[0], stored.IPv4[1], stored.IPv4[2], stored.IPv4[3])
		t.copy(saved4Name, 2*int(ipv4), stored.Bans4)
		t.copy(allow4Name, 2*int(ipv4), stored.Allow4)
		t.copy(ranges6Name, 2*int(ipv6), stored.IPv6[0])
		t.copy(trie6Name, nodeSize, stored.IPv6[1])
		t.copyHosts6(stored.IPv6[2], stored.IPv6[3], stored.IPv6[4])
		t.copy(saved6Name, 2*int(ipv6), stored.Bans6)
		t.copy(allow6Name, 2*int(ipv6), stored.Allow6)
		t.copyLists(stored.Lists)
		return t.err
	})
	if err != nil {
		t.Close()
		return nil, err
	}
	t.nameArrays()
	return t, nil
}

// OpenTables opens the arrays that an earlier process made and bound to a program.
func OpenTables(layout Layout) (*Tables, error) {
	t := &Tables{Layout: layout, arrays: map[string]*ebpf.Map{}}
	for name, id := range layout.Arrays {
		array, err := ebpf.NewMapFromID(id)
		if err != nil {
			t.Close()
			return nil, fmt.Errorf("opening %s: %w", name, err)
		}
		t.arrays[name] = array
	}
	t.nameArrays()
	return t, nil
}

// nameArrays sets the fields by which the lookups know the arrays.
func (t *Tables) nameArrays() {
	plainOf := func(name string, f family) plain {
		array := t.arrays[name]
		isBitmap := f == ipv4 && array != nil && array.MaxEntries() == fullBitmap/8
		return plain{Map: array, family: f, isBitmap: isBitmap}
	}
	t.ranges4 = plainOf(ranges4Name, ipv4)
	t.bans4 = plainOf(saved4Name, ipv4)
	t.allow4 = plainOf(allow4Name, ipv4)
	t.screen4 = t.arrays[screen4Name]
	t.filter4 = t.arrays[filter4Name]
	t.index4 = t.arrays[index4Name]

	t.ranges6 = plainOf(ranges6Name, ipv6)
	t.bans6 = plainOf(saved6Name, ipv6)
	t.allow6 = plainOf(allow6Name, ipv6)
	t.trie6 = t.arrays[trie6Name]
	t.filter6 = t.arrays[filter6Name]
	t.buckets6 = t.arrays[buckets6Name]
	t.hosts6 = t.arrays[hosts6Name]
}

// Bind makes every array last as long as the program, even those that it does not read.
func (t *Tables) Bind(program *ebpf.Program) error {
	for _, array := range t.arrays {
		if err := program.BindMap(array); err != nil {
			return err
		}
	}
	return nil
}

// Close lets go of the arrays. They last as long as any program that uses them.
func (t *Tables) Close() (err error) {
	for _, array := range t.arrays {
		err = errors.Join(err, array.Close())
	}
	return err
}

// copyIPv4 turns the index into pairs of neighbouring entries, so that one lookup gives the program both.
func (t *Tables) copyIPv4(members, index, screen, filter []byte) {
	t.copy(ranges4Name, 2*int(ipv4), members)
	if t.arrays[ranges4Name] == nil || len(members) == fullBitmap {
		return
	}
	networks := len(index)/4 - 1
	lastRange := t.arrays[ranges4Name].MaxEntries() - 1
	t.ScreenShift = int32(32 - 3 - bits.TrailingZeros(uint(len(screen)))) // a byte has 2^3 bits
	t.IndexShift = int32(32 - bits.TrailingZeros(uint(networks)))
	t.copy(screen4Name, 8, screen)
	t.copy(filter4Name, core.BlockSize, filter)
	t.array(index4Name, 8, networks, func(pairs []byte) {
		for i := range networks {
			le.PutUint32(pairs[8*i:], min(le.Uint32(index[4*i:]), lastRange))
			le.PutUint32(pairs[8*i+4:], min(le.Uint32(index[4*i+4:]), lastRange))
		}
	})
}

// copyHosts6 keeps only the address of each record, since elements must be aligned.
func (t *Tables) copyHosts6(filter, directory, records []byte) {
	if len(records) == 0 {
		return
	}
	hosts := len(records) / recordSize
	buckets := len(directory)/8 - 1
	regular := len(records)%recordSize == 0
	t.copy(filter6Name, core.BlockSize, filter)
	t.array(hosts6Name, int(ipv6), hosts, func(keys []byte) {
		for i := range hosts {
			regular = regular && records[i*recordSize] == byte(ipv6)
			*(*[ipv6]byte)(keys[i*int(ipv6):]) = [ipv6]byte(records[i*recordSize+1:])
		}
	})
	t.array(buckets6Name, 8, buckets, func(pairs []byte) {
		for i := range buckets {
			start := le.Uint64(directory[8*i:]) / uint64(recordSize)
			end := le.Uint64(directory[8*i+8:]) / uint64(recordSize)
			regular = regular && end-start <= maxBucket
			t.FullestBucket = max(t.FullestBucket, int32(end-start))
			le.PutUint64(pairs[8*i:], start|end<<32)
		}
	})
	if !regular && t.err == nil {
		t.err = fmt.Errorf("%w: its table of IPv6 hosts is irregular", file.ErrMalformed)
	}
}

func (t *Tables) copyLists(lists []exact.List) {
	size := 0
	for _, list := range lists {
		t.Lists = append(t.Lists, ListLayout{
			Name:  list.Name,
			Size4: len(list.IPv4), Inverted4: list.Inverted4,
			Size6: len(list.IPv6), Inverted6: list.Inverted6,
		})
		size += len(list.IPv4) + len(list.IPv6)
	}
	t.array(listsName, 8, (size+7)/8, func(memory []byte) {
		for _, list := range lists {
			memory = memory[copy(memory, list.IPv4):]
			memory = memory[copy(memory, list.IPv6):]
		}
	})
}

func (t *Tables) copy(name string, size int, section []byte) {
	t.array(name, size, (len(section)+size-1)/size, func(memory []byte) { copy(memory, section) })
}

// array makes an array of n elements, and lets fill write them. The kernel pads each element
// to a multiple of 8 bytes, so size must be one.
func (t *Tables) array(name string, size, n int, fill func(memory []byte)) {
	if n == 0 || t.err != nil {
		return
	}
	array, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: name, Type: ebpf.Array, KeySize: 4, ValueSize: uint32(size), MaxEntries: uint32(n),
		Flags: unix.BPF_F_MMAPABLE,
	})
	if err != nil {
		t.err = err
		return
	}
	t.arrays[name] = array
	info, err := array.Info()
	if err != nil {
		t.err = err
		return
	}
	t.Arrays[name], _ = info.ID()
	t.err = withMemory(array, fill)
}

// mapArray maps an array until the caller unmaps it. Map.Memory would keep it
// mapped, and so charged to the host, until some later garbage collection.
func mapArray(array *ebpf.Map) ([]byte, error) {
	size := int(array.ValueSize()) * int(array.MaxEntries())
	memory, err := unix.Mmap(array.FD(), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping a table: %w", err)
	}
	return memory, nil
}

// withMemory maps an array for the length of a call.
func withMemory(array *ebpf.Map, use func(memory []byte)) (err error) {
	memory, err := mapArray(array)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Munmap(memory)) }()
	use(memory)
	return nil
}
