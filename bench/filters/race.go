package main

import (
	"fmt"
	"log"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// raceEveryone gives every contender every job.
func raceEveryone[K key](s setting, t form[K]) {
	cores := runtime.GOMAXPROCS(0)
	jobs := []job{
		{lookup, present, 1, 1}, {lookup, present, largeBatch, 1}, {lookup, mixed, 1, 1}, {lookup, mixed, largeBatch, 1},
		{lookup, absent, 1, 1}, {lookup, absent, smallBatch, 1}, {lookup, absent, largeBatch, 1},
		{lookup, absent, largeBatch, cores},
		{lookup, cached, 1, 1}, {lookup, cached, smallBatch, 1}, {lookup, cached, largeBatch, 1},
		// Adds spoil the filters, so they come last.
		{add, cached, 1, 1}, {add, cached, smallBatch, 1}, {add, cached, largeBatch, 1},
		{add, absent, 1, 1}, {add, absent, smallBatch, 1}, {add, absent, largeBatch, 1},
		{addParallel, absent, largeBatch, cores},
	}
	plain, ourOthers := ourEntrants(s, t)
	race(s, t, slices.Compact(jobs), slices.Concat([]entrant[K]{plain}, boostEntrants(s, t), goPeers(s, t), ourOthers))
}

// raceForm times one more form of key, beside the fastest Bloom filters in Go and in C++.
func raceForm[K key](s setting, t form[K]) {
	jobs := []job{
		{lookup, absent, 1, 1}, {lookup, absent, largeBatch, 1}, {lookup, cached, 1, 1}, {lookup, cached, largeBatch, 1},
		{add, cached, 1, 1}, {add, cached, largeBatch, 1}, {add, absent, 1, 1}, {add, absent, largeBatch, 1},
	}
	entrants := []entrant[K]{
		{name: ours, enter: func() contender[K] { return plainFilter(s, t) }},
		{name: "parquet-go", enter: func() contender[K] { return parquetFilter(s, t) }},
	}
	race(s, t, jobs, append(entrants, boostEntrants(s, t)...))
}

// raceNewKeys times the adds that cost less for a key that is there already.
func raceNewKeys(s setting) {
	cores := runtime.GOMAXPROCS(0)
	jobs := []job{{addNew, absent, 1, 1}, {addNew, absent, largeBatch, 1}, {addNew, absent, largeBatch, cores}}
	race(s, integers, slices.Compact(jobs), newKeyEntrants(s))
}

type runner[K key] struct {
	entrant[K]
	contender[K]
	bitsPerKey, rate float64
	used             int // how far addNew has gone in the pool
}

func race[K key](s setting, t form[K], jobs []job, entrants []entrant[K]) {
	nameOf := func(j job) string {
		return fmt.Sprintf("Benchmark%s/keys=%d/rate=%g/type=%s/probes=%s/batch=%d/cores=%d",
			j.op, s.keys, s.rate, t.name, j.probes.name, j.batch, j.cores)
	}
	jobs = slices.DeleteFunc(jobs, func(j job) bool {
		return !matches(*only, nameOf(j)) || j.probes == cached && !s.fitsCache()
	})
	if len(jobs) == 0 {
		return
	}
	entrants = slices.DeleteFunc(entrants, func(e entrant[K]) bool { return e.name != ours && !matches(*peers, e.name) })
	log.Printf("filling %d filters for %d %s keys at %g", len(entrants), s.keys, t.name, s.rate)
	members := s.keys
	if jobs[0].op == addNew {
		members /= 2
	}
	runners := fill(s, t, entrants, members)
	log.Print("timing")
	var laidOut pool[K]
	for len(jobs) > 0 {
		// Jobs that can share probes take turns too, so that a busy spell spoils one turn of each.
		n := 1
		for n < len(jobs) && jobs[n].probes == jobs[0].probes && (jobs[n].op == lookup) == (jobs[0].op == lookup) {
			n++
		}
		pool := laidOut.of(t, jobs[0].probes, s.keys)
		runtime.GC() // so that none runs during a turn
		for range *rounds {
			for _, j := range jobs[:n] {
				for _, r := range runners {
					if r.can(j) {
						keys, elapsed := r.turn(t, j, pool, members)
						fmt.Printf("%s/filter=%s %d %.3f ns/op %.2f bits/key %.3g false-positives\n",
							nameOf(j), r.name, keys, float64(elapsed)/float64(keys), r.bitsPerKey, r.rate)
					}
				}
			}
		}
		jobs = jobs[n:]
	}
	for _, r := range runners {
		r.close()
	}
	debug.FreeOSMemory()
}

func fill[K key](s setting, t form[K], entrants []entrant[K], members uint64) (runners []*runner[K]) {
	strangers := min(uint64(max(20/s.rate, 1e6)), 2*uint64(*poolSize))
	var fills errgroup.Group
	fills.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range entrants {
		if e.waits {
			check(fills.Wait())
		}
		r := &runner[K]{entrant: e}
		runners = append(runners, r)
		fills.Go(func() error {
			r.contender = e.enter()
			bytes, passed := r.fill(t, members, strangers)
			r.bitsPerKey, r.rate = 8*float64(bytes)/float64(s.keys), float64(passed)/float64(strangers)
			return nil
		})
	}
	check(fills.Wait())
	return runners
}

// cursor walks the pool, so that no turn starts with probes that are cached.
var cursor int

// turn runs twice, since the first time brings the filter back into the cache, if it fits.
func (r *runner[K]) turn(t form[K], j job, pool []K, members uint64) (keys int, elapsed time.Duration) {
	at, longest := &cursor, len(pool)/4
	if j.op == addNew { // as many again fill the filter
		pool = pool[:min(uint64(len(pool)), members)]
		at, longest = &r.used, len(pool)/4
	}
	stride := min(longest, 1<<14)
	if j.probes == cached {
		at, stride = new(int), len(pool)
	}
	for range 2 {
		for keys, elapsed = 0, 0; elapsed < *turn; {
			if *at+stride > len(pool) {
				if *at = 0; j.op == addNew {
					r.close()
					r.contender = r.enter()
					r.fill(t, members, 0)
				}
			}
			took, hits := r.time(j, pool, *at, *at+stride)
			if j.op == lookup && j.probes == present && hits != stride {
				log.Panicf("%s lost %d keys", r.name, stride-hits)
			}
			*at, keys, elapsed = *at+stride, keys+stride*j.probes.passes, elapsed+took
			if j.probes != cached {
				stride = min(longest, 1+int(float64(stride)*float64(*turn)/float64(took+1)*0.55))
			}
		}
	}
	return keys, elapsed
}
