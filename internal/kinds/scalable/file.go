package scalable

import (
	"fmt"
	"io"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

// WriteTo writes the filter's file: the layout, then each layer's bits. Adds may go on meanwhile.
func (f *Filter) WriteTo(w io.Writer) (int64, error) { return f.Write(w, f.hashing, 0) }

// Write is WriteTo with the hashing that its caller has kept up to date.
func (f *Filter) Write(w io.Writer, hashing file.Hashing, _ uint64) (int64, error) {
	list := f.list()
	layout := f.describe(list)
	sections := [][]byte{layout.Append(nil)}
	var owners []*mem.Region
	for _, l := range list {
		sections = append(sections, l.Bytes())
		owners = append(owners, l.Region())
	}
	header := file.Header{
		Kind: file.Scalable, Hashing: hashing, Lines: list[len(list)-1].Lines,
		Capacity: layout.Capacity(), Rate: layout.Rate, Count: layout.Count(),
	}
	return file.Write(w, header, sections, owners...)
}

// View returns the filter in a file, for lookups. It reads none of the bits.
func View(stored *file.File) (*Filter, error) {
	f, err := parse(stored)
	if err == nil {
		f.isView = true
	}
	return f, err
}

func parse(stored *file.File) (*Filter, error) {
	if err := stored.Expect(file.Scalable); err != nil {
		return nil, err
	}
	if len(stored.Sections) == 0 {
		return nil, fmt.Errorf("%w: it has no list of layers", file.ErrMalformed)
	}
	layout, err := ParseLayout(stored.Sections[0])
	if err != nil {
		return nil, err
	}
	bits := stored.Sections[1:]
	if len(bits) != len(layout.Layers) {
		return nil, fmt.Errorf("%w: it lists %d layers and holds %d", file.ErrMalformed, len(layout.Layers), len(bits))
	}
	return assemble(stored.Hashing, layout, func(i int) (*core.Table, error) {
		return core.TableOver(layout.Layers[i].Shape, bits[i], stored.Region)
	})
}

// Of is View for a filter that will take more keys, which needs a file from file.Read.
func Of(stored *file.File) (*Filter, error) {
	f, err := parse(stored)
	if err != nil {
		return nil, err
	}
	// A file that was saved during adds has the bits of keys that its counts missed.
	// Count those too, or the layer would be filled past its capacity.
	l := f.newest()
	l.count.Store(max(l.count.Load(), l.Fill().MinCount))
	return f, nil
}

// Fixed returns a plain filter, which holds count keys, as one that never grows.
func Fixed(hashing file.Hashing, table *core.Table, count uint64) (*Filter, error) {
	layout := Layout{Rate: table.Rate, Layers: []Layer{{table.Shape, count}}}
	if _, err := ParseLayout(layout.Append(nil)); err != nil {
		return nil, err
	}
	return assemble(hashing, layout, func(int) (*core.Table, error) { return table, nil })
}
