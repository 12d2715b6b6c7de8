package server

import (
	"errors"
	"sync/atomic"
)

// allowance is the memory that each connection may hold outside the budget. With it, small
// commands work however much the others hold, and do not touch the shared counter.
const allowance = 64 << 10

var errBuffers = errors.New("the clients' commands and replies have reached their memory limit (--max-buffers)")

// budget is the memory that all connections hold for commands and replies.
type budget struct {
	limit int64
	used  atomic.Int64
}

// share is one holder's part of a budget.
type share struct {
	budget  *budget
	counted int64 // the bytes that it adds to budget.used
}

// hold records how many bytes the holder has now.
func (s *share) hold(bytes int) {
	if counted := int64(max(0, bytes-allowance)); counted != s.counted {
		s.budget.used.Add(counted - s.counted)
		s.counted = counted
	}
}

// overdrawn reports whether the budget is over its limit and this holder contributes to that.
func (s *share) overdrawn() bool { return s.counted > 0 && s.budget.used.Load() > s.budget.limit }

// tight reports whether the holder should free the buffers that it keeps only for speed.
// It does so from half of the limit on, so idle connections never hold more than that half.
func (s *share) tight() bool { return s.counted > 0 && s.budget.used.Load() > s.budget.limit/2 }

// updateShare counts the session's memory toward the budget. The outbox counts its unsent replies itself.
func (s *session) updateShare() {
	bytes := s.in.Memory() + s.out.Memory() + s.own.memory()
	if s.queue != nil {
		bytes += s.queue.size
	}
	s.share.hold(bytes)
}

// affordable updates the session's share, and reports whether the budget allows it.
func (s *session) affordable() bool {
	s.updateShare()
	return !s.share.overdrawn()
}

// fill reads more input, if there is memory for it. A command that has its
// memory already is not refused because others have overdrawn the budget.
func (s *session) fill() error {
	s.updateShare()
	if s.share.tight() {
		s.in.Shrink()
		s.out.Shrink()
		s.own = batch{}
		if !s.affordable() && s.in.Memory() > s.granted {
			return errBuffers
		}
	}
	s.granted = s.in.Memory()
	return s.in.Fill()
}
