package keys

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Any bytes are a text key, so a line such as `192.0.2.1,scanner` or `{"id":7}` could be added
// whole. But nothing that is looked up later would match it. This file refuses such lines one
// by one, with the help of addresses.go. unquoted.go finds the tables that take several lines to tell.

// topLines is how many of an input's first lines get every test. Further down that would cost
// too much, so only a line that begins with an address is refused there.
const topLines = 100

// These errors complete the sentence `"text" ...`.
var (
	errDigest = errors.New("is a digest with a note; take the digests with --keys hex")
	errRange  = errors.New("is a digest less its first five digits, as a range of Pwned Passwords is; " +
		"put them back, and give --keys hex")
	errQuoted = errors.New("is a row of CSV with quotes; take its keys with --column")
	errJSON   = errors.New("is a record of JSON; name the key to take with --column")
)

// quotedCell matches a quoted cell beside a delimiter. The last cell may go on in the next line.
var quotedCell = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^"([^"]|"")*"[,;|\t]|[,;|\t] ?"([^"]|"")*"([,;|\t]|$)|[,;|\t]"([^"]|"")+$`)
})

// taggedDigest matches "SHA1 (file) = digest", as BSD and OpenSSL write.
var taggedDigest = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\w-]+ ?\(.*\) ?= [[:xdigit:]]{32,128}$`)
})

// refuseMoreThanKeys fails on a text key that is a network, or a key with more around it.
func refuseMoreThanKeys(b *Batch) error {
	if !b.isTop && !anyMayBeAddress(b.Keys) {
		return nil
	}
	for i, key := range b.Keys {
		if reason := whyNoKey(b, i); reason != nil {
			return fmt.Errorf("%s: %.80q %w. To keep whole lines as text keys, give --literal", b.Where(i), key, reason)
		}
	}
	return nil
}

// whyNoKey returns the reason to refuse key i of b, or nil.
func whyNoKey(b *Batch, i int) error {
	key := b.Keys[i]
	if mayBeginWithAddress(key) {
		if reason := feedLine(key); reason != nil {
			return reason
		}
	}
	if !b.isTop || i >= topLines || table.IsComment(key) {
		return nil
	}
	if reason := feedWithin(string(key)); reason != nil {
		return reason
	}
	if b.chunk == nil {
		return nil // The user chose this cell, so it may hold JSON or quotes.
	}
	return recordLine(key, b.Keys)
}

// recordLine returns the reason if a line holds a key among other things. A line
// that is only one quoted cell counts if at least half of its neighbours are such too.
func recordLine(line []byte, neighbours [][]byte) error {
	const rangeDigits = 35 // SHA-1's 40, less the five that name the range
	digits := hexDigits(line)
	switch {
	case isDigestWithNote(line), taggedDigest().Match(line):
		return errDigest
	case digits == rangeDigits && digits < len(line) && line[digits] == ':':
		return errRange
	case isJSONRecord(line):
		return errJSON
	case quotedCell().Match(line), isQuoted(line) && areMostlyQuoted(neighbours):
		return errQuoted
	}
	return nil
}

// isDigestWithNote reports whether a line begins with a digest of a usual length, and goes on.
func isDigestWithNote(line []byte) bool {
	digits := hexDigits(line)
	if digits == len(line) || digits%2 != 0 || file.LengthOf(digits/2) == file.OtherLength {
		return false
	}
	next := line[digits]
	return next == ':' || isSeparator(next) && next != '#'
}

func isJSONRecord(line []byte) bool {
	if len(line) <= 2 {
		return false
	}
	beginsRecord := line[0] == '{' || line[0] == '[' && line[1] == '"'
	return beginsRecord && json.Valid(line)
}

func isQuoted(line []byte) bool { return len(line) > 2 && line[0] == '"' && line[len(line)-1] == '"' }

func areMostlyQuoted(lines [][]byte) bool {
	unquoted := slices.DeleteFunc(slices.Clone(lines), isQuoted)
	return 2*len(unquoted) <= len(lines)
}

// hexDigits returns how many hexadecimal digits text begins with.
func hexDigits(text []byte) (n int) {
	for n < len(text) && isHex(text[n]) {
		n++
	}
	return n
}
