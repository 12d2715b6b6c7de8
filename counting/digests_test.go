package counting_test

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	kind "github.com/bloomline/bloomline/internal/kinds/counting"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// In a hex filter without lengths, the command added digests as bytes, and a program may have added
// them as text. At this rate, many removals meet a false positive for the other spelling.
func TestRemovalsFromAnOlderHexFilterLoseNoOtherKey(t *testing.T) {
	const n = 8000
	shape, err := core.Plan(n, 0.03)
	testenv.Check(t, err)
	table, err := kind.New(shape)
	testenv.Check(t, err)
	texts := make([]string, n)
	for i := range texts {
		digest := sha1.Sum(fmt.Append(nil, i))
		texts[i] = fmt.Sprintf("%x", digest)
		if i%2 == 0 {
			table.Add(xxh3.HashSeed(digest[:], 1))
		} else {
			table.Add(xxh3.HashStringSeed(texts[i], 1))
		}
	}
	var stored bytes.Buffer
	_, err = table.Write(&stored, file.Hashing{Keys: file.Hex, Seed: 1}, 0)
	testenv.Check(t, err)
	f, err := counting.Read[string](&stored)
	testenv.Check(t, err)

	gone, kept, answers := texts[:n/2], texts[n/2:], make([]bool, n/2)
	if removed := f.RemoveBatch(gone, answers); removed != len(gone) {
		t.Errorf("%d of %d keys were found for removal", removed, len(gone))
	}
	if found := f.ContainsBatch(kept, answers); found != len(kept) {
		t.Errorf("%d other keys were lost", len(kept)-found)
	}
	if found := f.ContainsBatch(gone, answers); found > len(gone)/10 {
		t.Errorf("%d of %d removed keys are still found", found, len(gone))
	}
}
