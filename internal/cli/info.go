package cli

import (
	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/kind"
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

// keyFacts says what a filter is, and how it hashes.
type keyFacts struct {
	Kind       string `json:"kind"`
	Keys       string `json:"keys"`
	IgnoreCase bool   `json:"ignore_case"`
	Digits     []int  `json:"digest_digits,omitempty"`
	Seed       uint64 `json:"seed,string"` // JSON's numbers stop being exact at 2^53

	header file.Header
}

func (f keyFacts) describe(r *report) {
	r.add("kind", "%s", f.header.Kind)
	if f.IgnoreCase {
		f.Keys += ", ignoring case"
	} else if len(f.Digits) > 0 {
		f.Keys += ", of " + keys.DigitsOf(f.header.Lengths) + " digits"
	}
	r.add("keys", "%s", f.Keys)
}

// filterFacts is what info says of a filter, unless its kind has a report of its own.
type filterFacts struct {
	keyFacts
	sizeFacts
	Layers         int     `json:"layers"`
	EstimatedCount uint64  `json:"estimated_count"`
	EstimatedRate  float64 `json:"estimated_rate"`
	Live           bool    `json:"live"`
	Kernel         string  `json:"kernel"`
	WindowSeconds  float64 `json:"window_seconds,omitempty"`
	EventTime      bool    `json:"event_time,omitempty"`

	facts kind.Facts
}

func inspectFilter(path string) (facts, error) {
	f, err := kinds.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	fill, err := f.Fill()
	if err != nil {
		return nil, err
	}
	stored := f.Store.Facts()
	all := filterFacts{
		keyFacts: keyFacts{
			Kind: f.KindName(), Keys: f.Keys.String(), IgnoreCase: f.IgnoreCase, Seed: f.Seed, header: f.Header,
		},
		sizeFacts:      sizeOf(stored),
		Layers:         stored.ForeignLayers + len(stored.Layers),
		EstimatedCount: fill.Count,
		EstimatedRate:  fill.Rate,
		Live:           f.IsLive(),
		Kernel:         asm.Kernel(),
		WindowSeconds:  stored.Window.Seconds(),
		EventTime:      stored.EventTime,
		facts:          stored,
	}
	if f.Lengths != file.AnyLength {
		all.Digits = f.Lengths.Digits()
	}
	switch f.Kind {
	case file.Static:
		return staticFactsOf(all), nil
	case file.RedisBloom:
		return redisBloomFactsOf(all), nil
	}
	return all, nil
}

func (f filterFacts) describe(r *report) {
	f.keyFacts.describe(r)
	f.sizeFacts.describe(r)
	if f.facts.Grows {
		r.add("layers", "%d so far; the capacity grows, and the rate holds", f.Layers)
	} else if f.header.Kind == file.Scalable {
		r.add("layers", "%d; the filter is non-scaling, so the capacity is fixed", f.Layers)
	}
	percentFull := 100 * float64(f.EstimatedCount) / float64(f.Capacity)
	r.add("holds", "about %s keys (%.0f%% of the capacity)", grouped(f.EstimatedCount), percentFull)
	r.add("rate now", "%s", rate(f.EstimatedRate))
	r.add("seed", "%d", f.Seed)
	if f.Live {
		r.add("checksum", "none: a shared writer has the file open, or died with it open")
	} else {
		r.add("checksum", "verified")
	}
	r.add("kernel", "%s", f.Kernel)
	if f.facts.Window != 0 {
		r.add("window", "%v; the capacity is for one window, and more keys fit at the same rate", f.facts.Window)
	}
	if f.EventTime {
		r.add("time", "taken from the events, so it stands still between runs")
	}
}
