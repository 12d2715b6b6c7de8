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

	batchLookup  = job{op: "Lookup", probes: "absent", batch: largeBatch}
	singleLookup = job{op: "Lookup", probes: "absent", batch: 1}
	batchAdd     = job{op: "Add", probes: "absent", batch: largeBatch}
	singleAdd    = job{op: "Add", probes: "absent", batch: 1}
)

// table is a Markdown table that is being written.
type table struct{ strings.Builder }

func (t *table) row(cells ...string) { fmt.Fprintf(t, "| %s |\n", strings.Join(cells, " | ")) }

// header starts a table. The first columns hold labels, and the others are aligned to the right.
func (t *table) header(labels int, cells ...string) {
	t.row(cells...)
	fmt.Fprintf(t, "%s%s|\n", strings.Repeat("|---", labels), strings.Repeat("|--:", len(cells)-labels))
}

// figure formats a value with two or three digits. It returns "" for what was not timed.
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
				in := race{keys: size, rate: headlineRate, form: form}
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
			name := j.String()
			if i == 0 {
				name = sizeName(in.keys) + ": " + name
			}
			header = append(header, name)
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
			winner, theirs := r.best(in, j, bloomPeers...)
			if !math.IsInf(took, 0) && theirs < 0.95*took {
				lost = append(lost, fmt.Sprintf("%s: %s %s", j, peerOf(winner.filter), figure(theirs/took)))
			}
		}
		if len(lost) > 0 {
			t.row(in.String(), strings.Join(lost, "; "))
		}
	}
	return t.String()
}

// resultsIntroduction opens results.md.
const resultsIntroduction = `# All benchmark results

This page lists every time from the benchmark, in nanoseconds per key, so lower is better.
[Performance](performance.md) has the summary, describes each filter and explains the method.
The benchmark's report program writes this page, so do not edit it by hand.

Each table is for one number of keys, one form of key and one requested false-positive rate. An empty cell means that
the filter was not timed at that job. Unless a column says otherwise, the keys are not in the filter, they are read
from main memory, and one core does the work.

| in a column's name | meaning |
|---|---|
| bits a key | The filter's size, divided by the number of keys that it is sized for. |
| rate | The measured false-positive rate. |
| single | One call for each key. |
| batch | One call for 4,096 keys, or for 32 where the column says so. |
| present, mixed | All of the keys are in the filter, or a random half of them. |
| keys in cache | The keys are few enough to stay in the CPU's cache. |
| all cores | All cores share the work. The time is the elapsed time divided by the total number of keys. |

`

// fullResults returns results.md, which has a table for each race.
func (all report) fullResults() string {
	page := resultsIntroduction + "The machine: " + all[0].hardware + ".\n"
	for _, r := range all {
		page += "\n## " + r.kernel + "\n" + r.fullResults()
	}
	return page
}

func (r *results) fullResults() string {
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
