package redisbloom

import (
	"errors"
	"fmt"
	"io"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/mem"
)

// Filter is what a file of kind file.RedisBloom holds.
type Filter struct {
	kind.NoAdds
	kind.NoRemovals
	Base  *Base
	Later *scalable.Filter // the keys that were added since; nil if there are none
}

// View returns the filter in a file: the header, the bits, and any sections of a scalable filter.
func View(stored *file.File) (*Filter, error) {
	if err := stored.Expect(file.RedisBloom); err != nil {
		return nil, err
	}
	if len(stored.Sections) < 2 || stored.Keys != file.Text || stored.IgnoreCase {
		return nil, fmt.Errorf("%w: it lacks RedisBloom's layers, or its keys are not plain text", file.ErrMalformed)
	}
	h, err := ParseHeader(stored.Sections[0])
	if err != nil || h.Bytes != uint64(len(stored.Sections[1])) {
		return nil, fmt.Errorf("%w: RedisBloom's header does not describe its layers", file.ErrMalformed)
	}
	f := &Filter{Base: &Base{Header: h, bits: stored.Sections[1], region: stored.Region}}
	if len(stored.Sections) > 2 {
		later := &file.File{Header: stored.Header, Sections: stored.Sections[2:], Region: stored.Region}
		later.Kind = file.Scalable
		f.Later, err = scalable.Of(later)
	}
	return f, err
}

// WriteTo writes the filter's file.
func (f *Filter) WriteTo(w io.Writer) (int64, error) {
	header := file.Header{Kind: file.RedisBloom, Hashing: file.Hashing{Keys: file.Text}, Rate: f.Base.Rate()}
	sections := [][]byte{f.Base.Stored, f.Base.bits}
	owners := []*mem.Region{f.Base.region}
	var later scalable.Layout
	if f.Later != nil {
		later = f.Later.Layout()
		header.Hashing = f.Later.Hashing()
		sections = append(sections, later.Append(nil))
		for _, t := range f.Later.Tables() {
			sections = append(sections, t.Bytes())
			owners = append(owners, t.Region())
		}
	}
	header.Capacity = f.Base.CapacityWith(later)
	header.Count = f.Base.Items + later.Count()
	return file.Write(w, header, sections, owners...)
}

// CapacityWith returns the capacity of these layers together with the later ones. Once
// those have keys, their capacity replaces the room that was left in these.
func (h *Header) CapacityWith(later scalable.Layout) uint64 {
	if later.Count() == 0 {
		return h.Capacity
	}
	return h.Items + later.Capacity()
}

// Close frees the bits. It closes Later first, so that Later's Err reports the closing of either.
func (f *Filter) Close() error {
	if f.Later == nil {
		return f.Base.Close()
	}
	return errors.Join(f.Later.Close(), f.Base.Close())
}
