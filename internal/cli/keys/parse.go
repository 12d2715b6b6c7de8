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
		return fmt.Errorf("%d of %d lines are not the filter's kind of key, which is too many to skip, so nothing was written", skipped, skipped+keys)
	}
	return nil
}

// Parse appends b's keys to dst. It drops from b the comments, headers and skipped
// lines, and all from an error on, so that b stays in step with the results.
func Parse[K any](dst []K, b *Batch, parse keytext.Parser[K], invalid *Invalid) ([]K, error) {
	before := len(dst)
	for i := 0; i < len(b.Keys); {
		if key, err := parse(b.Keys[i]); err == nil {
			dst, i = append(dst, key), i+1
		} else if err := invalid.judge(b, i, err); err != nil {
			return dst[:before+len(b.Keys)], err
		}
	}
	return dst, nil
}

// judge drops a line that is no key, and returns an error unless it may be passed over.
func (invalid *Invalid) judge(b *Batch, i int, reason error) (err error) {
	key, text := b.Keys[i], lines.Trim(b.Text(i))
	switch {
	case table.IsComment(text) && (text[0] != ';' || b.chunk != nil || len(text) == 1 || text[1] == ' '):
	case isWords(key) && string(text) == b.heading && !errors.Is(reason, keytext.ErrInt):
		if invalid.Heading.Load() == nil {
			invalid.Heading.Store(new(fmt.Sprintf("%s: %.60q", b.Where(i), key)))
		}
	case invalid.Skip:
		invalid.Skipped.Add(1)
	case b.line(i) == 1 && isWords(key) && !bytes.ContainsAny(key, ".:"):
		err = fmt.Errorf("%s: %.80q %w; if it is a header or title, choose a column with --column", b.Where(i), key, reason)
	case errors.Is(reason, keytext.ErrIP):
		err = fmt.Errorf("%s: %.80q %w", b.Where(i), key, cmp.Or(feedLine(key), reason))
	default:
		err = fmt.Errorf("%s: %.80q %w", b.Where(i), key, reason)
	}
	if err != nil {
		b.dropFrom(i)
	} else {
		b.drop(i, i+1)
	}
	return err
}

// isWords tells a header from a mistyped number, address or digest.
func isWords(text []byte) bool {
	return text[0] >= 'A' && bytes.Count(text, []byte(":")) < 2 && hexDigits(text) < 8 && hexDigits(text[len(text)/2:]) < 8
}

// headingOf returns the first line of head that is no comment, if it could be
// a column's name and more lines follow.
func headingOf(head []byte) string {
	for line := range bytes.Lines(head) {
		if head, line = head[len(line):], lines.Trim(line); len(line) > 0 && !table.IsComment(line) {
			if len(bytes.TrimSpace(head)) == 0 || bytes.ContainsAny(line, ".:/,;|\t") {
				break
			}
			return string(line)
		}
	}
	return ""
}
