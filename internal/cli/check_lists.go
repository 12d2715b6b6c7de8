package cli

import (
	"errors"
	"slices"

	"github.com/bloomline/bloomline/internal/cli/keys"
)

var errListsNeedBlocklist = errors.New("--lists needs a blocklist, since a filter has no lists")

// offerWithLists selects the listed lines of a batch, each after the names of its lists and a tab.
func (c *checker) offerWithLists(m matcher, b *keys.Batch, found []bool) error {
	set, ok := m.(blocklistMatcher)
	if !ok {
		return errListsNeedBlocklist // --follow has moved to a filter
	}
	var output []byte
	for text, lineKeys := range b.KeysByLine(len(found)) {
		listed := slices.Contains(found[:len(lineKeys)], true)
		if found = found[len(lineKeys):]; !listed {
			continue
		}
		var lists []string
		for _, key := range lineKeys {
			lists = append(lists, set.TextLists(key)...)
		}
		slices.Sort(lists)
		output = append(appendListNames(output[:0], slices.Compact(lists)), text...)
		c.picks.offer(output, true)
	}
	return nil
}

// appendListNames appends the names, comma-separated, and then a tab.
func appendListNames(out []byte, lists []string) []byte {
	for i, name := range lists {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, printable(name)...)
	}
	return append(out, '\t')
}
