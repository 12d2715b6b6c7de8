package testnet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact/bpf"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// NeedBPF skips a test unless it may make BPF maps.
func NeedBPF(t testing.TB) {
	t.Helper()
	m, err := ebpf.NewMap(&ebpf.MapSpec{
		Type: ebpf.LPMTrie, KeySize: 8, ValueSize: 8, MaxEntries: 1, Flags: unix.BPF_F_NO_PREALLOC,
	})
	if err != nil || unix.Geteuid() != 0 {
		testenv.Missing(t, "root, on a kernel with BPF")
	}
	m.Close()
}

// NewMap returns a map that lasts as long as the test.
func NewMap(t testing.TB, spec *ebpf.MapSpec) *ebpf.Map {
	t.Helper()
	NeedBPF(t)
	m, err := ebpf.NewMap(spec)
	testenv.Check(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

// Configure returns the maps for a program, with set in force and no bans.
func Configure(t testing.TB, set *blocklist.Set) bpf.Config {
	t.Helper()
	bans, err := bpf.OpenBans(func(spec *ebpf.MapSpec) (*ebpf.Map, error) { return NewMap(t, spec), nil })
	testenv.Check(t, err)
	tables, err := bpf.NewTables(set)
	testenv.Check(t, err)
	t.Cleanup(func() { tables.Close() })
	return bpf.Config{
		InForce: bpf.Policy{Tables: tables}, Bans: bans, Frags: true,
		Counters: NewMap(t, bpf.CountersSpec()), Recent: NewMap(t, bpf.RecentSpec()),
		Scratch: NewMap(t, bpf.ScratchSpec()),
	}
}

// Host stands in for a machine. It is a thread with its own network and mount namespaces,
// which the sockets and programs that it starts inherit. The namespaces have no names, so
// nothing outlives the process.
type Host struct {
	Pins string // a folder on a BPF file system that only this host sees

	t      testing.TB
	thread int         // The thread's ID, by which `ip` finds its namespace. NewHost sets it once.
	work   chan func() // The thread runs these functions, one at a time.
}

// NewHost returns a host with no interface up.
func NewHost(t testing.TB) *Host {
	t.Helper()
	NeedBPF(t)
	mount := t.TempDir()
	h := &Host{Pins: mount + "/bloomline", t: t, work: make(chan func())}
	t.Cleanup(func() { close(h.work) })
	go func() {
		// The thread is never unlocked, so it and its namespaces end with the goroutine.
		runtime.LockOSThread()
		for f := range h.work {
			f()
		}
	}()
	err := h.Do(func() error {
		h.thread = unix.Gettid()
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS); err != nil {
			return err
		}
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return err
		}
		return unix.Mount("bpf", mount, "bpf", 0, "")
	})
	if err != nil {
		testenv.Missing(t, "the right to make namespaces and mount a BPF file system")
	}
	t.Cleanup(func() { h.Must(func() error { return unix.Unmount(mount, unix.MNT_DETACH) }) })
	return h
}

// Do runs f inside the host.
func (h *Host) Do(f func() error) error {
	done := make(chan error)
	h.work <- func() { done <- f() }
	return <-done
}

// Must runs f inside the host, and ends the test on an error.
func (h *Host) Must(f func() error) {
	h.t.Helper()
	testenv.Check(h.t, h.Do(f))
}

// Run runs a command line inside the host, and returns its output.
func (h *Host) Run(line, stdin string) string {
	h.t.Helper()
	args := strings.Fields(line)
	command := exec.Command(testenv.Tool(h.t, args[0]), args[1:]...)
	command.Stdin = strings.NewReader(stdin)
	var out []byte
	h.Must(func() (err error) {
		out, err = command.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w: %.1000s", line, err, out)
		}
		return nil
	})
	return string(out)
}

// Join connects two hosts with a virtual cable, a veth pair. Both ends get that name, and each gets its addresses.
func Join(name string, a, b *Host, addrsA, addrsB []netip.Addr) {
	a.t.Helper()
	a.Run(fmt.Sprintf("ip link add %s type veth peer name %[1]s netns %d", name, b.thread), "")
	for h, addrs := range map[*Host][]netip.Addr{a: addrsA, b: addrsB} {
		script := "link set " + name + " up\n"
		for _, addr := range addrs {
			if addr.Is4() {
				script += fmt.Sprintf("address add %s/24 dev %s\n", addr, name)
			} else {
				script += fmt.Sprintf("address add %s/64 dev %s nodad\n", addr, name)
			}
		}
		h.Run("ip -batch -", script)
	}
	for _, h := range []*Host{a, b} {
		isUp := func() bool { return strings.Contains(h.Run("ip link show "+name, ""), "state UP") }
		testenv.Eventually(a.t, "the cable", isUp)
	}
}

// Give moves an interface to another host.
func (h *Host) Give(name string, to *Host) {
	h.t.Helper()
	h.Run(fmt.Sprintf("ip link set %s netns %d", name, to.thread), "")
}

// Listen returns a socket that can hold thousands of packets.
func (h *Host) Listen(addr netip.Addr) (conn *net.UDPConn) {
	h.t.Helper()
	h.Must(func() (err error) {
		conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr, 0)))
		return err
	})
	h.t.Cleanup(func() { conn.Close() })
	raw, err := conn.SyscallConn()
	testenv.Check(h.t, err)
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 16<<20)
	})
	testenv.Check(h.t, errors.Join(err, controlErr))
	return conn
}
