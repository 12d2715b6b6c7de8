package spool

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func randomHashes(n int) []uint64 {
	random, hashes := rand.New(rand.NewPCG(uint64(n), 1)), make([]uint64, n)
	for i := range hashes {
		hashes[i] = random.Uint64()
	}
	return hashes
}

// digest is the same for the same hashes in any order.
func digest(hashes []uint64) (sum uint64) {
	for _, hash := range hashes {
		sum += (hash ^ hash>>31) * 0x9e3779b97f4a7c15
	}
	return sum + uint64(len(hashes))
}

func TestEveryHashComesBackInItsRange(t *testing.T) {
	// One part is too large to be split in memory.
	hashes := append(randomHashes(3*Run+17), slices.Repeat([]uint64{0xabcd << 48}, 14*Run)...)
	for _, memory := range []uint64{0, 1} {
		limit := Limit{memory, t.TempDir()}
		s := New(limit)
		addConcurrently(t, s, hashes)
		left, _ := os.ReadDir(limit.Dir)
		if (s.file != nil) != (memory > 0) || len(left) > 0 && os.PathSeparator == '/' {
			t.Errorf("limit %d: the file is %v, and the folder has %v", memory, s.file, left)
		}
		var replayed uint64
		testenv.Check(t, s.Replay(func(some []uint64) error { replayed += digest(some); return nil }))
		if replayed != digest(hashes) || s.Len() != uint64(len(hashes)) {
			t.Errorf("limit %d: the replay differs", memory)
		}
		for _, bits := range []int{0, 3, 8, 10, 17} {
			if bits < 17 || !testing.Short() {
				checkWalk(t, s, bits, limit, digest(hashes))
			}
		}
		s.Close()
	}
}

// addConcurrently adds hashes from several goroutines, in pieces both smaller and larger than a run.
func addConcurrently(t *testing.T, s *Spool, hashes []uint64) {
	var adders sync.WaitGroup
	for i, half := range slices.Collect(slices.Chunk(hashes, len(hashes)/2)) {
		adders.Go(func() {
			for some := range slices.Chunk(half, 777+i*Run) {
				if err := s.Add(some); err != nil {
					t.Error(err)
				}
			}
		})
	}
	adders.Wait()
}
func checkWalk(t *testing.T, s *Spool, bits int, limit Limit, want uint64) {
	var sum, ranges atomic.Uint64
	testenv.Check(t, s.Walk(bits, limit, 0, func(<-chan struct{}) Visitor {
		return func(r Range) error {
			ranges.Add(1)
			return r.Each(func(some []uint64) error {
				sum.Add(digest(some))
				if slices.ContainsFunc(some, func(hash uint64) bool { return hash>>(64-bits) != r.Index }) {
					return errors.New("a hash is outside its range")
				}
				return nil
			})
		}
	}))
	if sum.Load() != want || ranges.Load() != 1<<bits {
		t.Errorf("limit %d, %d bits: other hashes, in %d ranges", limit.Memory, bits, ranges.Load())
	}
}

func TestAFailureEndsTheWalk(t *testing.T) {
	failure := errors.New("failed")
	err := New(Limit{}).Walk(4, Limit{}, 0, func(ended <-chan struct{}) Visitor {
		return func(r Range) error {
			if r.Index == 0 {
				return failure
			}
			<-ended
			return errors.New("gave up")
		}
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestTheEstimateIsCloseAndDependsOnlyOnTheSet(t *testing.T) {
	for _, n := range []int{0, 1, 1000, sampleSize - 1, sampleSize, sampleSize + 1, 300_000} {
		hashes := append(randomHashes(n), 0)
		once, twice := New(Limit{}), New(Limit{})
		testenv.Check(t, once.Add(hashes))
		slices.Reverse(hashes)
		for some := range slices.Chunk(slices.Repeat(hashes, 2), 100) {
			testenv.Check(t, twice.Add(some))
		}
		want, estimate, bound := float64(len(hashes)), float64(twice.Estimate()), float64(twice.Distinct())
		isClose := bound >= want && bound <= 1.05*want && estimate >= 0.98*want
		if once.Estimate() != twice.Estimate() || !isClose || n < sampleSize && estimate != want {
			t.Errorf("%v hashes: estimates %d and %v, bound %v", want, once.Estimate(), estimate, bound)
		}
		once.Close()
		twice.Close()
	}
}

func TestNowhereToSpill(t *testing.T) {
	s := New(Limit{1, filepath.Join(t.TempDir(), "missing")})
	defer s.Close()
	if err := s.Add(make([]uint64, 5*Run)); !errors.Is(err, ErrScratch) || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
