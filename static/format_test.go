package static_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

var le = binary.LittleEndian

// naive reads files as docs/format.md says to, with none of the library's code.
type naive struct {
	kind, k  byte
	seed     uint64
	sections [][]uint64
}

func readNaively(t *testing.T, data []byte) naive {
	t.Helper()
	f, n := naive{kind: data[10], k: data[13], seed: le.Uint64(data[16:])}, int(le.Uint16(data[14:]))
	padded := func(size int) int { return (size + 63) / 64 * 64 }
	at := padded(64 + 8*n)
	for i := range n {
		section := make([]uint64, le.Uint64(data[64+8*i:])/8)
		for j := range section {
			section[j] = le.Uint64(data[at+8*j:])
		}
		f.sections, at = append(f.sections, section), at+padded(8*len(section))
	}
	var sums []byte
	for piece := range slices.Chunk(data[:at], 2<<20) {
		sums = le.AppendUint64(sums, xxh3.Hash(piece))
	}
	if string(data[:10]) != "\x89BLOOM\r\n\x01\x00" || le.Uint64(data[48:]) != xxh3.Hash(data[64:64+8*n]) ||
		le.Uint64(data[56:]) != xxh3.Hash(data[:56]) || !bytes.Equal(data[at:], le.AppendUint64(nil, xxh3.Hash(sums))) {
		t.Fatal("the container is not as the page says")
	}
	return f
}

func intBytes(key int) []byte { return le.AppendUint64(nil, uint64(key)) }

func (f naive) contains(key []byte) bool {
	if f.kind == 1 {
		return f.inFilter(xxh3.HashSeed(key, f.seed))
	}
	return f.inStatic(xxh3.HashSeed(key, f.seed))
}

func (f naive) inFilter(h uint64) bool {
	for range f.k {
		block, _ := bits.Mul64(h, uint64(len(f.sections[0])/8))
		for j, word := range f.sections[0][8*block:][:8] {
			if word>>(h*0x9e3779b97f4a7c15>>(8*j)&63)&1 == 0 {
				return false
			}
		}
		h ^= h >> 32
		h *= 0xd6e8feb86659fd93
		h ^= h >> 32
	}
	return true
}

func derive(h uint64) (rank, row, fingerprint, next uint64) {
	y := h * 0xd6e8feb86659fd93
	return min(h&255, 254), h * 0x9e3779b97f4a7c15 >> 1, bits.ReverseBytes64(y), (y ^ y>>32) + 1
}

func (f naive) threshold(b uint64) (threshold uint64) {
	for j, word := range f.sections[1][8*b:][:8] {
		threshold |= word >> 63 << j
	}
	return threshold
}

func (f naive) inStatic(h uint64) bool {
	extra := func(b uint64) uint64 { return (b*f.sections[0][0] + 255) >> 8 }
	first := uint64(0)
	for _, n := range f.sections[0][1:] {
		b, _ := bits.Mul64(h, n)
		b += first
		rank, row, fingerprint, next := derive(h)
		if rank >= f.threshold(b) {
			for j, word := range slices.Concat(f.sections[1][8*b:][:8], f.sections[2][extra(b):extra(b+1)]) {
				if uint64(bits.OnesCount64(word&row)&1) != fingerprint>>j&1 {
					return false
				}
			}
			return true
		}
		h, first = next, first+n
	}
	return false
}

func formatPage(t *testing.T) string {
	page, err := os.ReadFile("../docs/format.md")
	testenv.Check(t, err)
	return strings.Join(strings.Fields(string(page)), " ")
}

func expectOnPage(t *testing.T, format string, args ...any) {
	t.Helper()
	if text := fmt.Sprintf(format, args...); !strings.Contains(formatPage(t), text) {
		t.Errorf("the page lacks %q", text)
	}
}

func hashOf[K core.Key](t *testing.T, kind file.KeyKind, ignoreCase bool, key K) uint64 {
	hasher, err := core.NewHasher[K](file.Hashing{Keys: kind, IgnoreCase: ignoreCase, Seed: 1})
	testenv.Check(t, err)
	return hasher.Hash(key)
}

func TestThePagesHashes(t *testing.T) {
	ip := func(text string) uint64 { return hashOf(t, file.IP, false, netip.MustParseAddr(text)) }
	for _, c := range []struct {
		key   string
		bytes []byte
		ours  uint64
	}{
		{"ada@example.com", []byte("ada@example.com"), hashOf(t, file.Text, false, "ada@example.com")},
		{"ÄRGER", []byte("ärger"), hashOf(t, file.Text, true, "ÄRGER")},
		{"1", intBytes(1), hashOf(t, file.Int, false, 1)},
		{"-2", intBytes(-2), hashOf(t, file.Int, false, int32(-2))},
		{"::ffff:192.0.2.1", []byte{192, 0, 2, 1}, ip("::ffff:192.0.2.1")},
		{"2001:db8::1", []byte{0x20, 1, 0xd, 0xb8, 15: 1}, ip("2001:db8::1")},
	} {
		expectOnPage(t, "| `%s` | `%016x` |", c.key, c.ours)
		expectOnPage(t, "| `%s` | `%016x` |", c.key, xxh3.HashSeed(c.bytes, 1))
	}
	for _, key := range []int{1, 7} {
		h := xxh3.HashSeed(intBytes(key), 1)
		rank, row, fingerprint, next := derive(h)
		expectOnPage(t, "| `%d` | `%016x` | %d | `%016x` | `%016x` | `%016x` |", key, h, rank, row, fingerprint, next)
	}
}

func TestThePagesFiles(t *testing.T) {
	plain, err := blocked.New[int](30, 1e-6, blocked.WithSeed(1))
	testenv.Check(t, err)
	plain.AddBatch(keys(integer, 1, 30))
	dumps := regexp.MustCompile("``` (89424c[0-9a-f ]+)```").FindAllStringSubmatch(formatPage(t), -1)
	for i, c := range []struct {
		ours   []byte
		upTo   int
		passes []int
		words  string
	}{
		{testenv.Bytes(t, plain), 4_000_000, append(keys(integer, 1, 30), 3_352_924, 3_763_637),
			"31 to 4,000,000, only 3,352,924 and 3,763,637 pass"},
		{testenv.Bytes(t, build(t, keys(integer, 1, 69), 0.0015, 1)), 600,
			append(keys(integer, 1, 69), 416, 417, 455, 460, 591),
			"70 to 600, only 416, 417, 455, 460 and 591 pass"},
	} {
		expectOnPage(t, "%s", c.words)
		data, err := hex.DecodeString(strings.ReplaceAll(dumps[i][1], " ", ""))
		if err != nil || !bytes.Equal(data, c.ours) {
			t.Errorf("file %d is not the library's: %v", i, err)
		}
		f := readNaively(t, data)
		if f.kind == 5 {
			expectOnPage(t, "`width` is %d,", f.sections[0][0])
			expectOnPage(t, "threshold is %d.", f.threshold(0))
		}
		if testing.Short() {
			c.upTo = 600
		}
		for key := 1; key <= c.upTo; key++ {
			if _, want := slices.BinarySearch(c.passes, key); f.contains(intBytes(key)) != want {
				t.Errorf("file %d: %d is not %v", i, key, want)
			}
		}
	}
}

func TestAReaderFromThePageAgrees(t *testing.T) {
	for _, rate := range []float64{0.01, 0.003, 0.001, 1e-7} {
		ours := build(t, keys(url, 0, 3000), rate, 5)
		f := readNaively(t, testenv.Bytes(t, ours))
		for _, key := range keys(url, 0, 10_000) {
			if f.contains([]byte(key)) != ours.Contains(key) {
				t.Fatalf("rate %g: the readers differ on %s", rate, key)
			}
		}
	}
	golden, err := os.ReadFile("testdata/static-v1.blf")
	testenv.Check(t, err)
	f := readNaively(t, golden)
	for i := range 5000 {
		if !f.contains([]byte("user" + strconv.Itoa(i) + "@example.com")) {
			t.Fatalf("key %d is not in the golden file", i)
		}
	}
}
