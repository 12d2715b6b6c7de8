package main

import (
	"fmt"
	"log"
	"runtime"
	"runtime/debug"
	"slices"
)

// raceEveryone gives every contender every job.
func raceEveryone[K key](s setting, t form[K]) {
	cores := runtime.GOMAXPROCS(0)
	jobs := []job{
		{lookup, present, 1, 1},
		{lookup, present, largeBatch, 1},
		{lookup, mixed, 1, 1},
		{lookup, mixed, largeBatch, 1},
		{lookup, absent, 1, 1},
		{lookup, absent, smallBatch, 1},
		{lookup, absent, largeBatch, 1},
		{lookup, absent, largeBatch, cores},
		{lookup, cached, 1, 1},
		{lookup, cached, smallBatch, 1},
		{lookup, cached, largeBatch, 1},
		// Adds overfill the filters, so they come last.
		{add, cached, 1, 1},
		{add, cached, smallBatch, 1},
		{add, cached, largeBatch, 1},
		{add, absent, 1, 1},
		{add, absent, smallBatch, 1},
		{add, absent, largeBatch, 1},
		{addParallel, absent, largeBatch, cores},
	}
	plain, ourOthers := ourEntrants(s, t)
	entrants := slices.Concat([]entrant[K]{plain}, boostEntrants(s, t), goPeers(s, t), ourOthers)
	race(s, t, slices.Compact(jobs), entrants) // On one core, the jobs for all cores are duplicates.
}

// raceForm times one more form of key, beside the fastest Bloom filters in Go and in C++.
func raceForm[K key](s setting, t form[K]) {
	jobs := []job{
		{lookup, absent, 1, 1},
		{lookup, absent, largeBatch, 1},
		{lookup, cached, 1, 1},
		{lookup, cached, largeBatch, 1},
		{add, cached, 1, 1},
		{add, cached, largeBatch, 1},
		{add, absent, 1, 1},
		{add, absent, largeBatch, 1},
	}
	plain := entrant[K]{name: ours, enter: func() contender[K] { return plainFilter(s, t) }}
	race(s, t, jobs, slices.Concat([]entrant[K]{plain}, parquetEntrants(s, t), boostEntrants(s, t)))
}

// raceNewKeys times the adds that cost less for a key that is there already.
func raceNewKeys(s setting) {
	cores := runtime.GOMAXPROCS(0)
	jobs := []job{{addNew, absent, 1, 1}, {addNew, absent, largeBatch, 1}, {addNew, absent, largeBatch, cores}}
	race(s, integers, slices.Compact(jobs), newKeyEntrants(s))
}

// benchmarkName returns a job's name in benchstat's format.
func benchmarkName(s setting, form string, j job) string {
	return fmt.Sprintf("Benchmark%s/keys=%d/rate=%g/type=%s/probes=%s/batch=%d/cores=%d",
		j.op, s.keys, s.rate, form, j.probes.name, j.batch, j.cores)
}

// race fills the entrants that the flags select, and times them at the jobs that the flags select.
func race[K key](s setting, t form[K], jobs []job, entrants []entrant[K]) {
	jobs = slices.DeleteFunc(jobs, func(j job) bool {
		cannotCache := j.probes == cached && !s.fitsCache()
		return cannotCache || !matches(*only, benchmarkName(s, t.name, j))
	})
	if len(jobs) == 0 {
		return
	}
	entrants = slices.DeleteFunc(entrants, func(e entrant[K]) bool {
		return e.name != ours && !matches(*peers, e.name)
	})
	log.Printf("filling %d filters for %d %s keys at %g", len(entrants), s.keys, t.name, s.rate)
	members := s.keys
	if jobs[0].op == addNew {
		members /= 2
	}
	runners := fill(s, t, entrants, members)

	log.Print("timing")
	var keyPool pool[K]
	for len(jobs) > 0 {
		group := leadingGroup(jobs)
		jobs = jobs[len(group):]
		keys := keyPool.of(t, group[0].probes, s.keys)
		runtime.GC() // Collect now, so that no collection runs during a turn.
		for range *rounds {
			for _, j := range group {
				takeTurns(runners, benchmarkName(s, t.name, j), j, keys)
			}
		}
	}
	for _, r := range runners {
		r.close()
	}
	debug.FreeOSMemory()
}

// leadingGroup returns the first jobs, as far as they use the same keys and are either all lookups or all
// adds. The jobs of a group take turns too, so that a busy moment spoils only one turn of each.
func leadingGroup(jobs []job) []job {
	first := jobs[0]
	for i, j := range jobs {
		sameSide := (j.op == lookup) == (first.op == lookup)
		if j.probes != first.probes || !sameSide {
			return jobs[:i]
		}
	}
	return jobs
}

// takeTurns gives one turn to each runner that can do the job, and prints the results.
func takeTurns[K key](runners []*runner[K], benchmark string, j job, pool []K) {
	for _, r := range runners {
		if !r.can(j) {
			continue
		}
		keys, elapsed := r.turn(j, pool)
		fmt.Printf("%s/filter=%s %d %.3f ns/op %.2f bits/key %.3g false-positives\n",
			benchmark, r.name, keys, float64(elapsed)/float64(keys), r.bitsPerKey, r.rate)
	}
}
