package firewall

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func FuzzParsePorts(f *testing.F) {
	for _, seed := range []string{"", "22", "22, 8000-8100", "0-65535", "9-1", "22,", "65536"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ranges, err := parsePorts(text)
		if err != nil {
			if !errors.Is(err, ErrOptions) {
				t.Fatal(err)
			}
			return
		}
		var items []string
		for _, r := range ranges {
			items = append(items, fmt.Sprintf("%d-%d", r.First, r.Last))
			if opts := (Options{Ports: text}); !opts.AppliesTo(r.First) || !opts.AppliesTo(r.Last) {
				t.Fatalf("%q does not apply to %v", text, r)
			}
		}
		if again, err := parsePorts(strings.Join(items, ",")); err != nil || !slices.Equal(again, ranges) {
			t.Fatalf("%q gives %v, and then %v: %v", text, ranges, again, err)
		}
	})
}
