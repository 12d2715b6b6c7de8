package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

const (
	ours      = "bloomline"
	bareReads = "bare-reads"
)

// race is what the filters that are timed together have in common.
type race struct {
	keys, rate, form string
	newKeys          bool
}

// job is one benchmark within a race, such as a batch lookup of absent keys.
type job struct {
	op, probes string
	batch      int
	allCores   bool
}

// entry is one filter in one race.
type entry struct {
	race
	filter string
}

// timing is one filter at one job.
type timing struct {
	entry
	job
}

// quality is a filter's size and measured false-positive rate.
type quality struct{ bitsPerKey, rate float64 }

// results are those of one kernel level.
type results struct {
	hardware, kernel string
	// These are in the order of the run.
	sizes    []string
	formsRun []string
	jobs     map[race][]job
	races    []race
	filters  []string

	quality map[entry]quality
	samples map[timing][]float64 // nanoseconds a key
}

// report has the results of each kernel level, in the order of the run.
type report []*results

func parse(in io.Reader) (all report, err error) {
	reader := benchfmt.NewReader(in, "input")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return nil, record
		case *benchfmt.Result:
			all.of(record.GetConfig("kernel")).add(record)
		}
	}
	if len(all) == 0 {
		return nil, errors.Join(errors.New("no benchmark results"), reader.Err())
	}
	return all, reader.Err()
}

// of returns a kernel level's results, which it starts if there are none.
func (all *report) of(kernel string) *results {
	if name, ok := kernelNames[kernel]; ok {
		kernel = name
	}
	for _, r := range *all {
		if r.kernel == kernel {
			return r
		}
	}
	r := &results{kernel: kernel, jobs: map[race][]job{}, quality: map[entry]quality{}, samples: map[timing][]float64{}}
	*all = append(*all, r)
	return r
}

// each joins a table for each kernel level, under headings.
func (all report) each(tableOf func(*results) string) string {
	var parts []string
	for _, r := range all {
		parts = append(parts, "### "+r.kernel+"\n\n"+tableOf(r))
	}
	return strings.Join(parts, "\n")
}

// add records one turn.
func (r *results) add(line *benchfmt.Result) {
	op, parts := line.Name.Parts()
	field := map[string]string{}
	for _, part := range parts {
		key, value, _ := strings.Cut(string(part[1:]), "=")
		field[key] = value
	}
	batch, _ := strconv.Atoi(field["batch"])
	in := race{keys: field["keys"], rate: field["rate"], form: field["type"], newKeys: string(op) == "AddNew"}
	j := job{op: string(op), probes: field["probes"], batch: batch, allCores: field["cores"] != "1"}
	e := entry{in, field["filter"]}
	t := timing{e, j}

	seconds, _ := line.Value("sec/op")
	bits, _ := line.Value("bits/key")
	rate, _ := line.Value("false-positives")
	r.samples[t] = append(r.samples[t], seconds*1e9)
	r.quality[e] = quality{bitsPerKey: bits, rate: rate}

	r.formsRun = include(r.formsRun, in.form)
	r.races = include(r.races, in)
	r.filters = include(r.filters, e.filter)
	r.jobs[in] = include(r.jobs[in], j)
	if !in.newKeys {
		r.sizes = include(r.sizes, in.keys)
	}
	r.hardware = fmt.Sprintf("%s, %s cores, %s/%s, %s", line.GetConfig("cpu"), line.GetConfig("cpus"),
		line.GetConfig("goos"), line.GetConfig("goarch"), line.GetConfig("go"))
}

// include appends a value that is not in the list yet.
func include[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// time returns the nanoseconds a key of the best turn, or +Inf if the job was not timed.
func (r *results) time(e entry, j job) float64 {
	if samples := r.samples[timing{e, j}]; len(samples) > 0 {
		return slices.Min(samples)
	}
	return math.Inf(1)
}

// best gives peers their best chance at a job: any of their layouts, and single
// calls if they are faster than their batches or they have none.
func (r *results) best(in race, j job, peers ...string) (winner entry, least float64) {
	single := j
	single.batch = 1
	least = math.Inf(1)
	for _, filter := range r.filters {
		if slices.Contains(peers, peerOf(filter)) {
			e := entry{in, filter}
			if took := min(r.time(e, j), r.time(e, single)); took < least {
				winner, least = e, took
			}
		}
	}
	return winner, least
}

// peerOf returns the library that a filter is from, such as "boost" for "boost32-prefetch".
func peerOf(filter string) string {
	return strings.TrimRight(strings.TrimSuffix(filter, "-prefetch"), "0123456789")
}
