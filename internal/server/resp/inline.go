package resp

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"strings"
)

const (
	maxInline = 64 << 10
	blanks    = " \t\r\n"
)

// httpLine matches an HTTP request line or Host header. A web page can post any body,
// and so any commands, to a local port, but the browser always sends these lines first.
var httpLine = regexp.MustCompile(`^(?i:POST\s|Host:|[A-Z]+ \S+ HTTP/\d\.\d\r?\n)`)

const errQuotes = ProtocolError("unbalanced quotes in request")

// splitInline appends the words of an inline command, which is one that a person could
// type. Words may be quoted as for redis-cli. The line must end in a newline.
func splitInline(words [][]byte, line []byte) ([][]byte, error) {
	for {
		line = bytes.TrimLeft(line, blanks)
		if len(line) == 0 {
			return words, nil
		}
		end := bytes.IndexAny(line, blanks+`"'`)
		word := line[:end:end]
		line = line[end:]
		if !isBlank(line[0]) {
			var ok bool
			if word, line, ok = appendQuoted(word, line); !ok {
				return nil, errQuotes
			}
		}
		words = append(words, word)
	}
}

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }

// appendQuoted appends the quoted text that starts the line. A blank must follow the closing quote.
func appendQuoted(word, line []byte) (whole, rest []byte, ok bool) {
	quote := line[0]
	for line = line[1:]; len(line) > 1; {
		c, width := line[0], 1
		switch {
		case c == quote:
			return word, line[1:], isBlank(line[1])
		case c == '\\' && (quote == '"' || line[1] == quote):
			c, width = unescape(line)
		}
		word = append(word, c)
		line = line[width:]
	}
	return nil, nil, false
}

// unescape decodes a backslash escape such as \n or \x41, and returns how many bytes it took.
func unescape(escape []byte) (c byte, width int) {
	if len(escape) >= 4 && escape[1] == 'x' {
		if decoded, err := hex.AppendDecode(nil, escape[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", escape[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return escape[1], 2
}
