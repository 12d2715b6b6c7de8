package feed

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
)

var errRedirect = errors.New("this sends a name to a real address, and blocks neither")

// openHosts reads "0.0.0.0 NAME...". In the format sinkhole, any address blocks.
func openHosts(p *parser) func(string) error {
	readList := openList(p)
	return func(line string) error {
		words := strings.Fields(beforeHash(stripComment(line)))
		switch {
		case len(words) == 1 && isSinkhole(words[0]):
			return errSyntax
		case len(words) == 2 && words[0] == "0.0.0.0" && words[1] != words[0] && isAddr(words[1]):
			return p.other() // no resolver is asked for an address
		case !isHostsLine(words):
			return readList(line)
		}
		names := slices.DeleteFunc(words[1:], isSystemName)
		if isSinkhole(words[0]) || p.format.name == "sinkhole" {
			return p.add(blocks, names...)
		}
		for _, name := range names {
			_ = p.sink.ExceptName(name) // a listed domain must not take in a name whose line is skipped
		}
		return errRedirect
	}
}

// isSystemName reports whether a name is of the sort that every system's hosts file has.
func isSystemName(host string) bool {
	return !strings.Contains(host, ".") || host == "0.0.0.0" || isLocalhost(host)
}

func isLocalhost(host string) bool {
	return strings.HasPrefix(host, "localhost") && matches(`^localhost\d?(\.localdomain\d?)?\.?$`, host)
}

// isHostsLine reports whether words are an address and then a name that is sent to it.
func isHostsLine(words []string) bool {
	if len(words) < 2 {
		return false
	}
	target, host := words[0], words[1]
	if target != "0" && !isAddr(target) {
		return false
	}
	if host == "0.0.0.0" {
		return true
	}
	isWord := strings.ContainsFunc(host, unicode.IsLetter) && !isNumeric(host)
	return isWord && (isSinkhole(target) || kindOf(host) == name)
}

// isSinkhole reports whether names are sent to word to block them, or it is among
// the addresses in the hosts file that every system ships.
func isSinkhole(word string) bool {
	if word == "0" || word == "255.255.255.255" {
		return true
	}
	addr, ok := addrtext.Parse(bytesOf(word))
	isLocal6 := addr.Is6() && addr.As16()[0] >= 0xfe // link-local or multicast
	return ok && (addr.IsUnspecified() || addr.IsLoopback() || isLocal6)
}

// sharesAddress tells a hosts file from addresses that each have a name for a note.
func sharesAddress(sample []string) bool {
	names, most := map[string]int{}, 0
	for _, line := range sample {
		if words := strings.Fields(line); isHostsLine(words) {
			names[words[0]]++
			most = max(most, names[words[0]])
		}
	}
	return most > 1 && 2*most > len(sample)
}
