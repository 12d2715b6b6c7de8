package firewall_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

// This file spells out the pins of commit 02af88a byte for byte, and shares no code with the
// package. Hosts have such pins until they reboot, so nothing here may follow a later change.

const firstLabel = `{"Name":"cable0","Place":{"Namespace":%d,"Index":%d},` +
	`"Options":{"file":"/old.blf","outbound":true,"dry_run":%t,"drop_private":false,"generic":false},` +
	`"Entries":5,"Loaded":"2026-03-03T10:11:12Z"}`

var native = binary.NativeEndian

// firstBans returns the maps of a ban of 198.51.100.3 for an hour, and of 2001:db8::3 for good.
func firstBans(t *testing.T) (trie, screen *ebpf.Map) {
	var now unix.Timespec
	testenv.Check(t, unix.ClockGettime(unix.CLOCK_BOOTTIME, &now))
	entry := func(addr string, ends uint64) ebpf.MapKV {
		address := netip.MustParseAddr(addr).AsSlice()
		bits := uint32(32 + 8*len(address))
		key := native.AppendUint32(native.AppendUint32(nil, bits), uint32(len(address)))
		key = slices.Concat(key, address, make([]byte, 16-len(address)))
		return ebpf.MapKV{Key: key, Value: native.AppendUint64(native.AppendUint64(nil, ends), uint64(bits))}
	}
	trie = testnet.NewMap(t, &ebpf.MapSpec{
		Name: "bl_bans", Type: ebpf.LPMTrie, KeySize: 24, ValueSize: 16, MaxEntries: 1 << 20,
		Flags: unix.BPF_F_NO_PREALLOC,
		Contents: []ebpf.MapKV{
			entry("198.51.100.3", uint64(now.Nano()+int64(time.Hour))), entry("2001:db8::3", math.MaxUint64),
		},
	})

	// The time of the last sweep, a flag for each family, and 2^20 bits for each.
	bits := make([]byte, 16+2<<17)
	native.PutUint64(bits, uint64(now.Nano()))
	for family, bit := range []int{0xc6336, 0x10db8} {
		native.PutUint32(bits[8+4*family:], 1)
		bits[16+family<<17+bit/8] = 1 << (bit % 8)
	}
	return trie, oneValue(t, "bl_ban_screen", unix.BPF_F_MMAPABLE, bits)
}

func oneValue(t *testing.T, name string, flags uint32, value []byte) *ebpf.Map {
	return testnet.NewMap(t, &ebpf.MapSpec{
		Name: name, Type: ebpf.Array, KeySize: 4, ValueSize: uint32(len(value)), MaxEntries: 1, Flags: flags,
		Contents: []ebpf.MapKV{{Key: uint32(0), Value: value}},
	})
}

// constantProgram stands in for a program of that commit, which had no frags flag.
func constantProgram(t *testing.T, kind ebpf.ProgramType, attach ebpf.AttachType, verdict int32) *ebpf.Program {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: kind, AttachType: attach, License: "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, verdict), asm.Return()},
	})
	testenv.Check(t, err)
	t.Cleanup(func() { program.Close() })
	return program
}

func (s *site) pinFirstLayout(dryRun bool) {
	t := s.t
	var namespace unix.Stat_t
	var device *net.Interface
	s.Must(func() (err error) {
		device, err = net.InterfaceByName(cable)
		return errors.Join(err, unix.Stat("/proc/thread-self/ns/net", &namespace))
	})
	in, out := constantProgram(t, ebpf.XDP, ebpf.AttachXDP, 2), constantProgram(t, ebpf.SchedCLS, ebpf.AttachNone, -1)
	label := fmt.Appendf(nil, firstLabel, namespace.Ino, device.Index, dryRun)
	testenv.Check(t, in.BindMap(oneValue(t, "bl_label", 0, label)))
	allowed := []byte{2, 100, 51, 198, 2, 100, 51, 198} // a range of 198.51.100.2 alone
	testenv.Check(t, in.BindMap(oneValue(t, "bl_allow4", unix.BPF_F_MMAPABLE, allowed)))
	trie, screen := firstBans(t)
	counts := make([][3]uint64, ebpf.MustPossibleCPU())
	counts[0][1] = 1000
	counters := testnet.NewMap(t, &ebpf.MapSpec{
		Name: "bl_counters", Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: 24, MaxEntries: 2,
		Contents: []ebpf.MapKV{{Key: uint32(0), Value: counts}},
	})

	folder := filepath.Join(s.Pins, fmt.Sprintf("if-%d-%d", namespace.Ino, device.Index))
	s.Must(func() error {
		inLink, err := link.AttachXDP(link.XDPOptions{Program: in, Interface: device.Index, Flags: link.XDPDriverMode})
		if err != nil {
			return err
		}
		defer inLink.Close()
		outLink, err := link.AttachTCX(link.TCXOptions{
			Program: out, Interface: device.Index, Attach: ebpf.AttachTCXEgress,
		})
		if err != nil {
			return err
		}
		defer outLink.Close()
		return errors.Join(
			os.MkdirAll(folder, 0o700),
			trie.Pin(s.Pins+"/bans"), screen.Pin(s.Pins+"/ban_screen"),
			inLink.Pin(folder+"/in"), outLink.Pin(folder+"/out"), counters.Pin(folder+"/counters"),
		)
	})
}

func TestPinsOfTheFirstLayoutAreTakenOver(t *testing.T) {
	s := newSite(t)
	s.pinFirstLayout(false)

	// Before the next load, status and bans work, and what needs the list itself is refused.
	if got := s.status(); got.Interfaces[0].File != "/old.blf" || len(got.Bans) != 2 {
		t.Errorf("%+v", got)
	}
	expectError(t, s.ban("198.51.100.2/32", 0), blocklist.ErrAllowed)
	s.banAll(foes, time.Minute, "ssh")
	expectError(t, s.tryLoad(others, firewall.Options{DryRun: true}), firewall.ErrOldLoad)
	expectError(t, s.Do(func() error { _, err := s.wall.Why(addrs(foes)...); return err }), firewall.ErrOldLoad)

	s.Must(func() error { return s.wall.Update(setOf(t, others, ""), nil, cable) })
	s.Must(func() error { return s.wall.UnbanAll("ssh") })
	s.expect(foes+" "+others, false, false)
	s.expect(friends, true, true)
	got := s.status()
	if len(got.Bans) != 2 || got.Bans[0].Left.Round(time.Hour) != time.Hour || got.Bans[1].Left != 0 ||
		got.Interfaces[0].In.Dropped != 1004 {
		t.Errorf("%+v", got)
	}
	s.Must(func() error { return errors.Join(s.wall.UnbanAll(""), s.wall.Unload(cable)) })
	s.expectNoPins()
}

// A dry run of that commit applies no bans, and whoever bans must hear of that.
func TestABanUnderADryRunOfTheFirstLayout(t *testing.T) {
	s := newSite(t)
	s.pinFirstLayout(true)
	expectError(t, s.ban("198.51.100.4/32", 0), firewall.ErrNotLoaded)
	s.load("", firewall.Options{DryRun: true})
	s.expect("198.51.100.4", false, true)
}
