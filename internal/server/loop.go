package server

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

// With only a goroutine for each connection, every command would cost a read that finds
// nothing, and often the waking of a thread. So a session whose exchanges are quick "parks":
// it hands its socket to an event loop, and its goroutine sleeps. In each round, the loop
// reads every ready socket once, answers all their commands from one batch, and writes.
//
// A loop never waits for a client or for the disk. If a session needs anything that might
// wait, or its connection is ending, the loop releases it and its goroutine takes over.

const (
	// calmExchanges is how many quick exchanges come before a session parks, which costs a dozen system calls.
	calmExchanges = 4
	// maxParkedMemory keeps long commands and transactions from holding up a loop's other sessions.
	maxParkedMemory = 1 << 20
	// maxReady is the most sessions in one round.
	maxReady = 64
)

// errNothingYet is what a parked session gets when it reads an empty socket.
var errNothingYet = errors.New("no input yet")

// loopCount leaves half of the cores to the network's interrupts, the journal, and clients on this machine.
func loopCount() int { return max(1, runtime.GOMAXPROCS(0)/2) }

// parking is the part of a session that concerns its event loop.
type parking struct {
	calm   int // exchanges in a row that waited for nothing
	parked bool
	seen   time.Time     // the start of the last window of pace in which it sent something
	fd     int           // the socket, while parked
	back   chan struct{} // is closed to make the goroutine take over

	// The loop leaves these for the goroutine when it releases the session.
	slowCommand [][]byte // has been read, but not run
	failure     error    // ends the connection
}

// loop is an event loop. Its own goroutine alone uses batch and pace.
type loop struct {
	poller *poller
	batch  batch
	pace   pace

	mu       sync.Mutex       // guards the fields below
	sessions map[int]*session // by descriptor
	stopped  bool
}

func (s *Server) startLoops(running *sync.WaitGroup) {
	for range loopCount() {
		poller, err := newPoller()
		if err != nil {
			return // The sessions' own goroutines do the work.
		}
		l := &loop{poller: poller, pace: pace{spareCore: runtime.GOMAXPROCS(0) > 1}, sessions: map[int]*session{}}
		s.loops = append(s.loops, l)
		running.Go(l.run)
	}
}

// await waits for more input, or lets a loop serve the session for as long as it can.
func (s *session) await() error {
	if len(s.loops) == 0 || !s.trusted || !s.light() || !s.socket.idle() {
		s.calm = 0
	}
	s.calm++
	if s.calm <= calmExchanges {
		return s.fill()
	}
	s.calm = 0
	s.spares.borrow()
	fd, err := detach(s.socket)
	s.spares.giveBack()
	if err != nil {
		return s.fill()
	}
	s.park(fd)
	return s.unpark()
}

// park hands the session to a loop, and waits until the loop releases it.
func (s *session) park(fd int) {
	l := s.loops[s.id%int64(len(s.loops))]
	s.fd = fd
	s.back = make(chan struct{})
	s.parked = true
	s.batch = &l.batch
	if l.adopt(s) {
		<-s.back
	}
	s.parked = false
	s.batch = &s.own
}

// unpark gives the socket back to Go's poller, and deals with what the loop left undone.
func (s *session) unpark() error {
	s.spares.borrow()
	conn, err := attach(s.fd)
	s.spares.giveBack()
	if err != nil {
		return err
	}
	s.mu.Lock() // Serve may be setting the socket's deadlines.
	err = s.socket.use(conn)
	s.mu.Unlock()
	if args := s.slowCommand; args != nil {
		s.slowCommand = nil
		s.dispatch(s.known, args)
	}
	return errors.Join(s.failure, err)
}

// light reports whether the session holds little enough memory to be parked. When the budget
// is tight, an idle session must free its buffers, and only its own goroutine does that.
func (s *session) light() bool {
	return s.affordable() && !s.share.tight() && s.share.counted <= maxParkedMemory
}

func (l *loop) adopt(s *session) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || l.poller.add(s.fd) != nil {
		return false
	}
	l.sessions[s.fd] = s
	return true
}

func (l *loop) release(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.poller.remove(s.fd)
	delete(l.sessions, s.fd)
	close(s.back)
}

// stop has the loop release its sessions and end.
func (l *loop) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.poller.interrupt()
}

func (l *loop) run() {
	defer l.poller.close()
	var ready []*session
	var stays [maxReady]bool
	for {
		fds := l.pace.next(l.poller)
		l.mu.Lock()
		if l.stopped {
			l.mu.Unlock()
			break
		}
		for _, fd := range fds {
			ready = append(ready, l.sessions[fd])
		}
		l.mu.Unlock()

		for i, s := range ready {
			stays[i] = s.takeInput()
		}
		l.batch.run()
		l.pace.note(ready)
		for i, s := range ready {
			if !stays[i] || !s.sendNow() {
				l.release(s)
			}
		}
		clear(ready)
		ready = ready[:0]
	}
	for _, s := range l.sessions { // No other goroutine changes them once stopped is set.
		l.release(s)
	}
}

// takeInput reads once and dispatches what came. It reports whether the session may stay parked.
func (s *session) takeInput() bool {
	if err := s.fill(); err != nil {
		if !errors.Is(err, errNothingYet) {
			s.failure = err
		}
		return s.failure == nil
	}
	for !s.quitting && s.out.Len() < flushAt {
		args, err := s.in.Next()
		if args == nil {
			s.failure = err
			return err == nil && s.share.counted <= maxParkedMemory
		}
		cmd := s.recognize(args[0])
		if cmd != nil && s.takesLong(cmd) {
			s.slowCommand = args
			break
		}
		s.dispatch(cmd, args)
	}
	return false
}

// takesLong reports whether a command is slow. EXEC is slow if one of the queued commands is.
func (s *session) takesLong(cmd *commandEntry) bool {
	if s.queue != nil {
		return cmd.traits&neverQueued != 0 && s.queue.traits&slow != 0
	}
	return cmd.traits&slow != 0
}

// sendNow sends what replies it can without waiting. It reports whether the session may stay parked.
func (s *session) sendNow() bool {
	if s.wrote && !s.store.CanAcknowledge() {
		return false
	}
	s.wrote = false
	if s.out.Len() > 0 {
		sent := s.out.Offer(func(p []byte) int { return transmit(s.fd, p) })
		s.sent.Add(int64(sent))
	}
	return s.out.Len() == 0 && s.light()
}
