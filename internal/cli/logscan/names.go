package logscan

import (
	"bytes"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
	"github.com/bloomline/bloomline/internal/parse/domain"
)

// maxMailbox limits the part before the @. Bounce addresses often exceed the standard's 64 bytes.
const maxMailbox = 256

var (
	labelByte   = classOf(digitBytes + letterBytes + "_-")
	jointByte   = classOf(".-_")
	mailboxByte = classOf(digitBytes + letterBytes + "._-+'=")
)

// names yields each host name and e-mail address in text, with its offset.
func names(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for end := 0; ; {
			dot := bytes.IndexByte(text[end:], '.')
			if dot < 0 {
				return
			}
			dot += end
			start := end + nameStart(text[end:], dot-end, labelByte)
			end = hostEnd(text, dot)
			// In first.last@ and first.last+tag@, the dot is not a host's.
			if startsWithAtSign(text[end:]) || byteAt(text, end) == '+' && isMailbox(text, end) {
				continue
			}
			start, stop := trimHost(text, start, end)
			var more bool
			switch sign := atSignBefore(text, start); {
			case start == stop:
				continue
			case sign < 0:
				more = yield(start, text[start:stop])
			default:
				more = yieldMailboxes(text, sign, start, stop, yield)
			}
			if !more {
				return
			}
		}
	}
}

// encodedAtSign is an @ as a URL's query has it.
const encodedAtSign = "%40"

func startsWithAtSign(text []byte) bool {
	return byteAt(text, 0) == '@' || bytes.HasPrefix(text, []byte(encodedAtSign))
}

// atSignBefore returns the offset of the @ that ends at offset i, or -1 if there is none.
func atSignBefore(text []byte, i int) int {
	if bytes.HasSuffix(text[:i], []byte(encodedAtSign)) {
		return i - len(encodedAtSign)
	}
	if byteAt(text, i-1) == '@' {
		return i - 1
	}
	return -1
}

// yieldMailboxes yields each reading of the e-mail address that has its @ at offset
// sign and its host in text[start:stop]. It returns false as soon as yield does.
func yieldMailboxes(text []byte, sign, start, stop int, yield func(int, []byte) bool) bool {
	host := text[start:stop]
	for from := range mailboxStarts(text, sign) {
		name := text[from:stop]
		if from > sign {
			name = host
		} else if text[sign] == '%' {
			name = slices.Concat(text[from:sign], []byte("@"), host)
		}
		if !yield(from, name) {
			return false
		}
	}
	return true
}

// isAllowedAfterLabel reports whether name is a label and then an allowed mailbox at a listed
// domain. If mail.example is listed with an exception for joe@mail.example, then
// from=joe@mail.example must not be reported as a different mailbox at that domain.
func isAllowedAfterLabel(set Set, name []byte) bool {
	label := bytes.LastIndexByte(name, '=')
	return label >= 0 && !set.ContainsText(bytes.TrimLeft(name[label+1:], "'.")) &&
		set.ContainsText(name[bytes.LastIndexByte(name, '@')+1:])
}

// isMailbox reports whether the word that continues at offset i ends in an @.
func isMailbox(text []byte, i int) bool {
	near := text[:min(i+maxMailbox, len(text))]
	return byteAt(text, nameEnd(near, i, mailboxByte)) == '@'
}

// trimHost drops punctuation, an escape and tcpdump's .port from
// text[start:end]. It returns an empty span unless a name with a dot is left.
func trimHost(text []byte, start, end int) (int, int) {
	start = min(skipEscape(text, start), end)
	for start < end && (text[start] == '.' || text[start] == '-') {
		start++
	}
	host := text[start:end]
	host = host[:jointByte.start(host, len(host))]
	last := bytes.LastIndexByte(host, '.')
	if last > 0 && addrtext.IsPort(host[last+1:]) {
		host = host[:last]
		last = bytes.LastIndexByte(host, '.')
	}
	if last <= 0 || digit.at(host, last+1) {
		return start, start
	}
	return start, start + len(host)
}

// mailboxStarts yields each offset where an e-mail address may begin, given the offset of
// its @. There can be several, since "=" may be part of a mailbox or may end a label, as in
// from=joe@mail.example. If nothing stands before the @, it yields the offset after it.
func mailboxStarts(text []byte, at int) iter.Seq[int] {
	return func(yield func(int) bool) {
		floor := max(at-maxMailbox, 0)
		start := skipEscape(text, floor+nameStart(text[floor:], at-floor, mailboxByte))
		found := false
		for start < at {
			for text[start] == '\'' || text[start] == '.' || text[start] == '=' {
				start++
			}
			if start == at {
				break
			}
			found = true
			if !yield(start) {
				return
			}
			label := bytes.IndexByte(text[start:at], '=')
			if label < 0 {
				break
			}
			start += label + 1
		}
		if !found {
			yield(at + 1)
		}
	}
}

// nameStart is c.start, with the letters of every script as further members.
func nameStart(text []byte, i int, c *class) int {
	for {
		i = c.start(text, i)
		if byteAt(text, i-1) < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeLastRune(text[:i])
		if !domain.IsLetterOrDigit(r) {
			return i
		}
		i -= size
	}
}

// hostEnd returns where the name with a dot at offset i ends: at an ellipsis, if not before.
func hostEnd(text []byte, i int) int {
	for byteAt(text, i) == '.' {
		if byteAt(text, i+1) == '.' {
			return i + 1
		}
		i = nameEnd(text, i+1, labelByte)
	}
	return i
}

// nameEnd is c.end, with the letters of every script as further members.
func nameEnd(text []byte, i int, c *class) int {
	for {
		i = c.end(text, i)
		if byteAt(text, i) < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRune(text[i:])
		if !domain.IsLetterOrDigit(r) {
			return i
		}
		i += size
	}
}
