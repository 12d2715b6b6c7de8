package keys

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

func refusal(line string, number int64) error {
	b := &Batch{Keys: [][]byte{[]byte(line)}, rows: []row{{line: number}}, isTop: number <= topLines}
	return refuseMoreThanKeys(b)
}

func TestFeedsAreToldFromText(t *testing.T) {
	for line, want := range map[string]error{
		"10.0.0.0/8":              errNetwork,
		"1.10.16.0/20 ; SBL1":     errNetwork,
		"10.0.0.0/255.0.0.0":      errNetwork,
		"2001:db8::/32":           errNetwork,
		"fe80::/10":               errNetwork,
		"::/0":                    errNetwork,
		`"10.0.0.0/8","private"`:  errNetwork,
		"192.0.2.1-192.0.2.9":     errNetwork,
		"192.0.2.1 - 192.0.2.9":   errNetwork,
		"192.0.2.1\t10":           errColumns,
		"192.0.2.1,scanner":       errColumns,
		"192.0.2.1 # since May":   errWords,
		"192.000.002.001;7":       errColumns,
		`"192.0.2.1","7"`:         errColumns,
		"0.0.0.0 ads.example.org": errWords,
		"2001:db8::1|7":           errColumns,
		"192.0.2.1":               nil,
		"2001:db8::1":             nil,
		"192.0.2.1:443":           nil,
		"192.0.2.1/index.html":    nil,
		"192.0.2.1/8/a.png":       nil,
		"192.0.2.1/404":           nil,
		"1.2.3.4-beta":            nil,
		"1.5 litres":              nil,
		"12:30:45 lunch":          nil,
		"192.0.2.1@example.org":   nil,
		`"`:                       nil,
	} {
		if got := refusal(line, 1e6); !errors.Is(got, want) {
			t.Errorf("%q: %v, want %v", line, got, want)
		}
	}
	for line, want := range map[string]error{
		"add bad 10.0.0.0/8 timeout 60":  errNetwork,
		`{"cidr":"10.0.0.0/8","id":7}`:   errNetwork,
		`"2024-02-08","192.0.2.1","443"`: errCell,
		"ann,192.0.2.1":                  nil,
		"login from 192.0.2.1 failed":    nil,
		"http://10.0.0.0/8":              nil,
		"# see 10.0.0.0/8":               nil,
	} {
		if got := refusal(line, 2); !errors.Is(got, want) {
			t.Errorf("%q near the top: %v, want %v", line, got, want)
		}
	}
}

func FuzzKeys(f *testing.F) {
	for _, seed := range []string{
		"-9223372036854775808", "18446744073709551616", "+1", "10.0.0.0/8", "::ffff:1.2.3.4", "fe80::1%eth0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = string(lines.Trim([]byte(text))); text == "" {
			return
		}
		atTop, below := refusal(text, 1), refusal(text, 1e6)
		if _, bad := netip.ParsePrefix(text); bad == nil && (atTop == nil || below == nil) {
			t.Errorf("the network %q passes for text", text)
		}
	})
}
