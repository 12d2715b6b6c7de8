package addrset

import "math/big"

// Set6 collects IPv6 addresses, as spans from a first address to a last. New spans are only
// appended. They are sorted and merged when the set is read. The zero value is empty.
type Set6 struct {
	spans   []span[V6]
	merged  int // how many spans there were after the last call of normalize
	checked int // how many there were after the last look for repeats
}

// Add adds the addresses from first to last.
func (s *Set6) Add(first, last V6) {
	// Each time the spans double, merge them if that would free most of their memory.
	if len(s.spans) >= max(minRepeats, 2*s.checked) {
		if mostlyRepeats(s.spans) {
			s.normalize()
		}
		s.checked = len(s.spans)
	}
	s.spans = append(s.spans, span[V6]{first, last})
}

// normalize sorts and merges the spans, if there are new ones.
func (s *Set6) normalize() {
	if len(s.spans) != s.merged {
		s.spans = merge(s.spans)
		s.merged = len(s.spans)
	}
}

// Union adds the members of other.
func (s *Set6) Union(other *Set6) { s.spans = append(s.spans, other.spans...) }

// Subtract removes the members of other.
func (s *Set6) Subtract(other *Set6) {
	s.normalize()
	other.normalize()
	s.spans = subtract(s.spans, other.spans)
	s.merged = len(s.spans)
}

// Count returns the number of addresses.
func (s *Set6) Count() *big.Int {
	s.normalize()
	var sum V6 // This counts one address too few for each span, so that ::/0 does not overflow.
	for _, r := range s.spans {
		sum = sum.plus(r.last.minus(r.first))
	}
	b := sum.Bytes()
	n := new(big.Int).SetBytes(b[:])
	return n.Add(n, big.NewInt(int64(len(s.spans))))
}

// Size returns the length of Bytes.
func (s *Set6) Size() int {
	s.normalize()
	return len(s.spans) * spanSize6
}

// Bytes returns the merged spans in the stored form that Plain6 searches.
func (s *Set6) Bytes() []byte {
	s.normalize()
	return encode6(s.spans)
}

func encode6(spans []span[V6]) []byte {
	out := make([]byte, 0, len(spans)*spanSize6)
	for _, r := range spans {
		for _, word := range [...]uint64{r.first.Lo, r.first.Hi, r.last.Lo, r.last.Hi} {
			out = le.AppendUint64(out, word)
		}
	}
	return out
}
