package feed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
	"github.com/bloomline/bloomline/internal/parse/domain"
)

// kind is what an entry lists. Where columns compete, the greater kind wins.
type kind uint8

const (
	nothing   kind = iota
	indicator      // a URL or a digest, which cannot be listed
	name
	address
)

// entry is one listed thing: a name, or the addresses first to last.
type entry struct {
	text        string // the name, or what reads as these addresses again
	first, last netip.Addr
}

func (e entry) kind() kind {
	if e.first.IsValid() {
		return address
	}
	return name
}

// kindOf returns what text is.
func kindOf(text string) kind {
	if len(text) >= 32 && isDigests(text) {
		return indicator
	}
	if !strings.ContainsAny(text, ".:[") {
		return nothing
	}
	if strings.IndexByte(text, ' ') > 0 && !mayBeAddress(text) && !strings.Contains(text, "://") {
		return nothing // a sentence, or a date and a time
	}
	switch e, err := parseEntry(text); {
	case err == nil:
		return e.kind()
	case errors.Is(err, errURL):
		return indicator
	}
	return nothing
}

// mayBeAddress is a quick test that spares most cells the parser.
func mayBeAddress(text string) bool {
	dots, colons := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '.':
			dots++
		case ':':
			colons++
		}
	}
	return dots >= 3 || colons >= 7 || colons >= 2 && strings.Contains(text, "::")
}

// isDigests reports whether text is a digest, or several with separators.
func isDigests(text string) bool {
	return strings.Trim(text[:32], hexDigits) == "" && strings.Trim(text, hexDigits+",;| ") == ""
}

const hexDigits = "0123456789abcdefABCDEF"

// bytesOf returns a view of s, which must not be written to.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// textOf is the reverse, for bytes that nothing will change.
func textOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func isAddr(text string) bool {
	_, ok := addrtext.Parse(bytesOf(text))
	return ok
}

// lowerASCII leaves other letters to package domain, which folds them the same under any Go.
func lowerASCII(text string) string {
	var lowered []byte
	for i := range len(text) {
		if c := text[i]; 'A' <= c && c <= 'Z' {
			if lowered == nil {
				lowered = []byte(text)
			}
			lowered[i] = c + 'a' - 'A'
		}
	}
	if lowered == nil {
		return text
	}
	return textOf(lowered)
}

// wholeName writes a name from a format in which one label is a top-level domain.
func wholeName(text string) string {
	text = strings.TrimSuffix(text, ".")
	if !strings.ContainsAny(text, ".:") {
		return "." + text
	}
	return text
}

// widen writes one to three octets as their network, so 10.1 is 10.1.0.0/16. It leaves other text as it is.
func widen(text string) string {
	octets := strings.TrimSuffix(text, ".")
	dots := strings.Count(octets, ".")
	if dots >= 3 || !isDigits(strings.ReplaceAll(octets, ".", "")) {
		return text
	}
	return octets + []string{".0.0.0/8", ".0.0/16", ".0/24"}[dots]
}

var (
	errNoEntry = errors.New("not an address, network, range, domain or e-mail address")
	errIPv4    = errors.New("not an IPv4 address, which is four numbers from 0 to 255")
	errIPv6    = errors.New("not an IPv6 address")
	errLength  = errors.New("the prefix length looks cut short")
	errURL     = errors.New("a URL cannot be listed, and its host may serve others: list the host if you mean all " +
		"of it")
)

// Threat reports write addresses so that nobody can click on them.
var refang = strings.NewReplacer(
	"[.]", ".", "(.)", ".", "{.}", ".", "[dot]", ".",
	"[:]", ":", "[@]", "@", "[at]", "@",
)

// parseEntry reads text, all of it, as one entry.
func parseEntry(text string) (e entry, err error) {
	if isPlainName(text) {
		return entry{text: text}, nil
	}
	addr, isHost := addrtext.Host(bytesOf(text))
	if !isHost && strings.ContainsAny(text, "[({") {
		text = refang.Replace(text)
		addr, isHost = addrtext.Host(bytesOf(text))
	}
	if isHost {
		return entry{text: text, first: addr, last: addr}, nil
	}
	if strings.Contains(text, "://") {
		return entry{text: text}, errURL
	}
	if host, length, found := strings.Cut(text, "/"); found && isNumeric(strings.TrimSpace(host)) {
		e, err = parseNetwork(strings.TrimSpace(host), strings.TrimSpace(length))
		e.text = text
		return e, err
	}
	if first, last, found := cutDash(text); found && isNumeric(first) && (isNumeric(last) || isDigits(last)) {
		e, err = parseRange(first, last)
		e.text = text
		return e, err
	}
	if isNumeric(text) {
		return entry{text: text}, whyNoAddress(text)
	}
	return parseName(text)
}

func cutDash(text string) (before, after string, found bool) {
	before, after, found = strings.Cut(text, "-")
	if !found {
		before, after, found = strings.Cut(text, "–")
	}
	return strings.TrimSpace(before), strings.TrimSpace(after), found
}

// isNumeric reports whether text is written as an address is, valid or not.
func isNumeric(text string) bool {
	if strings.Count(text, ":") >= 2 {
		text, _, _ = strings.Cut(text, "%")
		return len(strings.Trim(text, hexDigits+":.[]")) == 0
	}
	return strings.IndexByte(text, '.') > 0 && text[0] <= ':' && strings.Trim(text, "0123456789.:*") == ""
}

func isDigits(text string) bool { return len(text) > 0 && len(strings.Trim(text, "0123456789")) == 0 }

func whyNoAddress(text string) error {
	if strings.Count(text, ":") >= 2 {
		return errIPv6
	}
	if _, n := addrtext.LeadingIPv4(bytesOf(text)); n > 0 && n < len(text) && text[n] == ':' {
		return errors.New("the port is not a number from 0 to 65535")
	}
	return errIPv4
}

func parseAddr(text string) (netip.Addr, error) {
	if addr, ok := addrtext.Parse(bytesOf(text)); ok {
		return addr, nil
	}
	return netip.Addr{}, whyNoAddress(text)
}

func parseRange(firstText, lastText string) (e entry, err error) {
	if e.first, err = parseAddr(firstText); err != nil {
		return e, fmt.Errorf("the range's start is %w", err)
	}
	e.last, err = parseAddr(lastText)
	switch {
	case err != nil:
		return e, fmt.Errorf("the range's end is %w", err)
	case e.first.Is4() != e.last.Is4():
		return e, errors.New("the range has an IPv4 end and an IPv6 end")
	case e.last.Less(e.first):
		return e, errors.New("the range ends before it starts")
	}
	return e, nil
}

func parseNetwork(host, lengthText string) (entry, error) {
	addr, err := parseAddr(strings.Trim(host, "[]"))
	if err != nil {
		return entry{}, err
	}
	if addr.Is4() && strings.IndexByte(host, ':') >= 0 {
		addr = netip.AddrFrom16(addr.As16()) // its length counts all 128 bits
	}
	length, err := parseLength(addr, lengthText)
	if err != nil {
		return entry{}, err
	}
	network := netip.PrefixFrom(addr, length).Masked()
	// A /24 that lost its last digit would list a quarter of the Internet.
	if network.Addr() != addr && (length < 8 || addr.Is6() && length < 16) {
		return entry{}, fmt.Errorf("%w: if you mean all of %v, write that", errLength, network)
	}
	if network.Addr().Is4In6() && length > 96 {
		network = netip.PrefixFrom(network.Addr().Unmap(), length-96)
	}
	return entry{first: network.Addr(), last: netipx.PrefixLastIP(network)}, nil
}

// parseLength reads what follows the slash after addr: a prefix length, or for IPv4 a netmask.
func parseLength(addr netip.Addr, text string) (int, error) {
	if addr.Is4() && strings.IndexByte(text, '.') >= 0 {
		length, ok := maskLength(text)
		if !ok {
			return 0, errors.New("the netmask is not ones followed by zeros")
		}
		return length, nil
	}
	length, err := strconv.Atoi(text)
	if err != nil || !isDigits(text) || length > addr.BitLen() {
		return 0, fmt.Errorf("the prefix length is not a number from 0 to %d", addr.BitLen())
	}
	return length, nil
}

// maskLength returns the prefix length of a netmask such as 255.255.255.0.
func maskLength(text string) (int, bool) {
	addr, n := addrtext.LeadingIPv4(bytesOf(text))
	if n == 0 || n < len(text) {
		return 0, false
	}
	mask := binary.BigEndian.Uint32(addr.AsSlice())
	length := bits.LeadingZeros32(^mask)
	return length, length == bits.OnesCount32(mask)
}

// fieldSuffixes end column names such as tshark's ip.src, and are no top-level domains.
var fieldSuffixes = map[string]bool{
	"ip": true, "src": true, "dst": true, "addr": true, "address": true, "port": true, "domain": true,
}

func isPlainName(text string) bool {
	return text != "" && text[len(text)-1] >= 'a' && domain.IsPlain(text) && !fieldSuffixes[lastLabel(text)]
}

func lastLabel(text string) string { return text[strings.LastIndexByte(text, '.')+1:] }

func parseName(text string) (entry, error) {
	// A bare word is no entry, so a top-level domain is written .zip or *.zip.
	last := lastLabel(text)
	if last == text || fieldSuffixes[last] || strings.HasPrefix(last, "0x") {
		return entry{}, errNoEntry
	}
	// No top-level domain ends 198.51.100.x or 198.51.100.7a.
	if last != "" && (len(last) == 1 || last[0] <= '9') && isNumeric(text[:len(text)-len(last)]) {
		return entry{}, errIPv4
	}
	if inner, ok := strings.CutPrefix(text, "<"); ok && domain.IsMailbox(bytesOf(inner)) {
		text = strings.TrimSuffix(inner, ">")
	}
	for _, wildcard := range []string{"*.", ".", "*@", "@"} {
		if rest, ok := strings.CutPrefix(text, wildcard); ok && !domain.IsMailbox(bytesOf(rest)) {
			text = rest
			break
		}
	}
	var buf domain.Buffer
	if _, err := domain.Entry(&buf, bytesOf(text)); err != nil {
		return entry{}, fmt.Errorf("not a domain or e-mail address: %w", err)
	}
	return entry{text: text}, nil
}

// resemblesEntry reports whether a word was meant for an entry, valid or not, or is a URL or a digest.
func resemblesEntry(word string) bool {
	if kindOf(word) != nothing {
		return true
	}
	const dateOrNumber = `^(\d\d?\.\d\d?\.\d{4}|\d{4}[.-]\d\d?[.-]\d\d?(T.*)?|\d\d?:\d\d:\d\d(\.\d+)?|v?\d+\.\d+)$`
	hasInnerDot := strings.Contains(strings.TrimRight(word, ".:"), ".")
	hasMarks := hasInnerDot || strings.Count(word, ":") >= 2 || strings.IndexByte(word, '@') > 0
	return hasMarks && !matches(dateOrNumber, word) && !strings.Contains(word, " ") && !fieldSuffixes[lastLabel(word)]
}

// mentionsAddress reports whether there is an address anywhere in a line.
func mentionsAddress(line string) bool {
	isDelimiter := func(r rune) bool { return strings.ContainsRune(" \t,;|\"'=()", r) }
	for word := range strings.FieldsFuncSeq(line, isDelimiter) {
		if len(word) > len("::") && kindOf(word) == address {
			return true
		}
	}
	return matches(`\d+\.\d+\.\d+\.\d+`, line)
}
