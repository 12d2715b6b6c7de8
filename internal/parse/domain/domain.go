// Package domain converts domains and e-mail addresses to the one form in which a
// blocklist stores and compares them. This is called folding:
//
//	WWW.Bücher.example.  becomes  www.xn--bcher-kva.example
//	Joe@Mail.Example     becomes  joe@mail.example
//
// Fold serves lookups, and accepts anything. Entry serves lists, and refuses malformed names.
package domain

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxDomain  = 253
	maxLabel   = 63
	maxMailbox = 254
	// Punycode takes quadratic time. No name that fits in DNS is longer than this in UTF-8.
	maxInternational = 4 * maxDomain
)

// Buffer holds a folded name, so that ASCII names need no allocation.
type Buffer [maxMailbox + 2]byte

// Fold returns name in lower case, with its domain in Punycode and without a final dot.
// It refuses nothing, since a malformed name under a listed domain is still under that domain.
// If a name is too long, Fold keeps its end, which is still longer than any entry. The result
// may share memory with name or buf.
func Fold(buf *Buffer, name []byte) []byte {
	seen := classesIn(name)
	if seen&international != 0 {
		name = foldInternational(string(name))
	}
	if n := len(name); n > 0 && name[n-1] == '.' {
		name = name[:n-1]
	}
	name = name[max(0, len(name)-len(buf)):]
	if seen&upper == 0 {
		return name
	}
	for i, c := range name {
		buf[i] = c | class[c]&upper
	}
	return buf[:len(name)]
}

// classesIn tells what folding a name needs, and reads it eight bytes at a time. The result has
// the bit international if a byte is not ASCII, and the bit upper if there may be a capital.
func classesIn(name []byte) (seen byte) {
	if len(name) < 8 {
		for _, c := range name {
			seen |= class[c]
		}
		return seen
	}
	const each = 0x0101010101010101
	// In ASCII, the first sum sets a byte's top bit from A on, and the second after Z.
	capitals := func(word uint64) uint64 { return (word + (0x80-'A')*each) &^ (word + (0x7f-'Z')*each) }
	all := binary.LittleEndian.Uint64(name[len(name)-8:])
	capital := capitals(all)
	for ; len(name) > 8; name = name[8:] {
		word := binary.LittleEndian.Uint64(name)
		all |= word
		capital |= capitals(word)
	}
	switch {
	case all&(0x80*each) != 0:
		return international | upper
	case capital&(0x80*each) != 0:
		return upper
	}
	return 0
}

// These are the bits in the table class. upper is also the bit that turns a capital letter into the small one.
const (
	inLabel       = 0x01
	upper         = 0x20
	international = 0x80
)

var class = func() (class [256]byte) {
	for c := range class {
		switch {
		case c >= utf8.RuneSelf:
			class[c] = international
		case 'A' <= c && c <= 'Z':
			class[c] = upper
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_':
			class[c] = inLabel
		}
	}
	return class
}()

// Domain returns the domain of a mailbox, or name itself if it is not a mailbox.
func Domain(name []byte) []byte {
	for {
		at := bytes.IndexByte(name, '@') // Unlike LastIndexByte, this uses vector instructions.
		if at < 0 {
			return name
		}
		name = name[at+1:]
	}
}

// Narrowest returns the first two of the entries that would cover a folded name. Those are the
// mailbox, its domain, and then each Parent of that. The flags say which sorts of entry to consider.
func Narrowest(name []byte, mailboxes, domains bool) (first, second []byte) {
	if !domains {
		return name, nil
	}
	domain := Domain(name)
	if mailboxes && len(domain) < len(name) {
		return name, domain
	}
	return domain, Parent(domain)
}

// Parent returns a domain without its first label. That is empty for a top-level domain.
func Parent(domain []byte) []byte {
	if len(domain) > 0 {
		if dot := bytes.IndexByte(domain, '.'); dot >= 0 {
			return domain[dot+1:]
		}
	}
	return nil
}

// IsMailbox reports whether name is an e-mail address, and not a domain.
func IsMailbox(name []byte) bool { return bytes.IndexByte(name, '@') >= 0 }

// IsPlain is a quick test that passes most valid domains. It passes those that are short,
// already folded and of several labels, with a last label of two or more bytes that begins with a letter.
func IsPlain(name string) bool {
	start := 0 // of the last label
	for i := range len(name) {
		if name[i] == '.' && i > start {
			start = i + 1
		} else if class[name[i]] != inLabel {
			return false
		}
	}
	return len(name) <= maxLabel && start > 0 && len(name) > start+1 && name[start] >= 'a'
}

// Entry folds name and checks that it can be an entry.
func Entry(buf *Buffer, name []byte) ([]byte, error) {
	if len(name) > 2*maxInternational {
		return nil, errors.New("it is too long")
	}
	if !utf8.Valid(name) || bytes.ContainsRune(name, utf8.RuneError) {
		return nil, errors.New("it is not valid UTF-8")
	}
	folded := Fold(buf, name)
	domain := Domain(folded)
	if len(folded) > maxMailbox || len(domain) > maxDomain {
		return nil, errors.New("it is too long")
	}
	if len(domain) < len(folded) {
		if err := checkLocal(folded[:len(folded)-len(domain)-1]); err != nil {
			return nil, err
		}
	}
	if bytes.Contains(domain, []byte("xn--")) {
		if err := checkInternational(string(Domain(name))); err != nil {
			return nil, err
		}
	}
	return folded, checkDomain(domain)
}

// checkInternational refuses what would not survive conversion. A name that is
// already in Punycode is taken as it is: it resolves whatever it decodes to.
func checkInternational(domain string) error {
	if strings.IndexFunc(domain, func(r rune) bool { return r >= utf8.RuneSelf }) < 0 {
		return nil
	}
	if _, valid := toASCII(domain); !valid {
		return errors.New("it is not a valid international name")
	}
	return nil
}

func checkLocal(local []byte) error {
	if len(local) == 0 {
		return errors.New("nothing stands before the @")
	}
	quoted := len(local) >= 2 && local[0] == '"' && local[len(local)-1] == '"'
	for _, r := range string(local) {
		if unicode.IsControl(r) || !quoted && (unicode.IsSpace(r) || strings.ContainsRune(`"(),:;<>@[\]`, r)) {
			return fmt.Errorf("it has %q before the @", r)
		}
	}
	return nil
}

func checkDomain(domain []byte) error {
	var last []byte
	for label := range bytes.SplitSeq(domain, []byte{'.'}) {
		if len(label) == 0 {
			return errors.New("it has an empty label")
		}
		if len(label) > maxLabel {
			return fmt.Errorf("it has a label of more than %d letters", maxLabel)
		}
		for i, c := range label {
			if class[c] != inLabel {
				r, _ := utf8.DecodeRune(label[i:])
				return fmt.Errorf("its domain has %q", r)
			}
		}
		last = label
	}
	if len(bytes.Trim(last, "0123456789")) == 0 {
		return errors.New("it ends in a number")
	}
	return nil
}
