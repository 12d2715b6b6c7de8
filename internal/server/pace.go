package server

import "time"

// Waking a sleeping loop costs more than a command does, both for the loop and for
// the core that delivers the packet. A busy loop avoids that in one of two ways.
const (
	// While at least crowdSize sessions send something within crowdWindow, the
	// loop pauses after each small round, so that commands gather for the next.
	crowdSize   = 24
	crowdWindow = 500 * time.Microsecond
	// A few sessions would only be waiting for each pause to end. So while they
	// come back within eagerWait, the loop polls for that long before it sleeps.
	eagerWait = 50 * time.Microsecond
)

// pace decides how a loop waits for its next round.
type pace struct {
	spareCore bool          // there is more than one core, so polling keeps nothing else from running
	window    time.Time     // when the current window began
	crowd     int           // distinct sessions in this window
	before    int           // the same for the window just before
	round     int           // sessions in the last round
	waited    time.Duration // how long the last wait without a crowd took
}

// note counts the sessions of a round.
func (p *pace) note(round []*session) {
	if age := time.Since(p.window); age > crowdWindow {
		p.before = p.crowd
		if age > 2*crowdWindow {
			p.before = 0 // A whole window has passed in silence.
		}
		p.window = time.Now()
		p.crowd = 0
	}
	for _, s := range round {
		if !s.seen.Equal(p.window) {
			s.seen = p.window
			p.crowd++
		}
	}
	p.round = len(round)
}

// next waits for the next round, and returns the descriptors that have input.
func (p *pace) next(sockets *poller) (fds []int) {
	if max(p.crowd, p.before) >= crowdSize {
		if p.round < crowdSize {
			pause()
		}
		return sockets.ready(true)
	}
	began := time.Now()
	eager := p.spareCore && p.waited < eagerWait
	for eager && len(fds) == 0 {
		fds = sockets.ready(false)
		eager = time.Since(began) < eagerWait
	}
	if len(fds) == 0 {
		fds = sockets.ready(true)
	}
	p.waited = time.Since(began)
	return fds
}
