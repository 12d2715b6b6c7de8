package logscan

import (
	"bytes"
	"encoding/hex"
	"iter"
)

// valueByte is what one value in a URL may hold.
var valueByte = classOf(digitBytes + letterBytes + "%.:/-_+~!*'(),;=@[]")

// encodedValues yields the offset and bytes of each value in which an escape may
// hide an address or name: that of a letter, a digit, a colon, a dot, or another
// escape's percent sign.
func encodedValues(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; ; {
			skip := bytes.IndexByte(text[at:], '%')
			if skip < 0 {
				return
			}
			at += skip + 1
			c, _ := hexByte(text[at:])
			mayHide := c == ':' || c == '.' || c == '%' || wordByte[c]
			if !mayHide {
				continue
			}
			start := valueByte.start(text, at)
			at = valueByte.end(text, at)
			if !yield(start, text[start:at]) {
				return
			}
		}
	}
}

// appendDecoded undoes percent-encoding, however often it was applied. Unlike
// net/url, it keeps a stray percent sign and goes on.
func appendDecoded(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		for c == '%' {
			decoded, ok := hexByte(text[i+1:])
			if !ok {
				break
			}
			c = decoded
			i += 2
		}
		dst = append(dst, c)
	}
	return dst
}

// hexByte reads the two hex digits that text begins with.
func hexByte(text []byte) (c byte, ok bool) {
	var decoded [1]byte
	n, _ := hex.Decode(decoded[:], text[:min(len(text), 2)])
	return decoded[0], n == 1
}
