package cli

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
	"github.com/bloomline/bloomline/rolling"
)

// digestLines has a line for each number from first up to end. In format, the
// arguments 1, 2 and 3 are the number's MD5, SHA-1 and SHA-256, and 4 is the number.
func digestLines(format string, first, end int) string {
	var lines strings.Builder
	for i := first; i < end; i++ {
		text := fmt.Append(nil, i)
		fmt.Fprintf(&lines, format+"\n", md5.Sum(text), sha1.Sum(text), sha256.Sum256(text), i)
	}
	return lines.String()
}

const asMD5, asSHA1, asSHA256 = "%[1]x", "%[2]x", "%[3]x"

// hexBuilds has the flags for each way in which build makes a filter.
var hexBuilds = [][]string{
	{}, {"-n", "2000"}, {"--grow", "-n", "50"}, {"--counting"}, {"--static"}, {"-n", "4e6", "--max-memory", "64MB"},
}

func buildHex(path string, flags ...string) []string {
	return append([]string{"build", "-o", path, "--keys", "hex", "-p", "1e-9"}, flags...)
}

func openText(t *testing.T, path string) *mmap.Reader[string] {
	r, err := mmap.Open[string](path)
	testenv.Check(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func expectFound(t *testing.T, r *mmap.Reader[string], keys []string, want bool) {
	t.Helper()
	found := make([]bool, len(keys))
	hits := r.ContainsBatch(keys, found)
	for i, key := range keys {
		if found[i] != want || r.Contains(key) != want || (hits == len(keys)) != want {
			t.Fatalf("%q: %t in a batch with %d hits, and %t alone", key, found[i], hits, r.Contains(key))
		}
	}
}

func TestProgramsFindADigestByItsTextOrItsBytes(t *testing.T) {
	// The bytes of the last one are themselves hexadecimal digits.
	lines := digestLines(asSHA1, 0, 300) + strings.Repeat("36", 20) + "\n"
	keys := slices.Concat(strings.Fields(lines), strings.Fields(strings.ToUpper(lines)))
	for text := range strings.FieldsSeq(lines) {
		digest, err := hex.DecodeString(text)
		testenv.Check(t, err)
		keys = append(keys, string(digest))
	}
	for _, flags := range hexBuilds {
		path := filterPath(t)
		succeed(t, lines, buildHex(path, flags...)...)
		r := openText(t, path)
		expectFound(t, r, keys, true)
		slices.Reverse(keys) // A batch takes another path if it begins with bytes.
		expectFound(t, r, keys, true)
		expectFound(t, r, strings.Fields(digestLines(asSHA1, 300, 400)), false)
	}
}

// Each file had the digests of 0 to 99 from build, and a program then added those of 100 to 119 as text.
func TestHexFiltersWithoutLengthsKeepEveryKey(t *testing.T) {
	for _, path := range []string{"testdata/hex-v1.blf", "testdata/hex-growing-v1.blf"} {
		r := openText(t, path)
		expectFound(t, r, strings.Fields(digestLines(asSHA1, 0, 120)), true)
		expectFound(t, r, strings.Fields(digestLines(asSHA1, 120, 200)), false)
		members := digestLines(asSHA1, 0, 100)
		if got := succeed(t, members+digestLines(asSHA256, 0, 10), "check", path); got != members {
			t.Errorf("%s: check printed %q", path, got)
		}
	}
}

func readOldHexFilter(t *testing.T) *blocked.Filter[string] {
	data, err := os.ReadFile("testdata/hex-v1.blf")
	testenv.Check(t, err)
	old := new(blocked.Filter[string])
	testenv.Check(t, old.UnmarshalBinary(data))
	return old
}

func TestContainsEachFindsTextInHexFiltersWithoutLengths(t *testing.T) {
	filters := []*blocked.Filter[string]{readOldHexFilter(t)}
	for i, key := range strings.Fields(digestLines(asSHA1, 0, 200)) {
		if found := blocked.ContainsEach(filters, key, make([]bool, 1)) == 1; found != (i < 120) {
			t.Errorf("ContainsEach says %t of digest %d", found, i)
		}
	}
}

// The two hash a digest's text differently, so a result would lack keys.
func TestHexFiltersWithAndWithoutLengthsDoNotCombine(t *testing.T) {
	old := readOldHexFilter(t)
	info := old.Info()
	current, err := blocked.New[string](info.Capacity, info.Rate, blocked.WithSeed(info.Seed), blocked.HexKeys())
	testenv.Check(t, err)
	for _, err := range []error{current.Union(old), current.Intersect(old), old.Intersect(current)} {
		if !errors.Is(err, blocked.ErrMismatch) {
			t.Errorf("got %v, want ErrMismatch", err)
		}
	}
	empty, err := old.Empty()
	testenv.Check(t, err)
	testenv.Check(t, empty.Union(old))
	if !empty.Contains(strings.TrimSpace(digestLines(asSHA1, 110, 111))) {
		t.Error("a union with Empty's result lost a key that was added as text")
	}
}

func TestCheckFindsTheDigestsThatAProgramAdded(t *testing.T) {
	lines := digestLines(asSHA1, 0, 100)
	arrays, errArrays := blocked.New[[20]byte](100, 1e-9, blocked.HexKeys())
	texts, errTexts := rolling.New[string](time.Hour, 100, 1e-9, blocked.HexKeys())
	testenv.Check(t, errors.Join(errArrays, errTexts, texts.AddBatch(strings.Fields(lines))))
	for i := range 100 {
		arrays.Add(sha1.Sum(fmt.Append(nil, i)))
	}
	ofArrays, ofTexts := filterPath(t), filterPath(t)
	testenv.Check(t, errors.Join(mmap.Save(ofArrays, arrays), mmap.Save(ofTexts, texts)))
	expectAllFound(t, ofArrays, lines)
	expectAllFound(t, ofTexts, lines)
	attempt(digestLines(asSHA256, 0, 1), "check", ofArrays).expectError(t, "digests have 40")

	if _, err := blocked.New[int](1, 0.1, blocked.HexKeys()); !errors.Is(err, blocked.ErrInvalid) {
		t.Errorf("hex integers: %v", err)
	}
}

func TestCheckRefusesDigestsOfAnotherLength(t *testing.T) {
	members, others := digestLines(asSHA1, 0, 300), digestLines(asSHA256, 0, 300)
	for _, flags := range hexBuilds {
		path := filterPath(t)
		succeed(t, members, buildHex(path, flags...)...)
		got := attempt(members+others, "check", path)
		if got.expectError(t, ":301:"); got.stdout != members || !strings.Contains(got.stderr, "64 digits") {
			t.Errorf("%q: %d bytes, and %s", flags, len(got.stdout), got.stderr)
		}
		if got := succeed(t, others+members+others, "check", "-v", "--skip-invalid", path); got != "" {
			t.Errorf("%q: %q is called absent", flags, got)
		}
	}
}

func TestChangesKeepTheLengths(t *testing.T) {
	absent := digestLines(asSHA256, 900, 901)
	for _, flags := range [][]string{{"-n", "100"}, {"--grow"}, {"--counting", "-n", "100"}} {
		path := filterPath(t)
		succeed(t, "", buildHex(path, flags...)...)
		succeed(t, absent, "check", path)
		succeed(t, digestLines(asSHA1, 0, 10), "add", path)
		succeed(t, digestLines(asMD5, 0, 10), "add", path)
		attempt(absent, "check", path).expectError(t, "have 32 or 40")
	}

	first, second, merged := filterPath(t), filterPath(t), filterPath(t)
	succeed(t, digestLines(asSHA1, 0, 10), buildHex(first, "-n", "100")...)
	succeed(t, digestLines(asMD5, 0, 10), "build", "-o", second, "--like", first)
	attempt(absent, "check", second).expectError(t, "have 32\n")
	succeed(t, "", "merge", "-o", merged, first, second)
	attempt(absent, "check", merged).expectError(t, "have 32 or 40")
}

func TestADownloadCutInsideADigestIsRefused(t *testing.T) {
	path := filterPath(t)
	for _, format := range []string{asSHA256, "%[1]x,%[2]x,%[3]x", "SHA256 (%[4]d) = %[3]x"} {
		whole := digestLines(format, 0, 300)
		succeed(t, strings.TrimSpace(whole), buildHex(path, "-n", "2000")...)
		for lost := 1; lost < 64; lost++ {
			cut := whole[:len(whole)-1-lost]
			attempt(cut, buildHex(path)...).expectError(t, "")
			attempt(cut, "add", path).expectError(t, "")
		}
		attempt(whole[:len(whole)-3]+"\n", buildHex(path)...).expectError(t, "cut short")
		expectAllFound(t, path, whole)
	}
	table := "n,sha256\n" + digestLines("%[4]d,%[3]x", 0, 300)
	attempt(table[:len(table)-25], buildHex(path, "--column", "sha256")...).expectError(t, "cut short")
}

func TestOrdinaryListsOfDigestsBuild(t *testing.T) {
	for _, list := range []string{
		digestLines("%[3]x\n%[2]x\n%[1]x", 0, 1),
		digestLines("%[3]x\n%[2]x\n%[1]x", 0, 300),
		digestLines(asSHA256, 0, 300) + digestLines(asMD5, 0, 2),
		digestLines("%[2]X:%[4]d", 0, 300),
		digestLines("%.8[2]x", 0, 300),
	} {
		for _, text := range []string{list, strings.TrimSpace(list), strings.ReplaceAll(list, "\n", "\r\n")} {
			path := filterPath(t)
			succeed(t, text, buildHex(path)...)
			expectAllFound(t, path, list)
		}
	}
}

func TestEveryDigestOfALineIsAKey(t *testing.T) {
	each := digestLines("%[1]x\n%[2]x\n%[3]x", 0, 400)
	for _, c := range [][]string{
		{digestLines("%[1]x,%[2]x,%[3]x", 0, 400)},
		{digestLines(`%[1]x  a.exe "%[2]x";sha256=%[3]x:1700000000000000`, 0, 400)},
		{"n,hashes\n" + digestLines(`%[4]d,"%[1]x, %[2]x|%[3]x"`, 0, 400), "--column", "hashes"},
	} {
		path := filterPath(t)
		succeed(t, c[0], buildHex(path, append(c[1:], "--counting")...)...)
		expectAllFound(t, path, each)
		attempt("1700000000000000\n", "check", path).expectError(t, "16 digits")
		succeed(t, c[0], append([]string{"remove", path}, c[1:]...)...)
		if got := succeed(t, each, "check", path); got != "" {
			t.Errorf("remove left %.100q", got)
		}
	}

	const all = "%[1]x,%[2]x,%[3]x"
	path := filterPath(t)
	succeed(t, digestLines(asSHA1, 0, 200), buildHex(path)...)
	if succeed(t, digestLines(all, 0, 400), "check", path) != digestLines(all, 0, 200) ||
		succeed(t, digestLines(all, 0, 400), "check", "-v", path) != digestLines(all, 200, 400) {
		t.Error("check does not select the lines of which one digest matches")
	}
}
