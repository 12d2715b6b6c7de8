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

type job struct {
	op, probes string
	batch      int
	allCores   bool
}

type entry struct {
	race
	filter string
}

type timing struct {
	entry
	job
}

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

func (r *results) add(line *benchfmt.Result) {
	op, parts := line.Name.Parts()
	field := map[string]string{}
	for _, part := range parts {
		key, value, _ := strings.Cut(string(part[1:]), "=")
		field[key] = value
	}
	batch, _ := strconv.Atoi(field["batch"])
	e := entry{race{field["keys"], field["rate"], field["type"], string(op) == "AddNew"}, field["filter"]}
	t := timing{e, job{string(op), field["probes"], batch, field["cores"] != "1"}}
	seconds, _ := line.Value("sec/op")
	bits, _ := line.Value("bits/key")
	rate, _ := line.Value("false-positives")
	r.samples[t], r.quality[e] = append(r.samples[t], seconds*1e9), quality{bits, rate}
	r.formsRun, r.races, r.filters = include(r.formsRun, e.form), include(r.races, e.race), include(r.filters, e.filter)
	if r.jobs[e.race] = include(r.jobs[e.race], t.job); !e.newKeys {
		r.sizes = include(r.sizes, e.keys)
	}
	r.hardware = fmt.Sprintf("%s, %s cores, %s/%s, %s", line.GetConfig("cpu"), line.GetConfig("cpus"),
		line.GetConfig("goos"), line.GetConfig("goarch"), line.GetConfig("go"))
}

func include[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// time returns the best turn's, or +Inf if the job was not timed.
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
	single.batch, least = 1, math.Inf(1)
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

// peerOf drops the number of one of Boost's layouts.
func peerOf(filter string) string { return strings.TrimRight(filter, "0123456789") }
