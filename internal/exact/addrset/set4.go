package addrset

import "slices"

// maxSpans4 is the number of spans at which a Set4 turns into a bitmap of every address.
// The spans then take half as much memory as the bitmap, and a Table4 of them not much more.
const maxSpans4 = 32 << 20

// maxDirectSpan is the width from which spans are merged before they are written to
// the bitmap, so that a list that repeats 0.0.0.0/0 does not fill 512 MiB for each line.
const maxDirectSpan = 1 << 12

// Set4 collects IPv4 addresses in memory that is bounded however many it is
// given. The zero value is empty.
type Set4 struct {
	spans   []span[V4]
	dense   bitmap // nil, or further members
	pending []V4   // addresses for dense, which are written in a batch so that their cache misses overlap
	changed bool   // since the last call of normalize
	checked int    // how many spans there were after the last look for repeats
}

// Add adds the addresses from first to last.
func (s *Set4) Add(first, last V4) {
	s.changed = true
	if len(s.spans) >= maxSpans4 {
		s.spill()
	} else if len(s.spans) >= max(minRepeats, 2*s.checked) {
		if mostlyRepeats(s.spans) {
			s.spans = merge(s.spans)
		}
		s.checked = len(s.spans)
	}
	switch {
	case s.dense == nil || last-first >= maxDirectSpan:
		s.spans = append(s.spans, span[V4]{first, last})
	case first != last:
		s.dense.fill(first, last, true)
	default:
		s.pending = append(s.pending, first)
		if len(s.pending) == 4096 {
			s.flush()
		}
	}
}

// flush moves the pending addresses into the bitmap.
func (s *Set4) flush() {
	dense := s.dense
	for _, a := range s.pending {
		dense[a>>3] |= 1 << (a & 7)
	}
	s.pending = s.pending[:0]
}

// spill moves the spans into the bitmap.
func (s *Set4) spill() {
	if s.dense == nil {
		s.dense = make(bitmap, fullBitmapSize)
	}
	s.flush()
	wide := s.spans[:0]
	for _, r := range s.spans {
		if r.last-r.first < maxDirectSpan {
			s.dense.fill(r.first, r.last, true)
		} else {
			wide = append(wide, r)
		}
	}
	for _, r := range merge(wide) {
		s.dense.fill(r.first, r.last, true)
	}
	s.spans = nil
}

// normalize leaves the set as merged spans or, if those would be too many, as only the bitmap.
func (s *Set4) normalize() {
	if !s.changed {
		return
	}
	s.changed = false
	if s.dense == nil && len(s.spans) <= maxSpans4 {
		s.spans = merge(s.spans)
		return
	}
	s.spill()
	if _, runs := s.dense.count(); runs <= maxSpans4 {
		s.spans = slices.AppendSeq(make([]span[V4], 0, runs), s.dense.runs())
		s.dense = nil
	}
}

// Union adds the members of other.
func (s *Set4) Union(other *Set4) {
	other.normalize()
	if other.dense != nil {
		s.spill()
		s.dense.or(other.dense)
		s.changed = true
	}
	for _, r := range other.spans {
		s.Add(r.first, r.last)
	}
}

// Subtract removes the members of other.
func (s *Set4) Subtract(other *Set4) {
	s.normalize()
	if other.Size() == 0 {
		return
	}
	if s.dense == nil && other.dense == nil {
		s.spans = subtract(s.spans, other.spans)
		s.changed = len(s.spans) > maxSpans4
		return
	}
	s.spill()
	s.changed = true
	if other.dense != nil {
		s.dense.andNot(other.dense)
	}
	for _, r := range other.spans {
		s.dense.fill(r.first, r.last, false)
	}
}

// Count returns the number of addresses.
func (s *Set4) Count() uint64 {
	s.normalize()
	n, _ := s.dense.count()
	for _, r := range s.spans {
		n += uint64(r.last-r.first) + 1
	}
	return n
}

// Size returns the length of Bytes.
func (s *Set4) Size() int {
	s.normalize()
	return len(s.dense) + len(s.spans)*spanSize4
}

// Bytes returns the set as a Plain4, which may share memory with it.
func (s *Set4) Bytes() []byte {
	s.normalize()
	if s.dense != nil {
		return s.dense
	}
	out := make([]byte, 0, s.Size())
	for _, r := range s.spans {
		out = le.AppendUint32(out, uint32(r.first))
		out = le.AppendUint32(out, uint32(r.last))
	}
	return out
}
