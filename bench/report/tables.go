package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	headlineRate = "0.01"
	largeBatch   = 4096
)

var (
	bloomPeers = []string{"boost", "parquet-go", "bits-and-blooms"}
	peers      = slices.Concat(bloomPeers, []string{"binary-fuse", "map"})
	mainForms  = []string{"integer", "email"}

	batchLookup, singleLookup = job{"Lookup", "absent", largeBatch, false}, job{"Lookup", "absent", 1, false}
	batchAdd, singleAdd       = job{"Add", "absent", largeBatch, false}, job{"Add", "absent", 1, false}
)

type table struct{ strings.Builder }

func (t *table) row(cells ...string) { fmt.Fprintf(t, "| %s |\n", strings.Join(cells, " | ")) }

// header aligns all but the first labels columns to the right.
func (t *table) header(labels int, cells ...string) {
	t.row(cells...)
	fmt.Fprintf(t, "%s%s|\n", strings.Repeat("|---", labels), strings.Repeat("|--:", len(cells)-labels))
}

// figure has two or three digits, and is empty for what was not timed.
func figure(value float64) string {
	switch {
	case math.IsInf(value, 0) || math.IsNaN(value) || value == 0:
		return ""
	case value < 2:
		return strconv.FormatFloat(value, 'f', 2, 64)
	case value < 20:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}

// ratios has our time at the main jobs, and how many times as long each peer takes.
func (r *results) ratios() string {
	var t table
	against := slices.DeleteFunc(slices.Concat(peers, []string{bareReads}), func(peer string) bool {
		return !slices.ContainsFunc(r.filters, func(filter string) bool { return peerOf(filter) == peer })
	})
	t.header(2, slices.Concat([]string{"job", "keys", "our ns"}, against)...)
	for _, form := range mainForms {
		for _, j := range []job{batchLookup, batchAdd, singleLookup, singleAdd} {
			label := formNames[form] + ": " + j.String()
			for _, size := range r.sizes {
				in := race{size, headlineRate, form, false}
				took := r.time(entry{in, ours}, j)
				cells := []string{label, sizeName(size), figure(took)}
				for _, peer := range against {
					_, theirs := r.best(in, j, peer)
					cells = append(cells, figure(theirs/took))
				}
				if cells[2] != "" {
					t.row(cells...)
					label = ""
				}
			}
		}
	}
	return t.String()
}

// forms has our time for each other form of key, and how many times as long the best peer takes.
func (r *results) forms() string {
	var t table
	jobs := []job{batchLookup, batchAdd, singleLookup, singleAdd}
	t.header(2, slices.Concat([]string{"form of key", "keys"}, namesOf(jobs))...)
	for _, form := range r.formsRun {
		label := formNames[form]
		for _, in := range r.races {
			if in.form != form || slices.Contains(mainForms, form) {
				continue
			}
			cells := []string{label, sizeName(in.keys)}
			for _, j := range jobs {
				took := r.time(entry{in, ours}, j)
				cell := figure(took)
				if _, theirs := r.best(in, j, bloomPeers...); figure(theirs/took) != "" {
					cell += " (" + figure(theirs/took) + "×)"
				}
				cells = append(cells, cell)
			}
			t.row(cells...)
			label = ""
		}
	}
	return t.String()
}

// newKeys has the times of the kinds and calls that are given only new keys.
func (r *results) newKeys() string {
	var t table
	races := slices.DeleteFunc(slices.Clone(r.races), func(in race) bool { return !in.newKeys })
	header := []string{"filter"}
	for _, in := range races {
		for i, j := range r.jobs[in] {
			if header = append(header, j.String()); i == 0 {
				header[len(header)-1] = sizeName(in.keys) + ": " + j.String()
			}
		}
	}
	t.header(1, header...)
	for _, filter := range r.filters {
		cells := []string{filter}
		for _, in := range races {
			for _, j := range r.jobs[in] {
				cells = append(cells, figure(r.time(entry{in, filter}, j)))
			}
		}
		if strings.Join(cells[1:], "") != "" {
			t.row(cells...)
		}
	}
	return t.String()
}

// losses has every race at which another Bloom filter takes under 95% of our time at some job.
func (r *results) losses() string {
	var t table
	t.header(2, "filter", "job: the winner, and its time over ours")
	for _, in := range r.races {
		var lost []string
		for _, j := range r.jobs[in] {
			took := r.time(entry{in, ours}, j)
			if winner, theirs := r.best(in, j, bloomPeers...); !math.IsInf(took, 0) && theirs < 0.95*took {
				lost = append(lost, fmt.Sprintf("%s: %s %s", j, peerOf(winner.filter), figure(theirs/took)))
			}
		}
		if len(lost) > 0 {
			t.row(in.String(), strings.Join(lost, "; "))
		}
	}
	return t.String()
}

// everything is a page with a table for each race.
func (all report) everything() string {
	page := "# All benchmark results\n\n" +
		"`make bench-report` writes this page. [Performance](performance.md) has the method.\n" +
		"Times are nanoseconds a key. Keys are absent, and stream from memory, unless a column says otherwise.\n\n" +
		all[0].hardware + ".\n"
	for _, r := range all {
		page += "\n## " + r.kernel + "\n" + r.everything()
	}
	return page
}

func (r *results) everything() string {
	var t table
	for _, in := range r.races {
		fmt.Fprintf(&t, "\n### %s\n\n", in)
		t.header(1, slices.Concat([]string{"filter", "bits a key", "rate"}, namesOf(r.jobs[in]))...)
		for _, filter := range r.filters {
			q, ran := r.quality[entry{in, filter}]
			if !ran {
				continue
			}
			cells := []string{filter, fmt.Sprintf("%.1f", q.bitsPerKey), rateName(q.rate)}
			if filter == bareReads {
				cells[1], cells[2] = "", ""
			}
			for _, j := range r.jobs[in] {
				cells = append(cells, figure(r.time(entry{in, filter}, j)))
			}
			t.row(cells...)
		}
	}
	return t.String()
}
