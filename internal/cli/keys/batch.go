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
// and few enough to stay in the first-level cache. A Batch has more keys than that
// only if some of them share a line.
const BatchSize = len(core.Window{})

// Batch is some consecutive keys of one input. It is valid during Consumer.Take, and the
// bytes that it points to are valid until Consumer.Commit returns.
type Batch struct {
	Name string   // of the input
	Keys [][]byte // trimmed, and never empty
	// Trimmed is true if some key lost white space, other than the CR of a CRLF.
	Trimmed bool

	// A batch of whole lines has a chunk. Each key is a slice of it, and its position there
	// leads back to its line, so nothing is recorded for each key.
	chunk   *input.Chunk
	dense   bool   // no line between the keys was left out
	heading string // the input's first line, if it could be a column's name

	// A batch from a table has rows instead.
	rows    []row // one for each key
	keyless []row // the rows whose chosen cells are all empty

	sharesLines  bool // some line or row has several keys, which are next to each other in Keys
	unterminated bool // the batch ends the input, without a line break
	isTop        bool // the batch begins among the input's first topLines lines
}

// row says where in a table a key comes from.
type row struct {
	line int64
	raw  []byte // the whole row, with its line ending
	cell []byte // the key before it was trimmed
}

// rowText returns a row as it was written, without a byte-order mark or its LF.
func rowText(raw []byte) []byte { return bytes.TrimSuffix(lines.Unmarked(raw), []byte("\n")) }

// reset empties a batch of rows, and keeps its memory.
func (b *Batch) reset(name string) {
	*b = Batch{Name: name, Keys: b.Keys[:0], rows: b.rows[:0], keyless: b.keyless[:0]}
}

func (b *Batch) isFull() bool { return len(b.Keys)+len(b.keyless) >= BatchSize }

// offset returns where key i begins in the chunk. Both slices end at the same capacity.
func (b *Batch) offset(i int) int { return cap(b.chunk.Data) - cap(b.Keys[i]) }

// Text returns the line or row of key i as it was written, without its LF.
func (b *Batch) Text(i int) []byte {
	if b.chunk == nil {
		return rowText(b.rows[i].raw)
	}
	return b.span(i, i)
}

// Untrimmed returns key i with the white space that its line or cell has around it.
func (b *Batch) Untrimmed(i int) []byte {
	if b.chunk == nil {
		return b.rows[i].cell
	}
	return lines.Content(b.Text(i))
}

// span returns the whole lines from that of key first to that of key last, without the final LF.
func (b *Batch) span(first, last int) []byte {
	data := b.chunk.Data
	start := b.offset(first)
	end := b.offset(last) + len(b.Keys[last])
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

// Line is a line or a table's row, with the result of looking its keys up.
type Line struct {
	Text    []byte // as it was written, without its LF
	Keys    [][]byte
	Matched bool // at least one of its keys was found
}

// Lines yields the lines or rows in order, including the rows that have no key.
// found has the answers for b's first keys, and the lines end where it does.
func (b *Batch) Lines(found []bool) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		keyless := b.keyless
		for i := 0; i < len(found) || len(keyless) > 0; {
			var line Line
			if len(keyless) > 0 && (i == len(found) || keyless[0].line < b.rows[i].line) {
				line.Text = rowText(keyless[0].raw)
				keyless = keyless[1:]
			} else {
				end := b.lineEnd(i)
				line = Line{Text: b.Text(i), Keys: b.Keys[i:end], Matched: slices.Contains(found[i:end], true)}
				i = end
			}
			if !yield(line) {
				return
			}
		}
	}
}

// AppendTexts appends Text and an LF for each key whose flag is wanted. It needs OneKeyALine.
func (b *Batch) AppendTexts(dst []byte, flags []bool, wanted bool) []byte {
	// The keys are listed first. This loop compiles to no branch on a flag, which the CPU could not predict.
	var chosen [BatchSize + 1]uint16
	n := 0
	for i, flag := range flags {
		chosen[n] = uint16(i)
		if flag == wanted {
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
	clone.Keys = slices.Clone(b.Keys)
	clone.rows = slices.Clone(b.rows)
	clone.keyless = slices.Clone(b.keyless)
	return &clone
}

// IsTop reports whether b begins among the first lines of its input.
func (b *Batch) IsTop() bool { return b.isTop }

// insertAfter gives the line or row of key i one more key, which is a part of that one.
func (b *Batch) insertAfter(i int, key []byte) {
	b.Keys = slices.Insert(b.Keys, i+1, key)
	b.sharesLines = true
	if b.chunk == nil {
		b.rows = slices.Insert(b.rows, i+1, b.rows[i])
	}
}

// drop leaves out the keys from i up to end.
func (b *Batch) drop(i, end int) {
	b.Keys = slices.Delete(b.Keys, i, end)
	b.dense = false
	if b.chunk == nil {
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
