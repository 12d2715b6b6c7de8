package blocklist

import (
	"net/netip"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/internal/exact/addrset"
	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/parse/domain"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Builder gathers named lists and an allowlist for a [Set]. Its methods are for
// one goroutine at a time, but each of its lists may be filled by a different one.
type Builder struct {
	lists  []*List
	byName map[string]*List
	allow  List
}

// NewBuilder returns a Builder with no lists.
func NewBuilder() *Builder { return &Builder{} }

// List returns the list of that name, which starts empty. A Set holds at most 4096 lists.
func (b *Builder) List(name string) *List {
	list := b.byName[name]
	if list == nil {
		list = &List{name: name}
		if b.byName == nil {
			b.byName = map[string]*List{}
		}
		b.byName[name] = list
		b.lists = append(b.lists, list)
	}
	return list
}

// Allowlist returns the list of what is never listed, whatever any list or ban says.
func (b *Builder) Allowlist() *List {
	b.allow.allows = true
	return &b.allow
}

// List is one list of a [Builder]. Entries may repeat and overlap, in any order.
type List struct {
	name    string
	entries uint64
	v4      addrset.Set4
	v6      addrset.Set6
	names   nameset.Bag
	except  nameset.Bag
	allows  bool          // it is the allowlist
	scratch domain.Buffer // here, since a local one would be allocated for each name

	conditions []table.Condition // that its feeds were read with
}

// AddAddr adds one address. A mapped IPv4 address is IPv4, and a zone is dropped.
// It returns [ErrInvalid] for the zero Addr.
func (l *List) AddAddr(addr netip.Addr) error { return l.AddRange(addr, addr) }

// AddPrefix adds a network, ignoring its host bits. One inside ::ffff:0:0/96 is
// IPv4. That prefix itself, which IPv6 bogon lists hold, lists no IPv4 address.
// It returns [ErrInvalid] for a prefix that is not valid.
func (l *List) AddPrefix(prefix netip.Prefix) error {
	if !prefix.IsValid() {
		return invalid("invalid network")
	}
	return l.AddRange(prefix.Masked().Addr(), netipx.PrefixLastIP(prefix))
}

// Overlaps reports whether the list holds any address of a network. After
// [Builder.Build], it no longer holds those that the allowlist does.
func (l *List) Overlaps(network netip.Prefix) bool {
	if !network.IsValid() {
		return false
	}
	first, last := network.Masked().Addr(), netipx.PrefixLastIP(network)
	if addrset.IsIPv4(first) {
		return l.v4.Overlaps(addrset.V4Of(first), addrset.V4Of(last))
	}
	return l.v6.Overlaps(addrset.V6Of(first), addrset.V6Of(last))
}

var (
	firstMapped = netip.MustParseAddr("::ffff:0.0.0.0")
	lastMapped  = netip.MustParseAddr("::ffff:255.255.255.255")
)

// AddRange adds the addresses from first to last, both included. It returns [ErrInvalid]
// if either is the zero Addr, if they are of different families, or if last comes first.
func (l *List) AddRange(first, last netip.Addr) error {
	if !first.IsValid() || !last.IsValid() {
		return errInvalidAddr
	}
	switch {
	case addrset.IsIPv4(first) && addrset.IsIPv4(last) && (first != firstMapped || last != lastMapped):
		from, to := addrset.V4Of(first), addrset.V4Of(last)
		if to < from {
			return errReversed(first, last)
		}
		l.v4.Add(from, to)
	case first.Is4() || last.Is4():
		return invalid("the range %s-%s mixes IPv4 and IPv6", first.WithZone(""), last.WithZone(""))
	case last.WithZone("").Less(first.WithZone("")):
		return errReversed(first, last)
	default:
		l.v6.Add(addrset.V6Of(first), addrset.V6Of(last))
	}
	l.entries++
	return nil
}

func errReversed(first, last netip.Addr) error {
	return invalid("the range %s-%s ends before it starts", first.WithZone(""), last.WithZone(""))
}

// AddName adds a domain, which covers its subdomains and their mailboxes, or an
// e-mail address, which covers only itself. Letter case, a final dot and the
// spelling of an international name make no difference. It returns [ErrInvalid]
// for text that is neither.
func (l *List) AddName(name string) error {
	err := l.addTo(&l.names, name)
	if err == nil {
		l.entries++
	}
	return err
}

// ExceptName takes a name, and what is under it, out of the domains above it in
// this list alone. A name further under it that the list has is still listed.
// It returns [ErrInvalid] as [List.AddName] does, and for the allowlist, which takes no exceptions.
func (l *List) ExceptName(name string) error {
	if l.allows {
		return invalid("the allowlist takes no exceptions")
	}
	return l.addTo(&l.except, name)
}

func (l *List) addTo(bag *nameset.Bag, name string) error {
	key, err := domain.Entry(&l.scratch, bytesOf(name))
	if err != nil {
		return invalid("%.80q is not a domain or e-mail address: %w", name, err)
	}
	bag.Add(key)
	return nil
}
