package cli

import (
	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/file"
)

// blocklistFacts is what info says of a blocklist.
type blocklistFacts struct {
	Kind string `json:"kind"`
	coverageFacts
	Lists     []coverageFacts `json:"lists"`
	Allowlist coverageFacts   `json:"allowlist"`
	Bans      int             `json:"bans"`
	Bytes     uint64          `json:"bytes"`
	Kernel    string          `json:"kernel"`

	info blocklist.Info
}

// coverageFacts gives addresses as decimal strings, since IPv6 has 2^128 of them.
type coverageFacts struct {
	Name          string `json:"name,omitempty"`
	Entries       uint64 `json:"entries"`
	IPv4Addresses uint64 `json:"ipv4_addresses,string"`
	IPv6Addresses string `json:"ipv6_addresses"`
	Domains       uint64 `json:"domains"`
	Mailboxes     uint64 `json:"mailboxes"`
}

func coverageOf(name string, c blocklist.Coverage) coverageFacts {
	return coverageFacts{
		Name:          name,
		Entries:       c.Entries,
		IPv4Addresses: c.IPv4Addresses,
		IPv6Addresses: c.IPv6Addresses.String(),
		Domains:       c.Domains,
		Mailboxes:     c.Mailboxes,
	}
}

func inspectBlocklist(path string) (facts, error) {
	set, err := blocklist.OpenMapped(path)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	info := set.Info()
	f := blocklistFacts{
		Kind: file.Blocklist.String(), coverageFacts: coverageOf("", info.Coverage), Lists: []coverageFacts{},
		Allowlist: coverageOf("", info.Allowlist), Bans: info.Bans, Bytes: info.Bytes, Kernel: asm.Kernel(), info: info,
	}
	for _, list := range info.Lists {
		f.Lists = append(f.Lists, coverageOf(list.Name, list.Coverage))
	}
	return f, nil
}

func (f blocklistFacts) describe(r *report) {
	r.add("kind", "%s", f.Kind)
	if f.Bans > 0 {
		r.add("bans", "%d", f.Bans)
	}
	r.add("size", "%s", byteSize(f.Bytes))
	r.add("checksum", "verified")
	r.add("kernel", "%s", f.Kernel)
	r.WriteString("\n")
	_ = writeCoverage(r, f.info) // a report takes every write
}
