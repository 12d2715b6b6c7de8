package rolling

import (
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// Kind is the rolling filter's entry in the registry.
var Kind = kind.Kind{
	Number:    file.Rolling,
	Name:      "rolling",
	View:      kind.Opener(View),
	Edit:      kind.Opener(Copy),
	Unbounded: true,
}

// Access has nothing to offer, since the generations come and go.
func (f *Filter) Access() kind.Access { return kind.Access{} }

// Facts describes the generations that answer now. Its count has the keys that were new to each.
func (f *Filter) Facts() kind.Facts {
	_, live := f.snapshot()
	facts := kind.FactsOf(tablesOf(live)...)
	for _, g := range live {
		facts.Count += g.Layout().Count()
	}
	facts.Capacity = f.Capacity
	facts.Rate = f.Rate
	facts.Window = f.Window
	facts.EventTime = f.EventTime
	return facts
}

// Fill reads every bit of the generations that answer now.
func (f *Filter) Fill() core.Fill {
	q, _ := f.hold()
	defer f.release()
	fill := kind.FillOf(tablesOf(q.filters)...)
	if f.isClosed() {
		return core.Fill{Rate: 1}
	}
	return fill
}

func tablesOf(generations []*scalable.Filter) (tables []*core.Table) {
	for _, g := range generations {
		tables = append(tables, g.Tables()...)
	}
	return tables
}
