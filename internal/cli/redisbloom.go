package cli

import (
	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/kinds"
)

type redisBloomFacts struct {
	Kind             string  `json:"kind"`
	Keys             string  `json:"keys"`
	Capacity         uint64  `json:"capacity"`
	Rate             float64 `json:"rate"`
	Bytes            uint64  `json:"bytes"`
	Layers           int     `json:"layers"`
	RedisBloomLayers int     `json:"redisbloom_layers"`
	EstimatedCount   uint64  `json:"estimated_count"`
	EstimatedRate    float64 `json:"estimated_rate"`
	Kernel           string  `json:"kernel"`

	title string
}

func inspectRedisBloom(f *kinds.Filter) (facts, error) {
	base := f.RedisBloom().Base
	later, err := f.Stats()
	if err != nil {
		return nil, err
	}
	facts := redisBloomFacts{
		Kind: "redisbloom", title: f.Kind.String(), Keys: f.Keys.String(), Capacity: f.Capacity, Rate: f.Rate, Bytes: base.Bytes,
		Layers: len(base.Layers) + len(later.Layers), RedisBloomLayers: len(base.Layers), EstimatedCount: f.Count, Kernel: asm.Kernel(),
	}
	for _, shape := range later.Layers {
		facts.Bytes += kinds.Size(f.Kind, shape)
	}
	err = f.Guard(func() error {
		facts.EstimatedRate = later.Rate + (1-later.Rate)*base.FalsePositives()
		return nil
	})
	return facts, err
}

func (f redisBloomFacts) describe(r *report) {
	r.add("kind", "%s", f.title)
	r.add("keys", "%s", f.Keys)
	r.add("capacity", "%s keys", grouped(f.Capacity))
	r.add("rate", "%s false positives when full", rate(f.Rate))
	r.add("size", "%s", byteSize(f.Bytes))
	r.add("layers", "%d of RedisBloom's, and %d of later adds", f.RedisBloomLayers, f.Layers-f.RedisBloomLayers)
	r.add("holds", "about %s keys", grouped(f.EstimatedCount))
	r.add("rate now", "%s", rate(f.EstimatedRate))
	r.add("checksum", "verified")
	r.add("kernel", "%s", f.Kernel)
}
