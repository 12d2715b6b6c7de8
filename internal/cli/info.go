package cli

import (
	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/counting"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/kinds/static"
)

type infoCmd struct {
	File string `arg:"" help:"A filter or a blocklist."`
	JSON bool   `help:"Print JSON."`
}

func (*infoCmd) Help() string {
	return `The whole file is read and checked against its checksum. The exit code is 2 if it is damaged.

Examples:

    bloomline info users.blf
    bloomline info --json users.blf | jq .estimated_count`
}

func (c *infoCmd) Run(e *env) error {
	inspect := inspectFilter
	if isBlocklist(c.File) {
		inspect = inspectBlocklist
	}
	f, err := inspect(c.File)
	if err != nil {
		return err
	}
	return printFacts(e.stdout, f, c.JSON)
}

var kindNames = map[file.Kind]string{file.Filter: "filter", file.Scalable: "growing", file.Counting: "counting", file.Blocklist: "blocklist"}

type filterFacts struct {
	Kind       string `json:"kind"`
	Keys       string `json:"keys"`
	IgnoreCase bool   `json:"ignore_case"`
	Seed       uint64 `json:"seed,string"` // JSON's numbers stop being exact at 2^53
	sizeFacts
	Layers         int     `json:"layers"`
	EstimatedCount uint64  `json:"estimated_count"`
	EstimatedRate  float64 `json:"estimated_rate"`
	Live           bool    `json:"live"`
	Kernel         string  `json:"kernel"`

	kind  file.Kind
	grows bool
}

func inspectFilter(path string) (facts, error) {
	f, err := kinds.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.RedisBloom() != nil {
		return inspectRedisBloom(f)
	}
	if t, ok := f.Store.(*static.Table); ok {
		return staticFactsOf(t), nil
	}
	stats, err := f.Stats()
	size := sizeOf(f.Kind, stats.Layers...)
	size.Rate = f.Rate
	if t, ok := f.Store.(*counting.Table); ok {
		size.setBytes(t.Size())
	}
	all := filterFacts{
		Kind: kindNames[f.Kind], kind: f.Kind, Keys: f.Keys.String(), IgnoreCase: f.IgnoreCase, Seed: f.Seed,
		sizeFacts: size, Layers: len(stats.Layers), EstimatedCount: stats.Count, EstimatedRate: stats.Rate,
		Live: stats.Live, Kernel: asm.Kernel(),
	}
	if s, ok := f.Store.(*scalable.Filter); ok {
		all.grows = s.Layout().Expansion > 0
	}
	if r, ok := f.Store.(*rolling.Filter); ok {
		return rollingFactsOf(r, all), err
	}
	return all, err
}

func (f filterFacts) describe(r *report) {
	r.add("kind", "%s", f.kind)
	if f.IgnoreCase {
		f.Keys += ", ignoring case"
	}
	r.add("keys", "%s", f.Keys)
	f.sizeFacts.describe(r)
	if f.grows {
		r.add("layers", "%d so far; the capacity grows, and the rate holds", f.Layers)
	} else if f.kind == file.Scalable {
		r.add("layers", "%d; the filter is non-scaling, so the capacity is fixed", f.Layers)
	}
	r.add("holds", "about %s keys (%.0f%% of the capacity)", grouped(f.EstimatedCount), 100*float64(f.EstimatedCount)/float64(f.Capacity))
	r.add("rate now", "%s", rate(f.EstimatedRate))
	r.add("seed", "%d", f.Seed)
	if f.Live {
		r.add("checksum", "none: a shared writer has the file open, or died with it open")
	} else {
		r.add("checksum", "verified")
	}
	r.add("kernel", "%s", f.Kernel)
}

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
	return coverageFacts{name, c.Entries, c.IPv4Addresses, c.IPv6Addresses.String(), c.Domains, c.Mailboxes}
}

func inspectBlocklist(path string) (facts, error) {
	set, err := blocklist.OpenMapped(path)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	info := set.Info()
	f := blocklistFacts{
		Kind: kindNames[file.Blocklist], coverageFacts: coverageOf("", info.Coverage), Lists: []coverageFacts{},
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
