package logscan

import (
	"bytes"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
	"github.com/bloomline/bloomline/internal/parse/domain"
)

// maxMailbox bounds the part before the @. The standard's 64 bytes are often
// passed by bounce addresses.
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
			if byteAt(text, end) == '@' || bytes.HasPrefix(text[end:], []byte("%40")) || byteAt(text, end) == '+' && isMailbox(text, end) {
				continue // first.last@ is no host
			}
			start, stop := trimHost(text, start, end)
			if start == stop {
				continue
			}
			sign := start - 1
			if bytes.HasSuffix(text[:start], []byte("%40")) { // as in a URL's query
				sign = start - len("%40")
			} else if byteAt(text, sign) != '@' {
				if !yield(start, text[start:stop]) {
					return
				}
				continue
			}
			for from := range mailboxStarts(text, sign) {
				name := text[from:stop]
				if from > sign {
					name = text[start:stop]
				} else if text[sign] == '%' {
					name = slices.Concat(text[from:sign], []byte("@"), text[start:stop])
				}
				if !yield(from, name) {
					return
				}
			}
		}
	}
}

// isAllowedAfterLabel reports whether name is a label and an allowed mailbox at a
// listed domain. Read as one mailbox, from=joe@mail.example would be listed.
func isAllowedAfterLabel(set Set, name []byte) bool {
	label := bytes.LastIndexByte(name, '=')
	return label >= 0 && !set.ContainsText(bytes.TrimLeft(name[label+1:], "'.")) &&
		set.ContainsText(name[bytes.LastIndexByte(name, '@')+1:])
}

// isMailbox reports whether the word that goes on at offset i ends in an @.
func isMailbox(text []byte, i int) bool {
	near := text[:min(i+maxMailbox, len(text))]
	return byteAt(text, nameEnd(near, i, mailboxByte)) == '@'
}

// trimHost drops punctuation, an escape and tcpdump's .port from
// text[start:end]. It returns an empty span unless a name with a dot is left.
func trimHost(text []byte, start, end int) (int, int) {
	for start = min(skipEscape(text, start), end); start < end && (text[start] == '.' || text[start] == '-'); {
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

// mailboxStarts yields each offset where the address with its @ at the given
// offset may begin. There can be several, since = both belongs in a mailbox
// and ends a label (from=joe@mail.example). With no mailbox it yields the host.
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
			if found = true; !yield(start) {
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
		if i = c.start(text, i); byteAt(text, i-1) < utf8.RuneSelf {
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
		if i = c.end(text, i); byteAt(text, i) < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRune(text[i:])
		if !domain.IsLetterOrDigit(r) {
			return i
		}
		i += size
	}
}
