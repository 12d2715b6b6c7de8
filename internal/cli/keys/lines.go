package keys

import (
	"unicode/utf8"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/lines"
)

// lineWorker makes batches of a chunk's whole lines for one consumer.
type lineWorker struct {
	Consumer
	encoding *encodingWatch
	heading  string
	suspect  *input.Chunk // the last chunk, if it is not UTF-8
	batch    Batch
	ends     [BatchSize]uint32
	keys     [BatchSize][]byte
}

func (w *lineWorker) Commit() error {
	if w.suspect != nil {
		if err := w.encoding.look(w.suspect); err != nil {
			return err
		}
	}
	return w.Consumer.Commit()
}

// Work hands over the chunk's lines. A line is plain if it is printable ASCII with no spaces.
// Most are, and they need neither trimming nor a check of their encoding.
func (w *lineWorker) Work(c *input.Chunk) error {
	allPlain := true
	defer func() {
		w.suspect = nil
		if !allPlain && !utf8.Valid(c.Data) {
			w.suspect = c
		}
	}()
	wasPlain := true // A batch's first line may begin in the bytes that were searched for the last batch.
	start := 0       // of the next line
	searched := 0    // bytes so far
	for start < len(c.Data) {
		n, next, plain := lines.Ends(w.ends[:], c.Data, searched)
		searched = next
		if n == 0 { // The input ends without an LF.
			w.ends[0] = uint32(len(c.Data))
			n = 1
		}
		w.makeBatch(c, start, w.ends[:n], plain && wasPlain)
		allPlain = allPlain && plain
		wasPlain = plain
		start = int(w.ends[n-1]) + 1
		if len(w.batch.Keys) == 0 {
			continue
		}
		if err := w.Take(&w.batch); err != nil {
			return err
		}
	}
	return nil
}

// makeBatch fills w.batch with the lines that begin at start and have these ends.
func (w *lineWorker) makeBatch(c *input.Chunk, start int, ends []uint32, plain bool) {
	w.batch = Batch{
		Name:         c.Name,
		chunk:        c,
		heading:      w.heading,
		isTop:        c.Line <= topLines && start == 0,
		unterminated: int(ends[len(ends)-1]) == len(c.Data),
	}
	if !plain || !w.cutPlain(c.Data, uint32(start), ends) {
		w.cut(c.Data, start, ends)
	}
}

// cut trims the lines from start on, and makes those that are not blank the batch's keys.
func (w *lineWorker) cut(data []byte, start int, ends []uint32) {
	n := 0
	for _, end := range ends {
		key := data[start:end]
		start = int(end) + 1
		if len(key) > 0 && key[len(key)-1] == '\r' {
			key = key[:len(key)-1]
		}
		if mayNeedTrimming(key) {
			line := key
			key = lines.Trim(line)
			if len(key) == 0 {
				continue
			}
			w.batch.Trimmed = w.batch.Trimmed || len(key) < len(line)
		}
		w.keys[n%BatchSize] = key // The remainder spares a bounds check.
		n++
	}
	w.batch.Keys = w.keys[:n]
	w.batch.dense = n == len(ends)
}

// cutPlain is cut for lines that need no trimming. It fails if one is empty.
func (w *lineWorker) cutPlain(data []byte, start uint32, ends []uint32) bool {
	keys := w.keys[:len(ends)]
	for i, end := range ends {
		if end == start {
			return false
		}
		keys[i] = data[start:end]
		start = end + 1
	}
	w.batch.Keys = keys
	w.batch.dense = true
	return true
}

// mayNeedTrimming is false for text that begins and ends with printable ASCII. It spares most keys a call.
func mayNeedTrimming(text []byte) bool {
	return len(text) == 0 || !lines.IsPlain(text[0]) || !lines.IsPlain(text[len(text)-1])
}
