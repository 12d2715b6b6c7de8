package core

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

const testSeed = 0xfedcba9876543210

// hashesAs checks that keys hash, alone and in batches, as these bytes do.
func hashesAs[K Key](t *testing.T, want []byte, keys []K, opts ...Option) {
	t.Helper()
	f, err := New[K](100, 0.01, append(opts, WithSeed(testSeed)))
	testenv.Check(t, err)
	hash := xxh3.HashSeed(want, testSeed)
	for i, staged := range f.Stage(new(Window), keys, f.Table) {
		if staged != hash || f.Hash(keys[i]) != hash {
			t.Errorf("%T %v does not hash as %q", keys[i], keys[i], want)
		}
	}
	f.Table.Add(hash)
	if f.ContainsBatch(keys, make([]bool, len(keys))) != len(keys) || !f.Contains(keys[0]) {
		t.Errorf("%T %v is not found by its hash", keys, keys)
	}
}

func TestKeysHashAsTheFormatSays(t *testing.T) {
	type (
		name  string
		raw   []byte
		id    int64
		small int32
		uuid  [16]byte
	)
	word := func(v int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(v)) }
	hashesAs(t, []byte("Key"), []string{"Key"})
	hashesAs(t, []byte("Key"), []name{"Key"})
	hashesAs(t, []byte("Key"), []raw{raw("Key")})
	digest := []byte("0123456789ABCDEFghijklmnopqrstuv")
	hashesAs(t, digest[:16], []uuid{uuid(digest)})
	hashesAs(t, digest[:20], [][20]byte{[20]byte(digest)})
	hashesAs(t, digest, [][32]byte{[32]byte(digest)})
	hashesAs(t, bytes.ToLower(digest[:16]), []uuid{uuid(digest)}, IgnoreCase())
	hashesAs(t, nil, [][]byte{nil, {}})
	hashesAs(t, word(-5), []int{-5})
	hashesAs(t, word(-5), []small{-5})
	hashesAs(t, word(-5), []id{-5})
	hashesAs(t, word(-5), []uint64{1<<64 - 5})
	hashesAs(t, word(1<<32-5), []uint32{1<<32 - 5})
	hashesAs(t, word(1<<32-5), []uint{1<<32 - 5})
	addr := netip.MustParseAddr
	sameIPv4 := []netip.Addr{addr("192.0.2.1"), addr("::ffff:192.0.2.1"), addr("::ffff:192.0.2.1%eth0")}
	hashesAs(t, []byte{192, 0, 2, 1}, sameIPv4)
	hashesAs(t, addr("fe80::1").AsSlice(), []netip.Addr{addr("fe80::1"), addr("fe80::1%eth0")})
	const folded = "@az[bücher σσ \xff\xc3"
	hashesAs(t, []byte(folded), []string{"@AZ[BÜCHER Σς \xff\xc3", folded}, IgnoreCase())
	for _, n := range []int{85, 86, 5000} {
		hashesAs(t, []byte(strings.Repeat("ⱥ", n)), []string{strings.Repeat("Ⱥ", n)}, IgnoreCase())
	}
}

func TestLettersFoldAsInUnicode15(t *testing.T) {
	changed := 0
	for r := rune(0x80); r < 0x20000; r++ {
		got, want := foldLetter(r), unicode.ToLower(unicode.ToUpper(r))
		if got != r {
			changed++
		}
		// Later versions add pairs, and keep those that there are.
		if got != want && (got != r || unicode.Version == "15.0.0") {
			t.Errorf("%U folds to %U, want %U", r, got, want)
		}
	}
	if changed != 1430 {
		t.Errorf("%d letters fold to others", changed)
	}
}

func TestFoldingByWordsIsFoldingByLetters(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(5, 6)), []rune("@AZ[`az{\x00\x7f09MmÜΣ")
	for range 2000 {
		key := make([]rune, random.IntN(40))
		for i := range key {
			key[i] = letters[random.IntN(len(letters)-len(key)%2*2)]
		}
		if got := string(appendFolded(nil, string(key))); got != strings.ToLower(string(key)) {
			t.Fatalf("%q folds to %q", string(key), got)
		}
	}
}
