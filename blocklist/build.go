package blocklist

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/bloomline/bloomline/internal/exact/addrset"
	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/parse/domain"
)

// Build returns a Set of what the lists hold, less the allowlist. The Builder
// may be given more entries and built again.
//
// It returns [ErrTooManyLists], [ErrFeedWhere] for a [Where] condition whose column
// or value no feed had, or [mmap.ErrTooLarge] if the tables do not fit in memory.
func (b *Builder) Build() (*Set, error) {
	if len(b.lists) > maxLists {
		return nil, fmt.Errorf("%w: %d, where a blocklist holds %d", ErrTooManyLists, len(b.lists), maxLists)
	}
	if err := b.checkConditions(); err != nil {
		return nil, err
	}
	// A secret seed keeps others from choosing names that all pass the filter.
	c := contents{seed: rand.Uint64(), sections: make([][]byte, sectionLists+2*len(b.lists))}
	c.Allowlist.Entries = b.allow.entries
	c.Lists = make([]ListInfo, len(b.lists))
	for i, list := range b.lists {
		c.Lists[i].Name = list.name
		c.Lists[i].Entries = list.entries
		c.Total.Entries += list.entries
	}
	if err := c.addAddresses(b); err != nil {
		return nil, err
	}
	if err := c.addNames(b); err != nil {
		return nil, err
	}
	if err := c.addExceptions(b); err != nil {
		return nil, err
	}
	return c.finish()
}

// contents is what goes into a blocklist file.
type contents struct {
	summary
	seed     uint64
	sections [][]byte
}

func (c *contents) addAddresses(b *Builder) error {
	lists4 := make([]*addrset.Set4, len(b.lists))
	lists6 := make([]*addrset.Set6, len(b.lists))
	for i, list := range b.lists {
		// Changing the list is safe, since the allowlist can only grow.
		list.v4.Subtract(&b.allow.v4)
		list.v6.Subtract(&b.allow.v6)
		lists4[i], lists6[i] = &list.v4, &list.v6
		c.Lists[i].IPv4Addresses, c.Lists[i].IPv6Addresses = count(&list.v4, &list.v6)
	}
	union4, stored4, inverted4 := addrset.Combine(lists4)
	union6, stored6, inverted6 := addrset.Combine(lists6)
	c.Inverted4, c.Inverted6 = inverted4, inverted6
	for i := range b.lists {
		c.sections[sectionLists+2*i], c.sections[sectionLists+2*i+1] = stored4[i], stored6[i]
	}
	c.Total.IPv4Addresses, c.Total.IPv6Addresses = count(union4, union6)
	c.Allowlist.IPv4Addresses, c.Allowlist.IPv6Addresses = count(&b.allow.v4, &b.allow.v6)
	c.sections[sectionAllow4], c.sections[sectionAllow6] = b.allow.v4.Bytes(), b.allow.v6.Bytes()
	table4, err4 := union4.Table(c.seed)
	table6, err6 := union6.Table(c.seed)
	copy(c.sections[sectionIPv4:], table4)
	copy(c.sections[sectionIPv6:], table6)
	return errors.Join(err4, err6)
}

func count(v4 *addrset.Set4, v6 *addrset.Set6) (uint64, *big.Int) { return v4.Count(), v6.Count() }

func (c *contents) addNames(b *Builder) error {
	sections, err := c.nameTable([]*List{&b.allow}, &nameset.Table{}, func(name []byte, _ uint16, _ bool) {
		c.Allowlist.countName(name)
	})
	if err != nil {
		return err
	}
	copy(c.sections[sectionAllowNames:], sections)
	region, sections, err := pack(sections)
	if err != nil {
		return err
	}
	defer region.Close()
	allowed, err := nameset.Open(sections, c.seed, region)
	if err != nil {
		return err
	}
	sections, err = c.nameTable(b.lists, &allowed, func(name []byte, list uint16, first bool) {
		c.Lists[list].countName(name)
		if first {
			c.Total.countName(name)
		}
	})
	copy(c.sections[sectionNames:], sections)
	return err
}

// nameTable builds the sections for the lists' names, less those that except covers.
// It calls kept with each name, its list's number, and whether no earlier list has it.
func (c *contents) nameTable(lists []*List, except *nameset.Table, kept func([]byte, uint16, bool)) ([][]byte, error) {
	n := 0
	for _, list := range lists {
		list.names.Trim()
		n += list.names.Len()
	}
	return nameset.Build(c.seed, n, func(yield func([]byte, uint16) bool) {
		for i, list := range lists {
			for name := range list.names.All() {
				if !covers(except, name) && !yield(name, uint16(i)) {
					return
				}
			}
		}
	}, kept)
}

func (c *Coverage) countName(name []byte) {
	if domain.IsMailbox(name) {
		c.Mailboxes++
	} else {
		c.Domains++
	}
}

func (c *contents) finish() (*Set, error) {
	var err error
	if c.sections[sectionSummary], err = json.Marshal(c.summary); err != nil {
		return nil, err
	}
	region, sections, err := pack(c.sections)
	if err != nil {
		return nil, err
	}
	header := file.Header{Kind: file.Blocklist, Hashing: file.Hashing{Seed: c.seed}}
	return load(&file.File{Header: header, Sections: sections, Region: region})
}

// pack copies sections into one region, aligned as in a file.
func pack(sections [][]byte) (*mem.Region, [][]byte, error) {
	aligned := func(section []byte) int { return (len(section) + 63) &^ 63 }
	size := uint64(64)
	for _, section := range sections {
		size += uint64(aligned(section))
	}
	region, err := mem.Alloc(size)
	if err != nil {
		return nil, nil, err
	}
	packed, free := slices.Clone(sections), region.Bytes()
	for i, section := range sections {
		n := copy(free, section)
		packed[i] = free[:n]
		free = free[aligned(section):]
	}
	return region, packed, nil
}
