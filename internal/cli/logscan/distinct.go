package logscan

import (
	"bytes"
	"iter"
	"net/netip"
)

// Distinct drops the hits that are second readings of the same bytes. Those arise when a value
// is read both as written and percent-decoded, or a mailbox both with and without a "label=".
func Distinct(hits iter.Seq[Hit]) iter.Seq[Hit] { return withoutRereadings(withoutLabelled(hits)) }

// withoutLabelled drops from=joe@mail.example if joe@mail.example follows.
func withoutLabelled(hits iter.Seq[Hit]) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		var held Hit
		holding := false
		for hit := range hits {
			if holding && !isLabelled(held, hit) && !yield(held) {
				return
			}
			held, holding = hit, true
		}
		if holding {
			yield(held)
		}
	}
}

// isLabelled reports whether hit is the same text as bare, with a label before it.
func isLabelled(hit, bare Hit) bool {
	if len(bare.Name) == 0 || bare.At >= hit.At+len(hit.Name) {
		return false
	}
	label, ok := bytes.CutSuffix(hit.Name, bare.Name)
	return ok && bytes.HasSuffix(bytes.TrimRight(label, "'."), []byte("="))
}

// withoutRereadings drops a plain hit inside a percent-encoded value that gave the same hit when it was decoded.
func withoutRereadings(hits iter.Seq[Hit]) iter.Seq[Hit] {
	type text struct {
		addr netip.Addr
		name string
	}
	return func(yield func(Hit) bool) {
		// These are the hits of the latest encoded value, and where that value ends.
		decoded := map[text]bool{}
		valueEnd := 0
		for hit := range hits {
			if hit.decodedEnd > valueEnd {
				decoded = map[text]bool{}
				valueEnd = hit.decodedEnd
			}
			if hit.decodedEnd > 0 {
				decoded[text{hit.Addr, string(hit.Name)}] = true
			} else if hit.At < valueEnd && decoded[text{hit.Addr, string(hit.Name)}] {
				continue
			}
			if !yield(hit) {
				return
			}
		}
	}
}
