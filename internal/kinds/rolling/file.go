package rolling

import (
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/mem"
)

// A file's first section is a list of 64-bit words: the window, the time of day at which the
// file was written, and each generation's age at that time. It stores ages, because the time
// of day may step, while the filter's clock never does. Each generation's sections follow,
// as a scalable filter has them.
//
// A filter with EventTime stores its window negated, and its newest time as the time of day.
//
// headWords is the number of words before the ages.
const headWords = 2

// WriteTo writes the filter's file. Adds may go on meanwhile.
func (f *Filter) WriteTo(w io.Writer) (int64, error) { return f.Write(w, f.Hashing, 0) }

// Write is WriteTo with the given hashing in the header. It ignores the count of keys, which
// a rolling filter's file does not record.
func (f *Filter) Write(w io.Writer, hashing file.Hashing, _ uint64) (int64, error) {
	f.events.mu.Lock() // so that the ages and the newest time are of one moment
	q, now := f.hold()
	newest := f.events.newest
	f.events.mu.Unlock()
	defer f.release()
	if err := f.Err(); err != nil {
		return 0, err
	}
	le := binary.LittleEndian
	header := file.Header{Kind: file.Rolling, Hashing: hashing, Capacity: f.Capacity, Rate: f.Rate}
	window, written := f.Window, time.Now().UnixNano()
	if f.EventTime {
		window, written = -f.Window, newest
		header.MinVersion = 2
	}
	sections := [][]byte{le.AppendUint64(le.AppendUint64(nil, uint64(window)), uint64(written))}
	var owners []*mem.Region
	if f.mapped != nil {
		owners = append(owners, f.mapped) // so that a closed or overwritten file fails, even with no generation left
	}
	for i, g := range q.filters {
		layout := g.Layout()
		sections[0] = le.AppendUint64(sections[0], uint64(now-q.opened[i]))
		sections = append(sections, layout.Append(nil))
		for _, table := range g.Tables()[:len(layout.Layers)] {
			sections = append(sections, table.Bytes())
			owners = append(owners, table.Region())
		}
	}
	return file.Write(w, header, sections, owners...)
}

// View returns the filter in a file, for lookups. It reads none of the bits.
func View(stored *file.File) (*Filter, error) {
	f, err := parse(stored, scalable.View)
	if err == nil {
		f.mapped = stored.Region
	}
	return f, err
}

// Copy returns the filter in a file, to take more keys. Each generation has memory
// of its own, to give back when it is dropped, so Copy closes the file.
func Copy(stored *file.File) (*Filter, error) {
	defer stored.Region.Close()
	return parse(stored, func(part *file.File) (*scalable.Filter, error) {
		source, err := scalable.Of(part)
		if err != nil {
			return nil, err
		}
		g, err := scalable.Blank(part.Hashing, source.Layout())
		if err != nil {
			return nil, err
		}
		for i := range g.Len() {
			copy(g.Table(i).Bytes(), source.Table(i).Bytes())
		}
		return g, nil
	})
}

// parse reads a file, and calls open for each generation that has not expired since it was written.
func parse(stored *file.File, open func(*file.File) (*scalable.Filter, error)) (*Filter, error) {
	if err := stored.Expect(file.Rolling); err != nil {
		return nil, err
	}
	if len(stored.Sections) == 0 {
		return nil, fmt.Errorf("%w: it has no list of generations", file.ErrMalformed)
	}
	head, rest := stored.Sections[0], stored.Sections[1:]
	count := len(head)/8 - headWords
	if len(head)%8 != 0 || count < 0 {
		return nil, fmt.Errorf("%w: a list of generations of %d bytes", file.ErrMalformed, len(head))
	}
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(head[8*i:])) }
	window := time.Duration(word(0))
	f, err := New(Settings{
		Hashing:   stored.Hashing,
		Window:    window.Abs(),
		Capacity:  stored.Capacity,
		Rate:      stored.Rate,
		EventTime: window < 0,
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %s", file.ErrMalformed, err.Error())
	}
	sinceWritten, err := f.resume(word(1))
	if err != nil {
		return nil, err
	}
	q := f.queue.Load()
	tooOld := f.life() // Generations are stored oldest first, so this limit falls with each.
	for i := range count {
		age := time.Duration(word(headWords + i))
		if age < 0 || age >= tooOld || len(rest) == 0 {
			return nil, fmt.Errorf("%w: generation %d is missing or out of order", file.ErrMalformed, i)
		}
		layout, err := scalable.ParseLayout(rest[0])
		if err != nil {
			return nil, err
		}
		// Present this generation's sections as the file of a scalable filter.
		part := &file.File{Header: file.Header{Kind: file.Scalable, Hashing: stored.Hashing}, Region: stored.Region}
		part.Sections = rest[:min(len(rest), 1+len(layout.Layers))]
		rest = rest[len(part.Sections):]
		tooOld = age - f.Window/quarters + 1 // the next one opened at least a quarter later
		if age+sinceWritten < f.life() {
			g, err := open(part)
			if err != nil {
				return nil, err
			}
			q.filters = append(q.filters, g)
			q.opened = append(q.opened, -age-sinceWritten) // the filter's clock starts at zero now
		}
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%w: %d sections belong to no generation", file.ErrMalformed, len(rest))
	}
	return f, nil
}

// resume takes the time that a file was written at, and returns how much of the time since then counts.
func (f *Filter) resume(written int64) (time.Duration, error) {
	if !f.EventTime {
		// A time of day that has stepped back counts as no time, and forgets nothing.
		return min(max(f.machine.start.Sub(time.Unix(0, written)), 0), f.life()), nil
	}
	if _, err := Nanoseconds(time.Unix(0, written)); err != nil && written != NoTime {
		return 0, fmt.Errorf("%w: %s", file.ErrMalformed, err.Error())
	}
	f.events.newest = written
	return 0, nil
}
