package cli

import (
	"github.com/bloomline/bloomline/internal/cli/keys"
)

// asWritten is the memory for looking a batch's lines up again, untrimmed.
type asWritten struct {
	batch   keys.Batch
	places  []int // of its keys in the first batch
	scratch scratch
}

// ask asks again for each absent line or cell that lost white space in becoming a key,
// since a program or dedupe adds the very bytes. A CR or a byte-order mark is no
// part of a line, or a file saved on Windows would have twice the false-positive rate.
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
