// Package logscan finds the addresses and names in a log that are on a blocklist.
// It knows no log format, and goes only by the shape of the text around each one.
//
// There are three searches: for addresses, for names, and for both inside percent-encoded
// values. Each yields its hits as it goes, and the three streams are merged. So a scan
// never holds more than a batch of addresses, however many there are in one line.
package logscan

import (
	"bytes"
	"iter"
	"net/netip"
)

// Set is the part of a blocklist that a scan needs.
type Set interface {
	ContainsAddrs(addrs []netip.Addr, found []bool) int
	ContainsText(name []byte) bool
}

// Hit is a listed address or name.
type Hit struct {
	Addr netip.Addr
	Name []byte // nil for an address
	At   int    // an offset in the text that lies within the hit, or within the value that encodes it
	// decodedEnd is 0, or the end of the percent-encoded value that starts at At.
	decodedEnd int
}

// Scanner keeps its memory from one text to the next. The zero value is ready.
type Scanner struct {
	plain, encoded addressSearch
	decoded        []byte
}

// Scan yields the addresses in text that are in set and, if withNames, the names, line by line.
func (s *Scanner) Scan(text []byte, set Set, withNames bool) iter.Seq[Hit] {
	hits := s.plain.listed(text, set)
	if withNames {
		hits = merge(hits, listedNames(text, set))
	}
	return merge(hits, s.listedEncoded(text, set, withNames))
}

// merge yields the hits of both streams by offset. At the same offset a decoded
// hit comes first, which Distinct relies on.
func merge(many, few iter.Seq[Hit]) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		next, stop := iter.Pull(few)
		defer stop()
		waiting, ok := next()
		for hit := range many {
			for ; ok && waiting.comesBefore(hit); waiting, ok = next() {
				if !yield(waiting) {
					return
				}
			}
			if !yield(hit) {
				return
			}
		}
		for ok && yield(waiting) {
			waiting, ok = next()
		}
	}
}

func (h Hit) comesBefore(other Hit) bool {
	return h.At < other.At || h.At == other.At && h.decodedEnd > other.decodedEnd
}

func listedNames(text []byte, set Set) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		for at, name := range names(text) {
			listed := set.ContainsText(name) && !isAllowedAfterLabel(set, name)
			if listed && !yield(Hit{Name: name, At: at}) {
				return
			}
		}
	}
}

// listedEncoded yields the hits that show once the percent-encoded values of text are decoded.
func (s *Scanner) listedEncoded(text []byte, set Set, withNames bool) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		for at, value := range encodedValues(text) {
			s.decoded = appendDecoded(s.decoded[:0], value)
			for hit := range s.encoded.listed(s.decoded, set) {
				if !yield(Hit{Addr: hit.Addr, At: at, decodedEnd: at + len(value)}) {
					return
				}
			}
			if !withNames {
				continue
			}
			for hit := range listedNames(s.decoded, set) {
				if !yield(Hit{Name: bytes.Clone(hit.Name), At: at, decodedEnd: at + len(value)}) {
					return
				}
			}
		}
	}
}
