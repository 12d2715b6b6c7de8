package file

import "slices"

// Lengths is the set of lengths that a hex filter's digests have. Its bits are
// those of the header's flags: one for each of digestSizes, and one for all others.
//
// It is zero for other kinds of key, and in a hex filter from the release that did
// not record it, which may hold digests of any length.
type Lengths uint8

// digestSizes has the bytes of MD5, SHA-1, SHA-224, SHA-256, SHA-384 and SHA-512.
var digestSizes = []int{16, 20, 28, 32, 48, 64}

const (
	firstLength Lengths = 1 << 1
	// OtherLength stands for every length that no usual digest has.
	OtherLength Lengths = 1 << 7
	// AnyLength is for a filter that takes adds without recording their lengths.
	AnyLength Lengths = 0xfe
)

// LengthOf returns the set of one digest of so many bytes.
func LengthOf(size int) Lengths {
	if i := slices.Index(digestSizes, size); i >= 0 {
		return firstLength << i
	}
	return OtherLength
}

// Includes reports whether the filter may hold digests of all of those lengths.
func (l Lengths) Includes(others Lengths) bool { return l == 0 || others&^l == 0 }

// With returns the lengths after more digests are added. What was unknown stays so.
func (l Lengths) With(added Lengths) Lengths {
	if l == 0 {
		return 0
	}
	return l | added
}

// Digits lists the usual lengths in the set, in hexadecimal digits.
func (l Lengths) Digits() (digits []int) {
	for _, size := range digestSizes {
		if l&LengthOf(size) != 0 {
			digits = append(digits, 2*size)
		}
	}
	return digits
}
