package keys

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/parse/keytext"
)

// The start of a digest is itself a valid digest, so a download that stopped inside one
// would pass for whole. Only a comparison of the last line with the others gives it away:
// if every other line ends with 40 digits and the last with 36, the input was cut.

// endings holds the sizes of the digests that a run of lines ends with. Bit n stands for n+1 bytes.
type endings struct{ earlier, last uint64 }

// add takes the next line. The size is 0 if the line ends with a note.
func (e *endings) add(size int) {
	e.earlier |= e.last
	e.last = 0
	if size > 0 {
		e.last = 1 << (size - 1)
	}
}

// listEnd describes the end of a run of lines.
type listEnd struct {
	endings
	name         string // of the input; empty if there was no line
	key          []byte // the last line's last key
	unterminated bool
}

// extend takes the lines that follow.
func (e *listEnd) extend(next listEnd) {
	if next.name == "" {
		return
	}
	next.earlier |= e.earlier | e.last
	next.key = append(e.key[:0], next.key...)
	*e = next
}

// refuseCut fails if an input ends with fewer digits than some line does, and no other line
// ends with as many. In a list of mixed digests, any usual length passes.
func (e *listEnd) refuseCut() error {
	field := e.key[bytes.LastIndexAny(e.key, keytext.DigestSeparators)+1:]
	digits := len(field)
	longest := 2 * bits.Len64(e.earlier)
	if digits == 0 || hexDigits(field) < digits || digits >= longest {
		return nil
	}
	size := digits / 2
	if digits%2 == 0 && e.earlier&(1<<(size-1)) != 0 {
		return nil
	}
	isUsual := digits%2 == 0 && file.LengthOf(size) != file.OtherLength
	listMixesLengths := bits.OnesCount64(e.earlier) > 1
	var advice string
	switch {
	case !isUsual && size >= core.ShortestDigest:
		advice = "move it above another line"
	case e.unterminated && (!isUsual || !listMixesLengths):
		advice = "end it with a line break"
	default:
		return nil
	}
	return fmt.Errorf("%s seems to be cut short: its last line ends with %d digits, %q, and others with %d; "+
		"if that line is whole, %s", e.name, digits, field, longest, advice)
}
