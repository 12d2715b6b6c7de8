package logscan

import (
	"bytes"
	"strings"
)

// class is a set of bytes.
type class [256]bool

func classOf(members string) *class {
	var c class
	for _, b := range []byte(members) {
		c[b] = true
	}
	return &c
}

const (
	digitBytes  = "0123456789"
	upperBytes  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letterBytes = upperBytes + "abcdefghijklmnopqrstuvwxyz"
	hexBytes    = digitBytes + "abcdefABCDEF"
)

var (
	digit       = classOf(digitBytes)
	letter      = classOf(letterBytes)
	upper       = classOf(upperBytes)
	hexDigit    = classOf(hexBytes)
	wordByte    = classOf(digitBytes + letterBytes)
	ipv6Byte    = classOf(hexBytes + ":.")
	productByte = classOf(digitBytes + letterBytes + "._-")
	constByte   = classOf(upperBytes + "_")
	colourByte  = classOf(digitBytes + ";")
	assignByte  = classOf(`"':= `)
)

// at reports whether text has a member at offset i, which may be out of range.
func (c *class) at(text []byte, i int) bool { return uint(i) < uint(len(text)) && c[text[i]] }

// start returns where the run of members that ends at offset i begins.
func (c *class) start(text []byte, i int) int {
	for c.at(text, i-1) {
		i--
	}
	return i
}

// end returns where the run of members that begins at offset i ends.
func (c *class) end(text []byte, i int) int {
	for c.at(text, i) {
		i++
	}
	return i
}

// byteAt returns text[i], or 0 out of range.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// skipEscape returns where the word at offset i really begins: its first bytes
// may be the tail of \n, \x22, \u003c, %20, syslog's #011 or a terminal's colour code.
func skipEscape(text []byte, i int) int {
	switch c := byteAt(text, i); byteAt(text, i-1) {
	case '\\':
		switch {
		case c == 'u' && hexDigit.end(text, i+1) >= i+5:
			return i + 5
		case c == 'x' && hexDigit.end(text, i+1) >= i+3:
			return i + 3
		case strings.IndexByte("nrt", c) >= 0:
			return i + 1
		}
	case '%':
		if hexDigit.end(text, i) >= i+2 {
			return i + 2
		}
	case '#':
		code := string(text[i:min(i+3, len(text))])
		isTabOrLineEnd := code == "011" || code == "012" || code == "015"
		if isTabOrLineEnd && byteAt(text, i+3) != '.' {
			return i + 3
		}
	case '[', ';':
		end := digit.end(text, i)
		if byteAt(text, end) == 'm' && bytes.HasSuffix(text[:colourByte.start(text, i)], []byte("\x1b[")) {
			return end + 1
		}
	}
	return i
}
