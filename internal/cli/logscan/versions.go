package logscan

import (
	"bytes"
	"net/netip"
)

// maxAgent is how far back the start of a user agent is looked for.
const maxAgent = 512

// isVersion reports whether the dotted quad text[start:end] is introduced as a
// version: Chrome/120.0.0.0, rv:1.9.2.13, "version": "1.2.3.4", "Chromium";v="120.0.0.0".
func isVersion(text []byte, start, end int, quad netip.Addr) bool {
	if before, ok := cutSlash(text[:start]); ok {
		return !hasPort(text[end:]) && isProduct(before, quad)
	}
	label := labelBefore(text[:start])
	isLabel := hasSuffixFold(label, "version") || isWord(label, "rv") || isWord(label, "ver") ||
		bytes.HasSuffix(label, []byte(";v"))
	if !isLabel || hasPort(text[end:]) {
		return false
	}
	if bytes.ContainsAny(text[len(label):start], ":=") {
		return true
	}
	// Without a colon or an equals sign, the word may be a user's name or the end of a path.
	_, inPath := cutSlash(label[:productByte.start(label, len(label))])
	return !inPath && isRelease(quad)
}

// hasPort reports whether the text after a dotted quad begins with a port or a prefix length.
func hasPort(after []byte) bool {
	if c := byteAt(after, 0); c == ':' || c == '/' {
		return digit.at(after, 1)
	}
	return bytes.HasPrefix(after, []byte(" port "))
}

// isRelease reports whether quad's numbers are as small as a release's. That is so for one address in 512.
func isRelease(quad netip.Addr) bool {
	numbers := quad.As4()
	return max(numbers[1], numbers[2], numbers[3]) < 32
}

// cutSlash drops a final slash, which JSON and URLs may escape.
func cutSlash(text []byte) (before []byte, found bool) {
	if before, found = bytes.CutSuffix(text, []byte("/")); found {
		return bytes.TrimSuffix(before, []byte(`\`)), true
	}
	if hasSuffixFold(text, "%2f") {
		return text[:len(text)-len("%2f")], true
	}
	return text, false
}

// isProduct reports whether text ends in the name of a program whose version is quad. Users,
// hosts and folders also come before a slash, with or without capitals. Since a missed address
// is the worse error, this needs evidence: a well-known name, or a place in a user agent.
func isProduct(text []byte, quad netip.Addr) bool {
	start := min(skipEscape(text, productByte.start(text, len(text))), len(text))
	before, name := text[:start], text[start:]
	_, inPath := cutSlash(before)
	hasLetter := letter.at(name, digit.end(name, 0)) // Digits may come first, as in 360Browser.
	if inPath || !hasLetter {
		return false
	}
	return isRelease(quad) && isWellKnown(name) || !isPlace(name) && inUserAgent(before)
}

// isWellKnown reports whether name is a common browser or server that has four numbers in its version.
func isWellKnown(name []byte) bool {
	switch string(name) {
	case "Chrome", "Chromium", "HeadlessChrome", "CriOS", "Edg", "EdgA", "EdgiOS", "OPR", "Firefox", "openresty":
		return true
	}
	return bytes.HasSuffix(name, []byte("Browser"))
}

// isPlace reports whether name is a host as Java prints it (db.example/198.51.100.7),
// a protocol (SIP/198.51.100.7) or one of Squid's routes (HIER_DIRECT/198.51.100.7).
func isPlace(name []byte) bool {
	switch string(name) {
	case "tcp", "udp", "ip", "ip4", "localhost", "TCP", "UDP", "IP", "TLS", "SIP", "PJSIP", "DIRECT", "CARP":
		return true
	}
	isApp := bytes.HasPrefix(name, []byte("com.")) // as in com.example.app
	isHost := bytes.IndexByte(name, '.') >= 0 && !hasCapital(name) && !isApp
	isRoute := constByte.end(name, 0) == len(name) && bytes.IndexByte(name, '_') >= 0
	return isHost || isRoute
}

// inUserAgent reports whether the field that text ends in is a user agent.
func inUserAgent(text []byte) bool {
	text = text[max(len(text)-maxAgent, 0):]
	start := bytes.LastIndexAny(text, "\"\t\n=") + 1
	before, field := text[:start], text[start:]
	labelled := isAgentLabel(labelBefore(before))
	if followsReferrer(before) || labelled && bytes.HasSuffix(before, []byte(`"`)) {
		return true // The closing quote is still to come.
	}
	for _, opening := range []string{"Mozilla", "User-Agent:"} {
		if at := bytes.LastIndex(field, []byte(opening)); at >= 0 {
			return !hasFieldEnd(field[at:])
		}
	}
	return labelled && !hasFieldEnd(field)
}

func isAgentLabel(label []byte) bool {
	return isWord(label, "ua") || hasSuffixFold(label, "useragent") ||
		hasSuffixFold(label, "user_agent") || hasSuffixFold(label, "user-agent")
}

// followsReferrer reports whether text ends as the combined log format does where
// the user agent begins: with a quoted URL or dash, a space, and a quote.
func followsReferrer(text []byte) bool {
	text, found := bytes.CutSuffix(text, []byte(`" "`))
	if !found {
		return false
	}
	start := bytes.LastIndexAny(text, "\" \n") + 1
	referrer := text[start:]
	if byteAt(text, start-1) != '"' {
		return len(referrer) > maxAgent/2 // Only a URL is so long that its opening quote is out of reach.
	}
	return len(referrer) == 0 || string(referrer) == "-" || bytes.Contains(referrer, []byte("://"))
}

// hasFieldEnd reports whether a user agent without quotes, with which text begins, ends
// within text. It does at a delimiter outside brackets, and at a space if it spells its own
// spaces as + or %20, as IIS does.
func hasFieldEnd(text []byte) bool {
	firstWord, _, hasSpace := bytes.Cut(text, []byte(" "))
	if hasSpace && bytes.ContainsAny(firstWord, "+%") {
		return true
	}
	depth := 0
	for _, c := range text {
		switch c {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		case ',', ';', '|':
			if depth <= 0 {
				return true
			}
		}
	}
	return depth < 0
}

// labelBefore drops the quotes, signs and spaces that separate a label from its value.
func labelBefore(text []byte) []byte { return text[:assignByte.start(text, len(text))] }

// isWord reports whether the letters that text ends in are word.
func isWord(text []byte, word string) bool {
	return string(text[letter.start(text, len(text)):]) == word
}

func hasSuffixFold(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && bytes.EqualFold(text[len(text)-len(suffix):], []byte(suffix))
}

func hasCapital(name []byte) bool { return upper.at(name, 0) || bytes.ContainsAny(name, upperBytes) }
