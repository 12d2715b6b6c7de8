package blocklist

import (
	"bytes"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
)

// ContainsText takes text as one IP address, domain or e-mail address, and
// reports whether that is listed. Spaces around it and a port after it are
// ignored, and padded octets are decimal. Malformed IPv6 text allocates.
func (s *Set) ContainsText(text []byte) bool {
	text = bytes.TrimSpace(text)
	if addr, ok := addrtext.Host(text); ok {
		return s.ContainsAddr(addr)
	}
	return s.containsName(withoutPort(text))
}

// TextLists returns the names of the lists that hold text, which it reads as [Set.ContainsText]
// does. The names are those that [Set.AddrLists] or [Set.NameLists] would return.
func (s *Set) TextLists(text []byte) []string {
	text = bytes.TrimSpace(text)
	if addr, ok := addrtext.Host(text); ok {
		return s.AddrLists(addr)
	}
	return s.NameLists(string(withoutPort(text)))
}

func withoutPort(text []byte) []byte {
	if name, port, _ := bytes.Cut(text, []byte{':'}); addrtext.IsPort(port) {
		return name
	}
	return text
}
