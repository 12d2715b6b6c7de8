package redisfilter

import (
	"time"

	"github.com/bloomline/bloomline/blocked"
)

// An Option adjusts a call that takes a filter's name.
type Option func(*settings)

type settings struct {
	hashing     []blocked.Option
	seeded      bool
	wait        bool
	replicas    int
	waitTimeout time.Duration
	shardBlocks uint64
}

// WithSeed makes New demand this seed, where it would take the existing
// filter's or choose one at random.
func WithSeed(seed uint64) Option {
	return func(s *settings) {
		s.hashing = append(s.hashing, blocked.WithSeed(seed))
		s.seeded = true
	}
}

// IgnoreCase makes New demand a filter that ignores letter case.
func IgnoreCase() Option {
	return func(s *settings) { s.hashing = append(s.hashing, blocked.IgnoreCase()) }
}

// WithWait follows each write with Redis's WAIT, and returns [ErrNotReplicated]
// unless that many replicas have the write within the timeout. Keep the timeout
// below the client's ReadTimeout.
func WithWait(replicas int, timeout time.Duration) Option {
	return func(s *settings) {
		s.wait = true
		s.replicas = replicas
		s.waitTimeout = timeout
	}
}
