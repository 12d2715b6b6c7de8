package keys

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/parse/keytext"
	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Invalid says what becomes of lines that are not the filter's kind of key.
type Invalid struct {
	Skip    bool // count them, where they would be errors
	Skipped atomic.Uint64
	Heading atomic.Pointer[string] // where the first line that was taken for a header is
}

// RefuseMost fails if more lines were skipped than gave keys: that is the wrong
// input or the wrong kind of key, not damage.
func (invalid *Invalid) RefuseMost(keys uint64) error {
	if skipped := invalid.Skipped.Load(); skipped > keys {
		return fmt.Errorf("%d of %d lines are not the filter's kind of key, which is too many to skip, "+
			"so nothing was written", skipped, skipped+keys)
	}
	return nil
}

// Parse appends b's keys to dst. It drops from b the comments, headers and skipped
// lines, and all from an error on, so that b stays in step with the results.
func Parse[K any](dst []K, b *Batch, parse keytext.Parser[K], invalid *Invalid) ([]K, error) {
	before := len(dst)
	for i := 0; i < len(b.Keys); {
		key, reason := parse(b.Keys[i])
		if reason == nil {
			dst = append(dst, key)
			i++
			continue
		}
		if err := invalid.judge(b, i, reason); err != nil {
			return dst[:before+len(b.Keys)], err
		}
	}
	return dst, nil
}

// judge deals with key i of b, which did not parse. If it is a comment or a header, or may be
// skipped, judge drops it. Otherwise it drops its line and all later ones, and returns an error.
func (invalid *Invalid) judge(b *Batch, i int, reason error) error {
	key := b.Keys[i]
	text := lines.Trim(b.Text(i))
	// In a table separated by semicolons, a row begins with one if its first cell is empty.
	isRow := b.chunk == nil && len(text) > 1 && text[0] == ';' && text[1] != ' '
	isHeading := isWords(key) && string(text) == b.heading && !errors.Is(reason, keytext.ErrInt)
	switch {
	case table.IsComment(text) && !isRow:
	case isHeading:
		if invalid.Heading.Load() == nil {
			invalid.Heading.Store(new(fmt.Sprintf("%s: %.60q", b.Where(i), key)))
		}
	case invalid.Skip:
		invalid.Skipped.Add(1)
	default:
		err := fmt.Errorf("%s: %.80q %w", b.Where(i), key, withAdvice(b, i, reason))
		b.dropFrom(i)
		return err
	}
	b.drop(i, i+1)
	return nil
}

// withAdvice returns the reason why key i of b did not parse, with the likely remedy.
func withAdvice(b *Batch, i int, reason error) error {
	key := b.Keys[i]
	if b.line(i) == 1 && isWords(key) && !bytes.ContainsAny(key, ".:") {
		return fmt.Errorf("%w; if it is a header or title, choose a column with --column", reason)
	}
	if errors.Is(reason, keytext.ErrIP) {
		return cmp.Or(feedLine(key), reason)
	}
	if errors.Is(reason, keytext.ErrHex) && b.chunk != nil && key[0] == '"' {
		return fmt.Errorf("%w; if it is a row of CSV, choose each column of digests with --column", reason)
	}
	return reason
}

// isWords tells a header from a mistyped number, address or digest.
func isWords(text []byte) bool {
	if text[0] < 'A' || bytes.Count(text, []byte(":")) >= 2 {
		return false // It begins as a number does, or is like an IPv6 address.
	}
	// A digest with one typing error still has a run of digits at its start or its middle.
	return hexDigits(text) < 8 && hexDigits(text[len(text)/2:]) < 8
}

// headingOf returns the first line of head that is no comment, if it could be
// a column's name and more lines follow.
func headingOf(head []byte) string {
	for line := range bytes.Lines(head) {
		head = head[len(line):]
		line = lines.Trim(line)
		if len(line) == 0 || table.IsComment(line) {
			continue
		}
		isLast := len(bytes.TrimSpace(head)) == 0
		if isLast || bytes.ContainsAny(line, ".:/"+delimiters) {
			return ""
		}
		return string(line)
	}
	return ""
}
