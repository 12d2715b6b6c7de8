package keys

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/parse/lines"
)

// BatchSize is the most lines or rows in a Batch: enough to hide memory latency,
// and few enough to stay in the first-level cache.
const BatchSize = len(core.Window{})

// Batch is some keys of one input. It is valid during Take, and the bytes that it
// points to until Commit returns.
type Batch struct {
	Name string
	Keys [][]byte // trimmed, and never empty
	// Trimmed is false if each key is all of its line or cell, or all but a CR.
	Trimmed bool

	// A key's line is found from where the key lies in chunk, which spares writing
	// it down. A table's keys have rows instead.
	chunk *input.Chunk
	rows  []row
	dense bool // no line between the keys was left out

	sharesLines  bool  // some line or row has several keys, which are next to each other
	unterminated bool  // it ends the input, without a line break
	keyless      []row // the rows whose cells are all empty

	isFirst bool   // it is at the top of the input
	heading string // the header of whole lines, which comes again where files were joined
}

type row struct {
	line int64
	text []byte
	cell []byte // the key before it was trimmed
}

// reset empties a batch of rows, and keeps its memory.
func (b *Batch) reset(name string) {
	*b = Batch{Name: name, Keys: b.Keys[:0], rows: b.rows[:0], keyless: b.keyless[:0]}
}

func (b *Batch) isFull() bool { return len(b.Keys)+len(b.keyless) >= BatchSize }

func (b *Batch) offset(i int) int { return cap(b.chunk.Data) - cap(b.Keys[i]) }

// Text returns the line or row of key i as it was written, without its LF.
func (b *Batch) Text(i int) []byte {
	if b.chunk == nil {
		return b.rows[i].text
	}
	return b.span(i, i)
}

// Untrimmed returns key i with the white space that its line or cell has round it.
func (b *Batch) Untrimmed(i int) []byte {
	if b.chunk == nil {
		return b.rows[i].cell
	}
	return lines.Content(b.Text(i))
}

func (b *Batch) span(first, last int) []byte {
	data, start, end := b.chunk.Data, b.offset(first), b.offset(last)+len(b.Keys[last])
	for start > 0 && data[start-1] != '\n' {
		start--
	}
	for end < len(data) && data[end] != '\n' {
		end++
	}
	return data[start:end]
}

// OneKeyALine reports whether each line or row has exactly one key.
func (b *Batch) OneKeyALine() bool { return !b.sharesLines && len(b.keyless) == 0 }

// lineEnd returns the first key after i that is not on its line or row.
func (b *Batch) lineEnd(i int) int {
	end := i + 1
	if b.chunk == nil {
		for end < len(b.Keys) && b.rows[end].line == b.rows[i].line {
			end++
		}
		return end
	}
	for end < len(b.Keys) && bytes.IndexByte(b.chunk.Data[b.offset(end-1):b.offset(end)], '\n') < 0 {
		end++
	}
	return end
}

// Lines yields the text of each line or row in order, and whether any of its keys was found.
func (b *Batch) Lines(found []bool) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		keyless := b.keyless
		for i := 0; i < len(found) || len(keyless) > 0; {
			if len(keyless) > 0 && (i == len(found) || keyless[0].line < b.rows[i].line) {
				if !yield(keyless[0].text, false) {
					return
				}
				keyless = keyless[1:]
				continue
			}
			end := b.lineEnd(i)
			if !yield(b.Text(i), slices.Contains(found[i:end], true)) {
				return
			}
			i = end
		}
	}
}

// AppendTexts appends Text and an LF for each key whose flag is wanted. It needs OneKeyALine.
func (b *Batch) AppendTexts(dst []byte, flags []bool, wanted bool) []byte {
	// Listing them first takes no branch that depends on a flag.
	var chosen [BatchSize + 1]uint16
	n := 0
	for i, flag := range flags {
		if chosen[n] = uint16(i); flag == wanted {
			n++
		}
	}
	if b.dense && n > 0 && n == len(flags) {
		return append(append(dst, b.span(0, n-1)...), '\n')
	}
	for _, i := range chosen[:n] {
		dst = append(append(dst, b.Text(int(i))...), '\n')
	}
	return dst
}

// Where returns the input's name and the line of key i. It is slow.
func (b *Batch) Where(i int) string { return fmt.Sprintf("%s:%d", b.Name, b.line(i)) }

func (b *Batch) line(i int) int64 {
	if b.chunk == nil {
		return b.rows[i].line
	}
	return b.chunk.Line + int64(bytes.Count(b.chunk.Data[:b.offset(i)], []byte("\n")))
}

// Clone returns a copy that is valid until Commit returns.
func (b *Batch) Clone() *Batch {
	clone := *b
	clone.Keys, clone.rows = slices.Clone(b.Keys), slices.Clone(b.rows)
	return &clone
}

// IsTop reports whether b begins among the first lines of its input.
func (b *Batch) IsTop() bool { return b.isFirst }

// insertAfter gives the line or row of key i one more key, which is a part of that one.
func (b *Batch) insertAfter(i int, key []byte) {
	b.Keys, b.sharesLines = slices.Insert(b.Keys, i+1, key), true
	if b.chunk == nil {
		b.rows = slices.Insert(b.rows, i+1, b.rows[i])
	}
}

// drop leaves out the keys from i up to end.
func (b *Batch) drop(i, end int) {
	if b.Keys, b.dense = slices.Delete(b.Keys, i, end), false; b.chunk == nil {
		b.rows = slices.Delete(b.rows, i, end)
	}
}

// dropFrom leaves out the line or row of key i, and all after it.
func (b *Batch) dropFrom(i int) {
	for i > 0 && b.lineEnd(i-1) > i {
		i--
	}
	b.keyless = slices.DeleteFunc(b.keyless, func(r row) bool { return r.line > b.rows[i].line })
	b.drop(i, len(b.Keys))
}
