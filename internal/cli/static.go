package cli

import (
	"fmt"

	"github.com/bloomline/bloomline/internal/file"
)

// staticSize is what plan and info both say of a static filter.
type staticSize struct {
	sizeFacts
	EstimatedRate float64 `json:"estimated_rate"`
	Levels        int     `json:"levels"`
}

func (f staticSize) describe(r *report) {
	r.add("holds", "%s keys, and takes no more", grouped(f.Capacity))
	r.add("rate", "%s false positives (%s was asked for)", rate(f.EstimatedRate), rate(f.Rate))
	r.add("size", "%s (%.1f bits a key)", byteSize(f.Bytes), f.BitsPerKey)
	r.add("blocks", "%s, in %d levels", grouped(f.Blocks), f.Levels)
}

// staticFacts is what info says of a static filter.
type staticFacts struct {
	keyFacts
	staticSize
	EstimatedCount uint64 `json:"estimated_count"` // exact, under the other kinds' name
	Kernel         string `json:"kernel"`
}

func staticFactsOf(all filterFacts) staticFacts {
	size := staticSize{sizeFacts: all.sizeFacts, EstimatedRate: all.EstimatedRate, Levels: len(all.facts.Levels)}
	return staticFacts{keyFacts: all.keyFacts, staticSize: size, EstimatedCount: all.EstimatedCount, Kernel: all.Kernel}
}

func (f staticFacts) describe(r *report) {
	f.keyFacts.describe(r)
	f.staticSize.describe(r)
	r.add("seed", "%d", f.Seed)
	r.add("checksum", "verified")
	r.add("kernel", "%s", f.Kernel)
}

// refuseStatic says why no command changes a static filter, if any of the files holds one.
func refuseStatic(paths ...string) error {
	for _, path := range paths {
		if kindOf(path) == file.Static {
			return fmt.Errorf("%s holds a %s, whose bits are solved for all of its keys at once, so it cannot "+
				"change or merge; run `bloomline build --static` again with all the keys", path, file.Static)
		}
	}
	return nil
}
