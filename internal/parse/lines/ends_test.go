package lines

import (
	"slices"
	"strings"
	"testing"
)

// isOdd reports whether a character is neither an LF nor visible ASCII.
func isOdd(r rune) bool { return r != '\n' && (r <= ' ' || r > 0x7f) }

func FuzzEnds(f *testing.F) {
	lines := []string{"", "a", "\x8a\x0b\x09", "ann@example.org", "a b", "zoë", "a\r", strings.Repeat("x", 200)}
	for _, line := range lines {
		f.Add(strings.Repeat(line+"\n", 300) + line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want []uint32
		for i := range len(text) {
			if text[i] == '\n' {
				want = append(want, uint32(i))
			}
		}
		for at := 0; at < len(text); {
			var ends [100]uint32
			var fallback [len(ends)]uint32
			m, _ := endsOfBlocksGo(fallback[:], []byte(text), at)
			n, next, plain := Ends(ends[:], []byte(text), at)
			if m > n || !slices.Equal(ends[:m], fallback[:m]) {
				t.Fatalf("from %d: %v, and in Go %v", at, ends[:n], fallback[:m])
			}
			if plain && strings.ContainsFunc(text[at:next], isOdd) {
				t.Fatalf("%q is not plain", text[at:next])
			}
			got = append(got, ends[:n]...)
			at = next
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
