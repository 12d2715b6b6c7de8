//go:build long && linux

package blocklist_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// compiled pipes count lines into `bloomline compile`, limits its peak memory,
// and opens the file that it wrote.
func compiled(t *testing.T, count uint32, line func([]byte, uint32) []byte, memory int64,
	args ...string) (_ *blocklist.Set, fileSize int64) {
	path := filepath.Join(t.TempDir(), "set.blf")
	cmd := exec.Command(testenv.Command(t), append([]string{"compile", "-o", path, "-"}, args...)...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	testenv.Check(t, err)
	testenv.Start(t, cmd)
	var text []byte
	for i := range count {
		if text = append(line(text, i), '\n'); len(text) > 1<<15 || i == count-1 {
			_, err := stdin.Write(text)
			testenv.Check(t, err)
			text = text[:0]
		}
	}
	testenv.Check(t, errors.Join(stdin.Close(), cmd.Wait()))

	stat, err := os.Stat(path)
	testenv.Check(t, err)
	usage := cmd.ProcessState
	peak := int64(uint64(usage.SysUsage().(*syscall.Rusage).Maxrss) << 10) // the field has 32 bits on some CPUs
	t.Logf("a file of %d MB, from %d MB of memory and %s of CPU", stat.Size()/1e6, peak/1e6,
		usage.UserTime()+usage.SystemTime())
	if peak > memory {
		t.Errorf("that is over %d MB of memory", memory/1e6)
	}
	return opened(t, path), stat.Size()
}

func listFile(t *testing.T, name string, addrs ...netip.Addr) string {
	var text []byte
	for _, addr := range addrs {
		text = append(addr.AppendTo(text), '\n')
	}
	path := filepath.Join(t.TempDir(), name)
	testenv.Check(t, os.WriteFile(path, text, 0o666))
	return path
}

// scatter is a bijection, so scatter(i) is listed exactly when i was added.
func scatter(i uint32) netip.Addr {
	i = (i ^ i>>16) * 0x9e3779b1
	i = (i ^ i>>15) * 0x85ebca6b
	return netip.AddrFrom4([4]byte{byte(i >> 24), byte(i >> 16), byte(i >> 8), byte(i)})
}

func TestLongBillionAddresses(t *testing.T) {
	const count = 1_000_000_000
	set, size := compiled(t, count, func(text []byte, i uint32) []byte { return scatter(i).AppendTo(text) }, 3e9,
		listFile(t, "few", scatter(1), scatter(count)), "--allow", listFile(t, "allowed", scatter(0)))
	if n := set.Info().IPv4Addresses; n != count || size >= 600e6 {
		t.Errorf("%d addresses in %d bytes", n, size)
	}
	for i, want := range map[uint32][]string{0: nil, 1: {"stdin", "few"}, 2: {"stdin"}, count: {"few"},
		count + 1: nil} {
		if got := set.AddrLists(scatter(i)); !slices.Equal(got, want) {
			t.Errorf("address %d is on %v; want %v", i, got, want)
		}
	}
	// With the count right, finding every member proves that nothing else is one.
	addrs, found := make([]netip.Addr, 1000), make([]bool, 1000)
	for first := uint32(1); first <= count; first += 1000 {
		for i := range addrs {
			addrs[i] = scatter(first + uint32(i))
		}
		if n := set.ContainsAddrs(addrs, found); n != len(addrs) {
			t.Fatalf("%d of 1000 are listed from address %d on", n, first)
		}
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 10_000_000 {
		if i := r.Uint32(); set.ContainsAddr(scatter(i)) != (0 < i && i <= count) {
			t.Fatalf("address %d has the wrong verdict", i)
		}
	}
}

func TestLongTenMillionMailboxes(t *testing.T) {
	const count = 10_000_000
	mailbox := func(text []byte, i uint32) []byte {
		return fmt.Appendf(text, "first.last%d@mail%d.example", i, i%50_000)
	}
	set, _ := compiled(t, count, mailbox, 2e9)
	if n := set.Info().Mailboxes; n != count {
		t.Errorf("%d mailboxes", n)
	}
	var name []byte
	for i := range uint32(2 * count) {
		if name = mailbox(name[:0], i); set.ContainsText(name) != (i < count) {
			t.Fatalf("%s has the wrong verdict", name)
		}
	}
}
