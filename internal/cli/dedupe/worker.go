package dedupe

import (
	"bytes"
	"slices"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/lines"
)

// keyed gathers the hashes of a chunk's keys. It hashes them in batches.
type keyed struct {
	run    *run
	keys   [][]byte
	hashes []uint64
}

func (k *keyed) add(key []byte) {
	k.keys = append(k.keys, key)
	if len(k.keys) == linesPerWrite {
		k.hashKeys()
	}
}

func (k *keyed) hashKeys() {
	n := len(k.hashes)
	k.hashes = slices.Grow(k.hashes, len(k.keys))[:n+len(k.keys)]
	k.run.hasher.HashInto(k.hashes[n:], k.keys, nil)
	k.keys = k.keys[:0]
}

// lineWorker hashes a chunk's lines beside other workers, and prints the new ones in its turn.
type lineWorker struct {
	keyed
	data   []byte
	starts []int32 // of each line in data, and then the end of the last
	text   []byte
}

func (w *lineWorker) Work(chunk *input.Chunk) error {
	w.data = chunk.Data
	w.starts = append(w.starts[:0], 0)
	w.hashes = w.hashes[:0]
	end := 0
	for _, line := range chunk.Lines() {
		end = min(end+len(line)+len("\n"), len(w.data))
		w.starts = append(w.starts, int32(end))
		w.add(content(line))
	}
	w.hashKeys()
	return nil
}

// content returns the part of a line that is compared. That leaves out
// what an editor may add: a byte-order mark, and the CR of a CRLF.
func content(line []byte) []byte {
	return bytes.TrimSuffix(lines.Unmarked(line), []byte("\r"))
}

func (w *lineWorker) Commit() error {
	starts := w.starts
	for hashes := range slices.Chunk(w.hashes, linesPerWrite) {
		render := func(isNew []bool) []byte { return w.newLines(isNew, starts) }
		if err := w.run.print(hashes, nil, render); err != nil {
			return err
		}
		starts = starts[len(hashes):]
	}
	return nil
}

// newLines returns the text of the new lines. It copies each run of adjacent ones at once.
func (w *lineWorker) newLines(isNew []bool, starts []int32) []byte {
	w.text = w.text[:0]
	for i := 0; i < len(isNew); i++ {
		first := i
		for i < len(isNew) && isNew[i] {
			i++
		}
		w.text = append(w.text, w.data[starts[first]:starts[i]]...)
	}
	return w.text
}
