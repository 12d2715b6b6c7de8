package domain

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Punycode (RFC 3492) writes a label's ASCII characters, then says how to insert the others, lowest
// first. Each insertion is one number: how many pairs of a character and a position to skip.
// The numbers are in base 36, with a bias that adapts to how large the earlier ones were.
//
// For example, bücher becomes xn--bcher-kva. "kva" is 745: ü is 124 past the first character
// beyond ASCII, each of those could go in 6 positions, and ü goes in position 1.
const (
	punyBase       = 36
	punyDigits     = "abcdefghijklmnopqrstuvwxyz0123456789"
	leastThreshold = 1
	mostThreshold  = 26
	firstBias      = 72
	firstDamping   = 700
	skew           = 38
)

// encodeLabels returns any domain in Punycode. Package idna refuses some labels under
// newer versions of Go, though a stored file may list them in that form.
func encodeLabels(domain string) string {
	out := make([]byte, 0, maxDomain)
	for label := range strings.SplitSeq(domain, ".") {
		out = append(appendLabel(out, label), '.')
	}
	return string(out[:len(out)-1])
}

func appendLabel(out []byte, label string) []byte {
	ascii, others := make([]byte, 0, maxLabel), make([]rune, 0, maxLabel)
	for _, r := range label {
		if r < utf8.RuneSelf {
			ascii = append(ascii, byte(r))
		} else {
			others = append(others, r)
		}
	}
	if len(others) == 0 {
		return append(out, label...)
	}
	out = append(out, "xn--"...)
	out = append(out, ascii...)
	if len(ascii) > 0 {
		out = append(out, '-')
	}
	slices.Sort(others)
	placed, skipped := int64(len(ascii)), int64(0)
	bias, damping := int64(firstBias), int64(firstDamping)
	next := rune(utf8.RuneSelf)
	for _, inserted := range slices.Compact(others) {
		skipped += int64(inserted-next) * (placed + 1)
		for _, r := range label {
			if r < inserted {
				skipped++
			} else if r == inserted {
				out = appendNumber(out, skipped, bias)
				placed++
				bias = adaptBias(skipped/damping, placed)
				skipped, damping = 0, 2
			}
		}
		skipped++
		next = inserted + 1
	}
	return out
}

// appendNumber writes the lowest digit first. A digit below its threshold is the last.
func appendNumber(out []byte, n, bias int64) []byte {
	for k := int64(punyBase); ; k += punyBase {
		threshold := min(max(k-bias, leastThreshold), mostThreshold)
		if n < threshold {
			return append(out, punyDigits[n])
		}
		n -= threshold
		out = append(out, punyDigits[threshold+n%(punyBase-threshold)])
		n /= punyBase - threshold
	}
}

// adaptBias returns the bias for the next number, from the damped last one and the label's length so far.
func adaptBias(last, length int64) (bias int64) {
	last += last / length
	for last > (punyBase-leastThreshold)*mostThreshold/2 {
		last /= punyBase - leastThreshold
		bias += punyBase
	}
	return bias + (punyBase-leastThreshold+1)*last/(last+skew)
}
