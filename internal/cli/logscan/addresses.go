package logscan

import (
	"bytes"
	"net/netip"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
)

// quadAt returns the dotted quad, if any, that has its first dot at the given offset, and
// where it starts and ends. The caller must still check that it is not a version number.
func quadAt(text []byte, dot int) (quad netip.Addr, start, end int) {
	start = skipEscape(text, wordByte.start(text, dot))
	followsLabel := byteAt(text, start-1) == '.' && wordByte.at(text, start-2) // as in 1.3.6.1.4
	if start >= dot || followsLabel {
		return netip.Addr{}, 0, 0
	}
	quad, n := addrtext.LeadingIPv4(text[start:])
	if n == 0 || !endsAddress(text, start, start+n) {
		return netip.Addr{}, 0, 0
	}
	return quad, start, start + n
}

// endsAddress reports whether what follows a dotted quad leaves it an address,
// rather than the head of a host name, a file name or a longer number.
func endsAddress(text []byte, start, end int) bool {
	if byteAt(text, end) != '.' || !wordByte.at(text, end+1) {
		return !wordByte.at(text, end)
	}
	after := wordByte.end(text, end+1)
	if addrtext.IsPort(text[end+1 : after]) {
		return byteAt(text, after) != '.' || !wordByte.at(text, after+1)
	}
	// tcpdump without -n names the port: 198.51.100.7.https > 192.0.2.1.ssh:
	const arrow = " > "
	portEnd := labelByte.end(text, after)
	return bytes.HasSuffix(text[:start], []byte(arrow)) || bytes.HasPrefix(text[portEnd:], []byte(arrow))
}

// ipv6At returns the address, if any, in the run of hex digits, colons and
// dots around a colon. It also returns where that run ends.
func ipv6At(text []byte, colon int) (addr netip.Addr, next int) {
	start, next := ipv6Byte.start(text, colon), ipv6Byte.end(text, colon)
	// The run may begin inside a label (src:2001:db8::1) or an escape.
	firstEnd := hexDigit.end(text, start)
	word := skipEscape(text, wordByte.start(text, firstEnd))
	if word < start {
		start = firstEnd + 1
	} else {
		start = word
	}
	if start >= next {
		return netip.Addr{}, next
	}
	run := bytes.TrimLeft(text[start:next], ".")
	if before, _, ok := bytes.Cut(run, []byte("..")); ok {
		run = before
	} else if wordByte.at(text, next) { // The run ends inside a word, as in 2001:db8::1:error.
		run = run[:max(bytes.LastIndexAny(run, ":."), 0)]
	}
	return ipv6In(run), next
}

// ipv6In reads the address in a run of hex digits, colons and dots. It ignores a port, and punctuation at either end.
func ipv6In(run []byte) netip.Addr {
	run = bytes.TrimSuffix(run, []byte("."))
	// At either end, two colons belong to the address, but one or three leave one over.
	if byteAt(run, 0) == ':' && (byteAt(run, 1) != ':' || byteAt(run, 2) == ':') {
		run = run[1:]
	}
	if n := len(run); byteAt(run, n-1) == ':' && (byteAt(run, n-2) != ':' || byteAt(run, n-3) == ':') {
		run = run[:n-1]
	}
	addr, ok := addrtext.Parse(run)
	if cut := bytes.LastIndexAny(run, ":."); !ok && cut > 0 && addrtext.IsPort(run[cut+1:]) {
		run = run[:cut]
		addr, ok = addrtext.Parse(run)
	}
	// A lone :: is punctuation far more often than an address.
	if !ok || bytes.IndexByte(run, ':') < 0 || addr.IsUnspecified() || isHardwareID(run) {
		return netip.Addr{}
	}
	return addr
}

// isHardwareID reports whether run is eight pairs of hex digits, as an EUI-64 or a WWN is written.
func isHardwareID(run []byte) bool {
	for i := 2; i < len(run); i += 3 {
		if run[i] != ':' {
			return false
		}
	}
	return len(run) == 23
}
