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
		return errListsNeedBlocklist // with --follow, a filter has replaced the blocklist
	}
	var output []byte
	for line := range b.Lines(found) {
		if !line.Matched {
			continue
		}
		var lists []string
		for _, key := range line.Keys {
			lists = append(lists, set.TextLists(key)...)
		}
		slices.Sort(lists)
		output = appendListNames(output[:0], slices.Compact(lists))
		output = append(output, line.Text...)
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
