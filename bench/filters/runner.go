package main

import (
	"log"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// runner is a contender in a race, once it is full.
type runner[K key] struct {
	entrant[K]
	contender[K]
	form       form[K]
	members    uint64 // How many keys it was filled with.
	bitsPerKey float64
	rate       float64 // The measured false-positive rate.
	used       int     // How far addNew has gone in the pool.
}

// fill makes and fills the entrants on all cores, and measures their sizes and false-positive rates.
func fill[K key](s setting, t form[K], entrants []entrant[K], members uint64) (runners []*runner[K]) {
	// Look up enough keys to expect 20 false positives, unless the run has a small pool.
	absentKeys := min(uint64(max(20/s.rate, 1e6)), 2*uint64(*poolSize))
	var fills errgroup.Group
	fills.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range entrants {
		if e.fillsLater {
			check(fills.Wait())
		}
		r := &runner[K]{entrant: e, form: t, members: members}
		runners = append(runners, r)
		fills.Go(func() error {
			r.contender = e.enter()
			bytes, falsePositives := r.fill(t, members, absentKeys)
			r.bitsPerKey = 8 * float64(bytes) / float64(s.keys)
			r.rate = float64(falsePositives) / float64(absentKeys)
			return nil
		})
	}
	check(fills.Wait())
	return runners
}

// cursor is where the next turn starts in the pool. All runners share it, so that no turn
// starts with keys that the last one left in the cache. Only the main goroutine uses it.
var cursor int

// turn does a job for the length of a turn, and returns how many keys it did and how long they took.
// It works through the pool in strides, and sizes each stride from the speed of the last.
func (r *runner[K]) turn(j job, pool []K) (keys int, elapsed time.Duration) {
	at := &cursor
	if j.op == addNew {
		// The filter is half full, so it has room for as many keys again.
		pool = pool[:min(uint64(len(pool)), r.members)]
		at = &r.used
	}
	longest := len(pool) / 4
	stride := min(longest, 1<<14)
	if j.probes == cached {
		at, stride = new(int), len(pool)
	}
	// The first pass is a warm-up, which brings the filter back into the cache if it fits.
	for range 2 {
		keys, elapsed = 0, 0
		for elapsed < *turn {
			if *at+stride > len(pool) {
				*at = 0
				r.startPoolAgain(j)
			}
			took, hits := r.time(j, pool, *at, *at+stride)
			if j.op == lookup && j.probes == present && hits != stride {
				log.Panicf("%s lost %d keys", r.name, stride-hits)
			}
			*at += stride
			keys += stride * j.probes.passes
			elapsed += took
			if j.probes != cached {
				// Aim at just over half a turn, so that two strides complete it.
				stride = min(longest, 1+int(float64(stride)*float64(*turn)/float64(took+1)*0.55))
			}
		}
	}
	return keys, elapsed
}

// startPoolAgain replaces the filter with a half-full one if the job needs the pool's keys to be new again.
func (r *runner[K]) startPoolAgain(j job) {
	if j.op != addNew {
		return
	}
	r.close()
	r.contender = r.enter()
	r.fill(r.form, r.members, 0)
}
