package keys

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/parse/keytext"
)

// digests holds one batch's digests, decoded from hexadecimal.
type digests struct {
	decoded [][]byte                   // one for each key
	buffers [][core.LongestDigest]byte // the memory of decoded
	lengths file.Lengths
	endings endings
}

func beginsWithDigest(key []byte) bool {
	_, _, err := keytext.Hex(new([core.LongestDigest]byte), key)
	return err == nil
}

// read decodes b's keys. Each further digest in a line or cell becomes a key of b too.
func (d *digests) read(b *Batch, invalid *Invalid) error {
	*d = digests{decoded: d.decoded[:0], buffers: d.buffers}
	for i := 0; i < len(b.Keys); i = len(d.decoded) {
		if i == len(d.buffers) {
			d.buffers = append(d.buffers, [core.LongestDigest]byte{})
		}
		digest, rest, err := keytext.Hex(&d.buffers[i], b.Keys[i])
		if err != nil {
			if err := invalid.judge(b, i, err); err != nil {
				d.decoded = d.decoded[:len(b.Keys)]
				return err
			}
			continue
		}
		d.decoded = append(d.decoded, digest)
		d.lengths |= file.LengthOf(len(digest))
		if len(rest) == 0 {
			d.endings.add(len(digest))
		} else if next := keytext.NextDigest(rest, len(digest)); next != nil {
			b.insertAfter(i, next)
		} else {
			d.endings.add(0)
		}
	}
	return nil
}

// decodedAgain returns what a program's lookup makes of any digest whose bytes spell
// another digest. Chance never gives one, but text that was encoded twice does.
func (d *digests) decodedAgain() (again [][]byte) {
	var buffer [core.LongestDigest]byte
	for _, digest := range d.decoded {
		if hexDigits(digest) < len(digest) {
			continue
		}
		if inner := core.DecodeDigest(&buffer, digest); inner != nil {
			again = append(again, slices.Clone(inner))
		}
	}
	return again
}

// RefuseOtherLengths treats a line as invalid if none of its digests has a length that the
// filter holds. Call it after looking up the batch that was hashed last. It never refuses a
// line that was found, since a shared writer can add digests of a length that the header lacks.
// It returns the answers for the keys that it leaves in b.
func (h *Hashed) RefuseOtherLengths(b *Batch, found []bool, held file.Lengths, invalid *Invalid) ([]bool, error) {
	d := &h.digests
	if held.Includes(d.lengths) {
		return found, nil
	}
	isHeld := func(digest []byte) bool { return held.Includes(file.LengthOf(len(digest))) }
	for i := 0; i < len(b.Keys); {
		end := b.lineEnd(i)
		if slices.Contains(found[i:end], true) || slices.ContainsFunc(d.decoded[i:end], isHeld) {
			i = end
			continue
		}
		reason := fmt.Errorf("has %d digits, and the filter's digests have %s", 2*len(d.decoded[i]), DigitsOf(held))
		b.drop(i+1, end) // A line counts as invalid once, however many digests it has.
		if err := invalid.judge(b, i, reason); err != nil {
			return found[:len(b.Keys)], err
		}
		found = slices.Delete(found, i, end)
		d.decoded = slices.Delete(d.decoded, i, end)
	}
	return found, nil
}

// DigitsOf puts the lengths of a filter's digests in words, such as "32 or 40".
func DigitsOf(lengths file.Lengths) string {
	var words []string
	for _, digits := range lengths.Digits() {
		words = append(words, strconv.Itoa(digits))
	}
	if lengths&file.OtherLength != 0 {
		words = append(words, "an unusual number")
	}
	return strings.Join(words, " or ")
}
