package cli

import (
	"github.com/bloomline/bloomline/internal/cli/keys"
)

// asWritten looks lines up a second time, with the white space that was trimmed from them.
// The command trims " ada " to "ada", but a Go program or dedupe may have added " ada " itself.
// The fields are buffers, reused from one batch to the next.
type asWritten struct {
	batch   keys.Batch // the untrimmed lines
	places  []int      // the index of each in the original batch
	scratch scratch
}

// ask looks up the untrimmed form of each line or cell of b that was trimmed and not found,
// and updates found. A CR or a byte-order mark does not count as trimmed. Otherwise every line
// of a file saved on Windows would be looked up twice, and have twice the false-positive rate.
func (w *asWritten) ask(m matcher, b *keys.Batch, found []bool) error {
	if !takesAnyText(m) {
		return nil
	}
	w.batch.Keys = w.batch.Keys[:0]
	w.places = w.places[:0]
	for i, matched := range found {
		if matched {
			continue
		}
		if line := b.Untrimmed(i); len(line) != len(b.Keys[i]) {
			w.batch.Keys = append(w.batch.Keys, line)
			w.places = append(w.places, i)
		}
	}
	if len(w.places) == 0 {
		return nil
	}
	answers, err := m.match(&w.batch, &w.scratch)
	for i, matched := range answers {
		found[w.places[i]] = matched
	}
	return err
}
