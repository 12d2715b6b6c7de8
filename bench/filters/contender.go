package main

import (
	"sync"
	"time"
)

const smallBatch, largeBatch = 32, 4096

// op is the operation that a job times.
type op string

const (
	lookup      op = "Lookup"
	add         op = "Add"
	addParallel op = "AddParallel" // one call with all the keys
	addNew      op = "AddNew"      // keys that are really new, to a filter that is at least half full
)

// job is one benchmark, for any contender.
type job struct {
	op     op
	probes probes
	batch  int
	cores  int
}

// contender is a filter under test.
type contender[K key] interface {
	// fill adds the keys numbered below members, and then looks up absentKeys others.
	// It returns the filter's size and the number of false positives.
	fill(t form[K], members, absentKeys uint64) (bytes, falsePositives uint64)
	// can reports whether the library has calls for the job.
	can(j job) bool
	// time does the job on pool[from:to], j.probes.passes times over. A lookup counts its hits.
	time(j job, pool []K, from, to int) (elapsed time.Duration, hits int)
	close()
}

// entrant is a contender that has not been made yet, and so takes no memory. enter makes it.
type entrant[K key] struct {
	name       string
	enter      func() contender[K]
	fillsLater bool // It starts only when the entrants before it are full.
}

// repeated returns an entrant for a library that is too slow to fill a large filter key by key.
// A large filter gets copies of the bits of a smaller, full one instead. Absent keys then
// meet the same density of bits, but the filter does not hold the members.
func repeated[K key](name string, s setting, t form[K], empty func(setting, form[K]) *goFilter[K]) entrant[K] {
	return entrant[K]{name: name, enter: func() contender[K] {
		f := empty(s, t)
		if s.keys <= largeFilter {
			return f
		}
		f.lacksMembers = true
		f.build = func(form[K], uint64) {
			part := setting{keys: largeFilter / 10, rate: s.rate}
			small := empty(part, t)
			defer small.close()
			small.fill(t, part.keys, 0)
			for rest := f.bits; len(rest) > 0; {
				rest = rest[copy(rest, small.bits):]
			}
		}
		return f
	}}
}

type (
	lookupFunc[K key] func(keys []K, found []bool) int
	addFunc[K key]    func(keys []K)
)

// goFilter is a contender in this process. Its functions hold the loops, so that
// the library's calls are direct and inline as they would for a user. A function
// is nil if the library has no such call.
//
// The compiler does not inline into a closure that it has copied by inlining the
// function around it. So the functions that make a goFilter are marked noinline,
// and a test reads each loop's machine code.
type goFilter[K key] struct {
	lookupEach, lookupBatch lookupFunc[K]
	addEach, addBatch       addFunc[K]
	addParallel             addFunc[K]
	build                   func(t form[K], members uint64) // If set, it fills the filter in place of the adds.

	shared       bool // Adds may run on all cores.
	lacksMembers bool // It was filled by repeated.
	bits         []byte
	bytes        uint64
	free         func() error
}

func (f *goFilter[K]) fill(t form[K], members, absentKeys uint64) (bytes, falsePositives uint64) {
	if f.build != nil {
		f.build(t, members)
	} else {
		t.each(0, members, f.addLoop(f.addBatch != nil))
	}
	found := make([]bool, largeBatch)
	look := f.lookupLoop(f.lookupBatch != nil)
	t.each(members, members+absentKeys, func(keys []K) { falsePositives += uint64(look(keys, found)) })
	return f.bytes, falsePositives
}

func (f *goFilter[K]) lookupLoop(batch bool) lookupFunc[K] {
	if batch {
		return f.lookupBatch
	}
	return f.lookupEach
}

func (f *goFilter[K]) addLoop(batch bool) addFunc[K] {
	if batch {
		return f.addBatch
	}
	return f.addEach
}

func (f *goFilter[K]) can(j job) bool {
	switch j.op {
	case lookup:
		return f.lookupLoop(j.batch > 1) != nil && (j.probes == absent || !f.lacksMembers)
	case addParallel:
		return f.addParallel != nil
	}
	return f.addLoop(j.batch > 1) != nil && (j.cores == 1 || f.shared)
}

func (f *goFilter[K]) time(j job, pool []K, from, to int) (elapsed time.Duration, hits int) {
	if j.op == addParallel {
		start := time.Now()
		f.addParallel(pool[from:to])
		return time.Since(start), 0
	}
	look := f.lookupLoop(j.batch > 1)
	change := f.addLoop(j.batch > 1)
	step := j.batch
	if step == 1 {
		step = largeBatch // The loops of single calls take their keys in large slices too.
	}
	counts := make([]int, j.cores)
	work := func(core int) {
		found, n := make([]bool, step), 0
		share := pool[from+(to-from)*core/j.cores : from+(to-from)*(core+1)/j.cores]
		for range j.probes.passes {
			for keys := share; len(keys) > 0; {
				batch := keys[:min(len(keys), step)]
				keys = keys[len(batch):]
				if j.op != lookup {
					change(batch)
				} else {
					n += look(batch, found)
				}
			}
		}
		counts[core] = n
	}
	var others sync.WaitGroup
	start := time.Now()
	for core := 1; core < j.cores; core++ {
		others.Go(func() { work(core) })
	}
	work(0)
	others.Wait()
	elapsed = time.Since(start)
	for _, n := range counts {
		hits += n
	}
	return elapsed, hits
}

func (f *goFilter[K]) close() {
	if f.free != nil {
		check(f.free())
	}
}

func count(hit bool) int {
	if hit {
		return 1
	}
	return 0
}
