package domain

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/idna"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestNamesFoldByUnicode15(t *testing.T) {
	for name, want := range map[string]string{
		"straẞe.example":          "strasse.example",
		"Straße.example":          "xn--strae-oqa.example",
		"ẞ@a.example":             "ß@a.example",
		"\ua7cb@a.example":        "\ua7cb@a.example",        // a capital of Unicode 16
		"\U000105d2\u0307@a.test": "\U000105d2\u0307@a.test", // Unicode 16 composes these
		"e\u0897\u0323@a.example": "e\u0897\u0323@a.example", // and would move the dot to the e
		"\u0378.Bücher.example":   "xn--zva.xn--bcher-kva.example",
		"\U0001ccd6.example":      "xn--bh0h.example",  // Unicode 16 maps it to a
		"a\u3164.example":         "xn--a-ipu.example", // and drops this
	} {
		if got := Fold(new(Buffer), []byte(name)); string(got) != want {
			t.Errorf("%+q gives %+q, want %+q", name, got, want)
		}
	}
}

// record writes all that decides which key a name is stored under.
func record(w io.Writer, name string) {
	_, err := Entry(new(Buffer), []byte(name))
	fmt.Fprintln(w, string(Fold(new(Buffer), []byte(name))), err == nil)
}

// The next two digests are those that Go 1.26 gives with packages unicode, norm and idna alone, which is how
// released files were made. If a newer Go changes one, find the characters and keep them from those packages.

func TestEveryCharacterFoldsAsInStoredFiles(t *testing.T) {
	testenv.SkipIfShort(t)
	digest := xxh3.New()
	for r := range rune(unicode.MaxRune + 1) {
		if plane := r >> 16; plane > 3 && plane != 14 && r%251 != 0 {
			continue // these planes are empty or private
		}
		c := string(r)
		record(digest, "e"+c+"\u0323@e"+c+"\u0323.example") // the dot shows whether it is a mark
		record(digest, c+".example")
		fmt.Fprintln(digest, IsLetterOrDigit(r), unicode.IsSpace(r)) // spaces are trimmed from keys
	}
	if got := digest.Sum64(); got != 0x85be29d1f0907c21 {
		t.Errorf("the digest is %#x under Unicode %s", got, unicode.Version)
	}
}

func TestMixedNamesFoldAsInStoredFiles(t *testing.T) {
	pieces := strings.Fields("a E . 。 - @ xn-- xn--bcher-kva xn--zn7c ẞ ß İ Σ ü " +
		"\u00ad \u200d \u0301 \u0307 \u0323 \u1100 \u1161 " +
		"\u0378 \u0897 \ua7cb \u10a0 \u3164 \u2024 \ue000 \ufffd \U000105d2 \U0001611e \U0001ccd6 \U0002f868")
	random, digest := rand.New(rand.NewPCG(1, 2)), xxh3.New()
	for range 50_000 {
		name := ""
		for range 1 + random.IntN(6) {
			name += pieces[random.IntN(len(pieces))]
		}
		record(digest, name+".example")
	}
	if got := digest.Sum64(); got != 0x7a5f770e27893a2d {
		t.Errorf("the digest is %#x under Unicode %s", got, unicode.Version)
	}
}

func FuzzEncodeLabel(f *testing.F) {
	for _, label := range []string{"plain", "bücher", "пример", "他们为什么不说中文", "-\U0010ffff-\u0080"} {
		f.Add(label)
	}
	f.Fuzz(func(t *testing.T, label string) {
		want, err := idna.Punycode.ToASCII(label)
		if err == nil && !strings.Contains(label, "xn--") && encodeLabels(label) != want {
			t.Errorf("%+q gives %q, want %q", label, encodeLabels(label), want)
		}
	})
}

func BenchmarkFoldInternational(b *testing.B) {
	var buf Buffer
	for b.Loop() {
		Fold(&buf, []byte("иван@почта.Пример.рф"))
		Fold(&buf, []byte("www.bücher.example"))
	}
}
