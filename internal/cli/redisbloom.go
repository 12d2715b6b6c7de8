package cli

// redisBloomFacts is what info says of a filter that was pulled from RedisBloom.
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

func redisBloomFactsOf(all filterFacts) redisBloomFacts {
	return redisBloomFacts{
		Kind: all.Kind, title: all.header.Kind.String(), Keys: all.Keys, Capacity: all.Capacity, Rate: all.Rate,
		Bytes: all.Bytes, Layers: all.Layers, RedisBloomLayers: all.facts.ForeignLayers,
		EstimatedCount: all.EstimatedCount, EstimatedRate: all.EstimatedRate, Kernel: all.Kernel,
	}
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
