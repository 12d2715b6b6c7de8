package scalable

import (
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

// Kind is the scalable filter's entry in the registry.
var Kind = kind.Kind{
	Number: file.Scalable,
	Name:   "growing",
	View:   kind.Opener(View),
	Edit:   kind.Opener(Of),
	New: func(hashing file.Hashing, shape core.Shape) (kind.Store, error) {
		return New(hashing, shape.Capacity, shape.Rate)
	},
	Unbounded: true,
}

// Access returns the one layer of a filter that can never have another.
func (f *Filter) Access() kind.Access {
	if f.Len() == 1 && (f.isView || f.expansion == 0) {
		return kind.Access{Table: f.Table(0)}
	}
	return kind.Access{}
}

// Facts describes the layers.
func (f *Filter) Facts() kind.Facts {
	facts := kind.FactsOf(f.Tables()...)
	facts.Rate = f.rate
	facts.Count = f.Layout().Count()
	facts.Grows = f.expansion > 0
	return facts
}

// Fill reads every bit.
func (f *Filter) Fill() core.Fill { return kind.FillOf(f.Tables()...) }
