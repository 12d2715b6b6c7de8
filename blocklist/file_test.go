package blocklist_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

const (
	sampleSections = 23

	sampleListed = "198.51.100.0 198.51.100.255 203.0.113.9 192.0.2.1 2001:db8::1 2001:db8:3::1 2001:db8:9:ffff:: " +
		"www.spam.example joe@mail.example bücher.example"
	sampleUnlisted = "198.51.100.7 198.51.101.0 0.0.0.0 :: 2001:db8::2 2001:db8:2:: 2001:db8:3::7 " +
		"good.spam.example ann@mail.example"
)

// sample puts something in every section.
func sample(t testing.TB) *blocklist.Set {
	b := blocklist.NewBuilder()
	fill(t, b.List("networks"), "198.51.100.0/24 2001:db8:1::/48 2001:db8:3::/48 2001:db8:5::/48 2001:db8:7::/48 "+
		"2001:db8:9::/48 spam.example")
	fill(t, b.List("hosts"), "198.51.100.255 203.0.113.9 2001:db8::1 www.spam.example joe@mail.example bücher.example")
	fill(t, b.Allowlist(), "198.51.100.7 2001:db8:3::7 good.spam.example")
	set := built(t, b)
	testenv.Check(t, set.Ban(ip("192.0.2.1")))
	return set
}

func TestTheGoldenFileOpens(t *testing.T) {
	const path = "testdata/v1.blf"
	read, err := blocklist.Read(bytes.NewReader(testenv.Golden(t, path, sample(t))))
	testenv.Check(t, err)
	for _, set := range []*blocklist.Set{read, opened(t, path), opened(t, path, alwaysMap)} {
		expect(t, set, true, sampleListed)
		expect(t, set, false, sampleUnlisted)
		got := fmt.Sprint(set.AddrLists(ip("198.51.100.255")), set.AddrLists(ip("2001:db8::1")),
			set.NameLists("www.spam.example"), set.Info().Coverage)
		if want := "[networks hosts] [hosts] [networks hosts] {13 256 6044629098073145873530880 3 1}"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	var filter bytes.Buffer
	_, err := file.Write(&filter, file.Header{Kind: file.Filter}, [][]byte{make([]byte, 64)})
	testenv.Check(t, err)
	good, path := testenv.Bytes(t, sample(t)), saved(t, sample(t))
	flipped := slices.Clone(good)
	flipped[len(good)/2] ^= 1
	for want, content := range map[error][]byte{
		mmap.ErrKind: filter.Bytes(), mmap.ErrChecksum: flipped, mmap.ErrTruncated: good[:len(good)/2],
		mmap.ErrMalformed: append(flipped[:len(good)-8:len(good)-8], "LIVELIVE"...),
	} {
		testenv.Check(t, os.WriteFile(path, content, 0o666))
		if _, err := blocklist.Open(path); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

// readEdited reads a file whose sections were changed under a right checksum.
func readEdited(t *testing.T, good []byte, edit func([][]byte) [][]byte) (*blocklist.Set, error) {
	f, err := file.Read(bytes.NewReader(good))
	testenv.Check(t, err)
	var edited bytes.Buffer
	_, err = file.Write(&edited, f.Header, edit(f.Sections))
	testenv.Check(t, err)
	return blocklist.Read(&edited)
}

func TestLyingSummariesAreRefused(t *testing.T) {
	good := testenv.Bytes(t, sample(t))
	for _, c := range []struct{ old, new, want string }{
		{`"ipv6_addresses":`, `"ipv6_addresses":` + strings.Repeat("9", 100_000), "too long"},
		{`"lists":[`, `"lists":[` + strings.Repeat("{},", 70_000), "too long"},
		{`"lists":[`, `"lists":[{"ipv6_addresses":0},`, "number of lists"},
		{`"lists":[`, `"lists":[{},`, "impossible number"},
		{`"ipv6_addresses":`, `"ipv6_addresses":-`, "impossible number"},
		{`"total"`, `total`, "invalid character"},
	} {
		_, err := readEdited(t, good, func(sections [][]byte) [][]byte {
			sections[0] = bytes.Replace(sections[0], []byte(c.old), []byte(c.new), 1)
			return sections
		})
		if !errors.Is(err, mmap.ErrMalformed) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: %.200v; want %q", c.new, err, c.want)
		}
	}
}

func TestMissingSectionsAreRefused(t *testing.T) {
	good := testenv.Bytes(t, sample(t))
	for n := 1; n < sampleSections; n++ {
		_, err := readEdited(t, good, func(all [][]byte) [][]byte { return all[:n] })
		if !errors.Is(err, mmap.ErrMalformed) {
			t.Errorf("%d sections: %v", n, err)
		}
	}
}

// checkEdited changes one section. No call may panic, and a wrong filter,
// screen or index may lose entries but not invent them.
func checkEdited(t *testing.T, good []byte, section uint8, edit func([]byte) []byte) {
	i := int(section) % sampleSections
	set, err := readEdited(t, good, func(sections [][]byte) [][]byte {
		sections[i] = edit(sections[i])
		return sections
	})
	if err != nil {
		if !errors.Is(err, mmap.ErrMalformed) {
			t.Fatalf("section %d: %v", i, err)
		}
		return
	}
	set.Info()
	testenv.Bytes(t, set)
	for text := range strings.FieldsSeq(sampleListed + " " + sampleUnlisted) {
		verdicts(set, text)
	}
	if onlyIndexes := []int{3, 4, 5, 8, 9, 11, 12}; slices.Contains(onlyIndexes, i) {
		expect(t, set, false, sampleUnlisted)
	}
}

func TestMalformedTables(t *testing.T) {
	r, good := rand.New(rand.NewPCG(1, 1)), testenv.Bytes(t, sample(t))
	for round := range sampleSections * 40 {
		checkEdited(t, good, uint8(round%sampleSections), func(b []byte) []byte {
			if r.IntN(3) == 0 {
				return b[:len(b)>>r.IntN(4)*r.IntN(5)/4]
			}
			for range min(len(b), 1<<r.IntN(14)) {
				b[r.IntN(len(b))] = []byte{0, 1, 3, 0xff, byte(r.Uint32())}[r.IntN(5)]
			}
			return b
		})
	}
}

func FuzzTables(f *testing.F) {
	good := testenv.Bytes(f, sample(f))
	for section := range uint8(sampleSections) {
		f.Add(section, uint16(0), bytes.Repeat([]byte{0xff}, 64), section%2 == 0)
	}
	f.Fuzz(func(t *testing.T, section uint8, offset uint16, data []byte, whole bool) {
		checkEdited(t, good, section, func(b []byte) []byte {
			if whole {
				return data
			}
			copy(b[int(offset)%(len(b)+1):], data)
			return b
		})
	})
}

func TestAFileWrittenOverInPlace(t *testing.T) {
	other := testenv.Bytes(t, setOf(t, "0.0.0.0/0 ::/0 example", ""))
	for name, content := range map[string][]byte{"emptied": nil, "another list": other,
		"all ones": bytes.Repeat([]byte{0xff}, 1<<16)} {
		t.Run(name, func(t *testing.T) {
			testenv.CatchesBusErrors(t)
			path := saved(t, sample(t))
			mapped := opened(t, path, alwaysMap)
			copied, err := blocklist.Open(path, alwaysMap) // as Follow asks of a large file
			testenv.Check(t, err)
			defer copied.Close()
			testenv.Check(t, os.WriteFile(path, content, 0o666))
			expect(t, copied, true, sampleListed)
			expect(t, copied, false, sampleUnlisted)
			expect(t, mapped, true, sampleListed)
			if mem.CanMap {
				if lists := mapped.AddrLists(ip("192.0.2.200")); !slices.Equal(lists, []string{blocklist.Unknown}) {
					t.Errorf("it names the lists %q", lists)
				}
				if _, err := mapped.WriteTo(new(bytes.Buffer)); err == nil ||
					!errors.Is(mapped.Intact(), mmap.ErrOverwritten) {
					t.Errorf("WriteTo: %v; Intact: %v", err, mapped.Intact())
				}
			}
		})
	}
}

func TestFollowingUnderLookups(t *testing.T) {
	path := saved(t, setOf(t, "198.51.100.7 2001:db8::7 spam.example", ""))
	follower, err := mmap.Follow(path, blocklist.Open, mmap.PollEvery(time.Millisecond))
	testenv.Check(t, err)
	defer follower.Close()
	var done atomic.Bool
	var wg sync.WaitGroup
	defer func() { done.Store(true); wg.Wait() }()
	wg.Go(func() {
		for !done.Load() && !t.Failed() {
			expect(t, follower.Current(), true, "198.51.100.7 2001:db8::7 spam.example")
			expect(t, follower.Current(), false, "198.51.100.8 2001:db8::8 good.example")
		}
	})
	for i := range 5 {
		news := fmt.Sprint("203.0.113.", i)
		testenv.Check(t, mmap.Save(path, setOf(t, "198.51.100.7 2001:db8::7 spam.example "+news, "")))
		testenv.Eventually(t, news, func() bool { return follower.Current().ContainsAddr(ip(news)) })
	}
}

func TestCloseUnderLookups(t *testing.T) {
	path := saved(t, sample(t))
	for round := range 30 {
		set := opened(t, path, func(o *file.Options) { o.CopyUpTo = uint64(round%2) << 20 })
		var wg sync.WaitGroup
		started := make(chan struct{})
		wg.Go(func() {
			close(started)
			for set.Intact() == nil {
				expect(t, set, false, sampleUnlisted)
			}
		})
		<-started
		testenv.Check(t, set.Close())
		wg.Wait()
		expect(t, set, false, sampleListed+" "+sampleUnlisted)
		_, writeErr := set.WriteTo(new(bytes.Buffer))
		for _, err := range []error{writeErr, set.Intact(), set.Ban(netip.IPv6Loopback())} {
			if !errors.Is(err, mmap.ErrClosed) {
				t.Errorf("after Close: %v", err)
			}
		}
	}
}
