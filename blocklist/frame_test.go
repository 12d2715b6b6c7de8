package blocklist_test

import (
	"fmt"
	"log"
	"net"
	"slices"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/mmap"
)

func TestCheckFrame(t *testing.T) {
	set := setOf(t, "198.51.100.7 2001:db8::7", "")
	ends := func(header, from, to string) []byte {
		return slices.Concat([]byte(header), ip(from).AsSlice(), ip(to).AsSlice())
	}
	const macs, ipv4, ipv6 = "ddddddssssss", "\x45version....", "\x60version"
	for _, c := range []struct {
		link   string
		packet []byte
		want   blocklist.Verdict
	}{
		{"\x08\x00", ends(ipv4, "198.51.100.7", "192.0.2.1"), blocklist.Verdict{Source: true}},
		{"\x81\x00..\x08\x00", ends(ipv4, "192.0.2.1", "198.51.100.7"), blocklist.Verdict{Destination: true}},
		{"\x86\xdd", ends(ipv6, "2001:db8::7", "::ffff:198.51.100.7"),
			blocklist.Verdict{Source: true, Destination: true}},
		{"\x86\xdd", ends(ipv6, "2001:db8::8", "2001:db8::9"), blocklist.Verdict{}},
		{"\x08\x06", ends("\x00\x01\x08\x00\x00\x04\x00\x01", "198.51.100.7", "198.51.100.7"), blocklist.Verdict{}},
	} {
		frame := append([]byte(macs+c.link), c.packet...)
		if got, bare := set.CheckFrame(frame), set.CheckPacket(c.packet); got != c.want || bare != c.want {
			t.Errorf("%q: %+v as a frame and %+v bare, want %+v", frame, got, bare, c.want)
		}
		if got := set.CheckFrame(frame[:len(frame)-1]); got != (blocklist.Verdict{Source: c.want.Source}) {
			t.Errorf("%q, cut short: %+v", frame, got)
		}
		if allocs := testing.AllocsPerRun(10, func() { set.CheckFrame(frame) }); allocs != 0 {
			t.Errorf("%q: %v allocations", frame, allocs)
		}
	}
}

func ExampleSet_CheckFrame() {
	set, err := blocklist.Open("testdata/v1.blf")
	if err != nil {
		log.Fatal(err)
	}
	frame := []byte{
		2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x08, 0x00, // Ethernet
		0x45, 0, 0, 20, 0, 0, 0, 0, 64, 17, 0, 0, // IPv4
		198, 51, 100, 8, // from
		203, 0, 113, 200, // to
	}
	fmt.Printf("%+v\n", set.CheckFrame(frame))
	// Output: {Source:true Destination:false}
}

// guarded is a listener that hangs up on listed peers.
type guarded struct {
	net.Listener
	current func() *blocklist.Set
}

func (l guarded) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.current().ContainsAddr(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()) {
			return conn, err
		}
		conn.Close()
	}
}

// A net.Listener that refuses listed peers, and follows the file as it is
// replaced. It suits http.Serve.
func Example_listener() {
	list, err := mmap.Follow("testdata/v1.blf", blocklist.Open)
	if err != nil {
		log.Fatal(err)
	}
	defer list.Close()
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	listener := guarded{inner, list.Current}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, "welcome")
			conn.Close()
		}
	}()

	visit := func() {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			log.Fatal(err)
		}
		defer conn.Close()
		greeting := "refused"
		_, _ = fmt.Fscan(conn, &greeting)
		fmt.Println(greeting)
	}
	visit()
	if err := list.Current().Ban(inner.Addr().(*net.TCPAddr).AddrPort().Addr()); err != nil {
		log.Fatal(err)
	}
	visit()
	// Output:
	// welcome
	// refused
}
