package keytext

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

// ErrHex is the error of Hex.
var ErrHex = errors.New("is not a digest, which is an even number of hexadecimal digits from 16 to 128")

// DigestSeparators may stand between a digest and a note, or another digest.
const DigestSeparators = ": \t,;|\"'="

// Hex decodes the digest that text begins with into buffer, and returns what follows it.
// It also reads "SHA1 (file) = digest", as BSD and OpenSSL write.
func Hex(buffer *[core.LongestDigest]byte, text []byte) (digest, rest []byte, err error) {
	text = bytes.TrimPrefix(text, []byte(`\`)) // sha1sum starts a line so if the file's name has escapes.
	evenLength := min(len(text), 2*core.LongestDigest) &^ 1
	n, _ := hex.Decode(buffer[:], text[:evenLength]) // It stops at the first byte that is not a digit.
	rest = text[2*n:]
	if n >= core.ShortestDigest && (len(rest) == 0 || strings.IndexByte(DigestSeparators, rest[0]) >= 0) {
		return buffer[:n], rest, nil
	}

	at := bytes.LastIndex(text, []byte("= "))
	if at < 0 || !bytes.HasSuffix(bytes.TrimSuffix(text[:at], []byte(" ")), []byte(")")) {
		return nil, nil, ErrHex
	}
	if digest = core.DecodeDigest(buffer, text[at+2:]); digest == nil {
		return nil, nil, ErrHex
	}
	return digest, nil, nil
}

// NextDigest returns rest from its first digest on, or nil if it has none. A long number
// or a salt must not pass for a digest, so a field counts only if it has the length of a
// common digest, or that of the digest before it.
func NextDigest(rest []byte, sizeBefore int) []byte {
	var buffer [core.LongestDigest]byte
	for len(rest) >= 2*core.ShortestDigest {
		end := bytes.IndexAny(rest, DigestSeparators)
		if end < 0 {
			end = len(rest)
		}
		size := len(core.DecodeDigest(&buffer, rest[:end]))
		if size == sizeBefore || file.LengthOf(size) != file.OtherLength {
			return rest
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return nil
}
