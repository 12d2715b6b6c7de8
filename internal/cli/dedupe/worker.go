package dedupe

import (
	"bytes"
	"slices"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/lines"
)

// keyed gathers the hashes of a chunk's keys, which it takes a few at a time.
type keyed struct {
	run    *run
	keys   [][]byte
	hashes []uint64
}

func (k *keyed) add(key []byte) {
	if k.keys = append(k.keys, key); len(k.keys) == piece {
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
	w.data, w.starts, w.hashes = chunk.Data, append(w.starts[:0], 0), w.hashes[:0]
	end := 0
	for _, line := range chunk.Lines() {
		end = min(end+len(line)+len("\n"), len(w.data))
		w.starts = append(w.starts, int32(end))
		w.add(content(line))
	}
	w.hashKeys()
	return nil
}

// content is what is compared of a line: not what an editor puts around it,
// which is a byte-order mark and the CR of a CRLF.
func content(line []byte) []byte {
	return bytes.TrimSuffix(lines.Unmarked(line), []byte("\r"))
}

func (w *lineWorker) Commit() error {
	starts := w.starts
	for hashes := range slices.Chunk(w.hashes, piece) {
		if err := w.run.print(hashes, nil, func(isNew []bool) []byte { return w.newLines(isNew, starts) }); err != nil {
			return err
		}
		starts = starts[len(hashes):]
	}
	return nil
}

// newLines gathers the new lines, a run of them at a time.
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
