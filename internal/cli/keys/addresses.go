package keys

import (
	"encoding/binary"
	"errors"
	"strings"
	"unsafe"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
	"github.com/bloomline/bloomline/internal/parse/feed"
)

// These errors complete the sentence `"text" ...`.
var (
	errNetwork = errors.New("names a network or range, which a Bloom filter cannot hold; " +
		"`bloomline compile` makes a blocklist that can")
	errColumns = errors.New("has more columns after the address; take the addresses with --column 1, " +
		"or give the feed to `bloomline compile`")
	errCell = errors.New("has an address among other columns; choose it with --column, " +
		"or give the feed to `bloomline compile`")
	errWords = errors.New("has more words after the address; cut them off, or give the feed to `bloomline compile`")
)

// feedWithin finds a network after other words, as in ipset's "add NAME 10.0.0.0/8"
// or in JSON, and an address in a middle column.
func feedWithin(line string) error {
	endsWord := func(c rune) bool { return strings.ContainsRune(separators, c) }
	for word := range strings.FieldsFuncSeq(line, endsWord) {
		if feed.BeginsWithNetwork(word) {
			return errNetwork
		}
	}
	for {
		end := strings.IndexAny(line, delimiters)
		if end < 0 {
			return nil
		}
		if isAddress(strings.Trim(line[:end], `" `)) {
			return errCell
		}
		line = line[end+1:]
	}
}

func anyMayBeAddress(keys [][]byte) bool {
	for _, key := range keys {
		if mayBeginWithAddress(key) {
			return true
		}
	}
	return false
}

// mayBeginWithAddress is a quick test that nearly all other text fails. An IPv4 address begins
// with a digit, or a quote, which sorts below it. An IPv6 address has a colon in its first 8 bytes.
func mayBeginWithAddress(key []byte) bool {
	if cap(key) < 8 {
		return true
	}
	const ones = 0x0101010101010101
	start := binary.LittleEndian.Uint64(key[:8])
	// The XOR turns each colon into a zero byte, and the subtraction then borrows from that byte's top bit.
	colons := start ^ ':'*ones
	hasColon := (colons-ones)&^colons&(0x80*ones) != 0
	return hasColon || byte(start) <= '9'
}

func isHex(c byte) bool { return c-'0' < 10 || c|0x20-'a' < 6 }

// feedLine returns the reason if text begins with an address and
// goes on as a feed's line does, and otherwise nil.
func feedLine(text []byte) error {
	line := unsafe.String(unsafe.SliceData(text), len(text)) // not kept
	first, rest := cutAddress(strings.TrimPrefix(line, `"`))
	if rest == "" {
		return nil
	}
	mayEndAddress := rest[0] == '/' || rest[0] == '-' || isSeparator(rest[0])
	if !mayEndAddress || !isAddress(first) {
		return nil
	}
	next := strings.TrimLeft(rest, `" `)
	switch {
	case rest[0] == '/' && len(rest) > 1 && rest[1] > '9': // a URL's path, of which there may be millions
		return nil
	case feed.BeginsWithNetwork(line):
		return errNetwork
	case !isSeparator(rest[0]):
		return nil
	case next == "" || strings.IndexByte(delimiters, next[0]) >= 0:
		return errColumns
	}
	return errWords
}

// cutAddress splits s after the characters that an address could have.
func cutAddress(s string) (address, rest string) {
	end := 0
	for end < len(s) && (isHex(s[end]) || s[end] == '.' || s[end] == ':') {
		end++
	}
	return s[:end], s[end:]
}

func isAddress(s string) bool {
	_, ok := addrtext.Parse([]byte(s))
	return ok
}

const (
	delimiters = "\t,;|"            // between a table's cells
	separators = delimiters + `" #` // after a key that is followed by more
)

func isSeparator(c byte) bool { return strings.IndexByte(separators, c) >= 0 }
